#include "service/pipeline/storage/local_storage.h"

#include <algorithm>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/file_io.h"
#include "service/pipeline/storage/file_source.h"
#include "service/pipeline/storage/staged_file.h"

namespace tidepool::pipeline {
namespace {

struct OpenedInput {
  OpenedInput(UniqueFd opened, std::string name) : file(std::move(opened)), source(file, std::move(name)) {}

  UniqueFd file;
  FileSource source;
};

bool are_one_file(const SystemResult<UniqueFd>& a, const SystemResult<UniqueFd>& b) {
  struct stat first{};
  struct stat second{};
  return a && b && ::fstat(a->get(), &first) == 0 && ::fstat(b->get(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

Result<> check_final_name(const Destination& to, const UniqueFd& folder) {
  const std::string name = to.name();
  struct stat status{};
  if (::fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
    return errno == ENOENT ? Result<>{} : fail(to.error(errno));
  }
  if (S_ISDIR(status.st_mode)) {
    return fail(to.error(EISDIR));
  }
  return to.overwrite ? Result<>{} : fail(to.error(EEXIST));
}

/// Moves a range of a scratch file, whose space is freed where the filesystem allows. Sets `errno` on
/// failure.
bool move_range(const Content& range, const UniqueFd& to, const std::stop_token& stop) {
  constexpr Bytes step = kib(256);
  for (Bytes done; done < range.length; done += step) {
    const std::size_t wanted = std::min(step, range.length - done).count();
    errno = EIO;
    const std::string part = read_at(*range.file, range.offset + done, wanted);
    if (stop.stop_requested() || part.size() != wanted || !write_at(to, done, part)) {
      return false;
    }
  }
  ::fallocate(range.file->get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              static_cast<off_t>(range.offset.count()), static_cast<off_t>(range.length.count()));
  // Writeback starts now, so that most of the data is on the disk by the time that it is waited for.
  ::sync_file_range(to.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  return true;
}

/// Writes a package's files into a folder, and then flushes them all to the disk.
Result<> write_segment_folder(const UniqueFd& folder, std::span<const PackageFile> files,
                              const Destination& to, const std::stop_token& stop) {
  const auto failure = [&] {
    return stop.stop_requested() ? fail(errc::cancelled, "cancelled") : fail(to.error(errno));
  };
  for (const auto& [name, content, type] : files) {
    const UniqueFd file{::openat(folder.get(), name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666)};
    if (!file ||
        !(content.file != nullptr ? move_range(content, file, stop) : write_at(file, {}, content.text))) {
      return failure();
    }
  }
  for (const PackageFile& written : files) {
    const UniqueFd file{
        ::openat(folder.get(), written.name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
    if (!file || stop.stop_requested() || !write_through(file, stop)) {
      return failure();
    }
  }
  sync_folder(folder);
  return {};
}

class LocalStorage final : public WritableStorage {
 public:
  explicit LocalStorage(Root root) : root_(std::move(root)) {}

  Result<std::shared_ptr<Source>> open(const Location& input, const std::stop_token& /*stop*/) override {
    const std::filesystem::path& path = input.text();
    const std::string name = path.string();
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    SystemResult<UniqueFd> file = root_.open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (!file && file.error() == leaves_root) {
      return fail(outside_error(path, "/input"));
    }
    struct stat status{};
    if (!file || ::fstat(file->get(), &status) != 0) {
      const int cause = file ? errno : file.error();
      return fail(cause == ENOENT || cause == ENOTDIR ? errc::input_not_found : errc::input_unreadable,
                  fmt::format("cannot open '{}': {}", name, std::generic_category().message(cause)),
                  "/input");
    }
    if (!S_ISREG(status.st_mode)) {
      return fail(
          errc::input_unreadable,
          fmt::format("'{}' is {}", name, S_ISDIR(status.st_mode) ? "a folder" : "not a regular file"),
          "/input");
    }
    const auto opened = std::make_shared<OpenedInput>(std::move(*file), name);
    return std::shared_ptr<Source>{opened, &opened->source};
  }

  Result<> check(const Destination& to, const Location& input, const std::stop_token& /*stop*/) override {
    const SystemResult<UniqueFd> present = root_.open(to.location.text(), O_PATH);
    if (!present && present.error() == leaves_root) {
      return fail(to.error(leaves_root));
    }
    if (input.is_local() && are_one_file(root_.open(input.text(), O_PATH), present)) {
      return fail(errc::invalid_job, "the output is the input file itself", output_field("path"));
    }
    return LocalOutput{root_, to}.reach().and_then([&](const Root::NearestFolder& reached) {
      return reached.is_target ? check_final_name(to, reached.folder) : Result<>{};
    });
  }

  Result<WorkFolder> work_folder(const Destination& to) override {
    return LocalOutput{root_, to}.reach().map(
        [](Root::NearestFolder reached) { return WorkFolder{std::move(reached.folder), true}; });
  }

  Result<FolderHistory> read_history(const Destination& to, const std::stop_token& /*stop*/) override {
    return LocalOutput{root_, to}.history();
  }

  std::string new_folder_suffix(const Destination& /*to*/) override {
    return run_digits({}).substr(0, folder_suffix_digits);
  }

  Result<ReceiptEntry> stage(StagedFile& file, const PackageContents* package,
                             const std::stop_token& stop) override {
    const Destination& to = file.destination();
    ReceiptEntry entry;
    const auto fill = [&](const UniqueFd& folder) {
      entry.folder = {identify(folder).value_or(FileIdentity{}).inode, package->folder_suffix,
                      package->expired_suffixes};
      return write_segment_folder(folder, package->files, to, stop);
    };
    return (package == nullptr ? Result<>{} : file.create_segment_folder().and_then(fill))
        .and_then([&] {
          keep_permissions(file);
          return file.link();
        })
        .map([&](const FileIdentity& identity) {
          entry.file = identity;
          return std::move(entry);
        });
  }

  std::unique_ptr<Transaction> begin(std::vector<StagedOutput> outputs) override {
    return local_transaction(root_, std::move(outputs));
  }

  Result<> discard(const Destination& to) override {
    LocalOutput{root_, to}.remove_temp_parts();
    return {};
  }

 private:
  /// A private file stays private when it is replaced. Failure is ignored, since not every filesystem has
  /// modes.
  void keep_permissions(const StagedFile& file) const {
    const Destination& to = file.destination();
    if (struct stat old{};
        to.overwrite &&
        ::fstatat(LocalOutput{root_, to}.folder().get(), to.name().c_str(), &old, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISREG(old.st_mode)) {
      ::fchmod(file.file().get(), old.st_mode & ACCESSPERMS);
    }
  }

  Root root_;
};

}  // namespace

Result<Root::NearestFolder> LocalOutput::reach(const Root::Visit& visit) const {
  return root_->reach(to_->location.text().parent_path(), visit).map_error([&](int cause) {
    return to_->error(cause);
  });
}

UniqueFd LocalOutput::folder() const {
  Result<Root::NearestFolder> reached = reach();
  return reached && reached->is_target ? std::move(reached->folder) : UniqueFd{};
}

void LocalOutput::visit_folders(const std::function<void(const UniqueFd&)>& visit) const {
  const Result<Root::NearestFolder> reached = reach([&](const UniqueFd& above, const std::string& /*next*/) {
    visit(above);
    return 0;
  });
  if (reached && reached->is_target) {
    visit(reached->folder);
  }
}

UniqueFd LocalOutput::find(Destination::TempPart part) const {
  UniqueFd found;
  visit_folders([&](const UniqueFd& candidate) {
    if (identify(candidate, to_->temp_name(part))) {
      found = UniqueFd{::fcntl(candidate.get(), F_DUPFD_CLOEXEC, 0)};
    }
  });
  return found;
}

void LocalOutput::remove_temp_parts() const {
  using enum Destination::TempPart;
  for (const Destination::TempPart part : {file, segments, scratch}) {
    visit_folders([&](const UniqueFd& candidate) { remove_entry(candidate, to_->temp_name(part)); });
  }
}

FolderHistory LocalOutput::history() const {
  const UniqueFd manifest{
      ::openat(folder().get(), to_->name().c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
  return to_->package->history_in(read_at(manifest, {}, kib(64).count()), to_->name());
}

std::shared_ptr<WritableStorage> local_storage(Root root) {
  return std::make_shared<LocalStorage>(std::move(root));
}

}  // namespace tidepool::pipeline
