#include "service/pipeline/storage/local_storage.h"

#include <algorithm>
#include <array>
#include <ctime>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/file_io.h"
#include "service/pipeline/storage/file_source.h"
#include "service/pipeline/storage/local_series.h"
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

/// Gives a file the modification time and the permissions of `model`, where the filesystem allows.
void copy_time_and_mode(const UniqueFd& model, const UniqueFd& file) {
  if (struct stat status{}; ::fstat(model.get(), &status) == 0) {
    ::futimens(file.get(), std::array{status.st_atim, status.st_mtim}.data());
    ::fchmod(file.get(), status.st_mode & ACCESSPERMS);
  }
}

/// Writes `count` files into a folder, and then flushes them all to the disk. They take after `model`, if
/// there is one.
Result<> write_segment_folder(const UniqueFd& folder, std::size_t count,
                              const std::function<PackageFile(std::size_t index)>& file_at,
                              const UniqueFd* model, const Destination& to, const std::stop_token& stop) {
  const auto failure = [&] {
    return stop.stop_requested() ? fail(errc::cancelled, "cancelled") : fail(to.error(errno));
  };
  for (std::size_t index = 0; index < count; ++index) {
    const auto [name, content, type] = file_at(index);
    const UniqueFd file{::openat(folder.get(), name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666)};
    if (!file ||
        !(content.file != nullptr ? move_range(content, file, stop) : write_at(file, {}, content.text))) {
      return failure();
    }
    if (model != nullptr) {
      copy_time_and_mode(*model, file);
    }
  }
  for (std::size_t index = 0; index < count; ++index) {
    const UniqueFd file{
        ::openat(folder.get(), file_at(index).name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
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
    return check_target(to, input)
        .and_then([&] { return LocalOutput{root_, to}.reach(); })
        .and_then([&](const Root::NearestFolder& reached) -> Result<> {
          if (!reached.is_target) {
            return {};
          }
          return check_final_name(to, reached.folder).and_then([&] {
            return to.series ? check_pictures(to, input, reached.folder) : Result<>{};
          });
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
    if (package != nullptr) {
      entry.folder = {0, package->folder_suffix, package->expired_suffixes, package->partners};
    }
    const auto fill = [&](const UniqueFd& folder) {
      entry.folder->inode = identify(folder).value_or(FileIdentity{}).inode;
      const auto file_at = [&](std::size_t index) { return package->files[index]; };
      return write_segment_folder(folder, package->files.size(), file_at, nullptr, to, stop);
    };
    const bool has_folder =
        package != nullptr && !to.package->uses_partners_folder(package->folder_suffix, package->partners);
    return (has_folder ? file.create_segment_folder().and_then(fill) : Result<>{})
        .and_then([&] {
          keep_permissions(file);
          return file.link();
        })
        .map([&](const FileIdentity& identity) {
          entry.file = identity;
          return std::move(entry);
        });
  }

  Result<ReceiptEntry> stage_series(StagedFile& first, const SeriesContents& rest,
                                    const std::stop_token& stop) override {
    const auto file_at = [&](std::size_t index) {
      const auto number = static_cast<std::uint32_t>(index + 2);
      return PackageFile{LocalSeries::staged_name(number), rest.picture(number)};
    };
    // The kernel's own times are so coarse that another file could have the same one.
    timespec now{};
    ::clock_gettime(CLOCK_REALTIME, &now);
    ::futimens(first.file().get(), std::array{now, now}.data());
    keep_permissions(first);
    return first.create_segment_folder()
        .and_then([&](const UniqueFd& folder) {
          return write_segment_folder(folder, rest.ends.size(), file_at, &first.file(), first.destination(),
                                      stop);
        })
        .and_then([&] { return first.link(); })
        .map([&](const FileIdentity& identity) {
          return ReceiptEntry{.file = identity, .pictures = rest.count()};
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
  /// Checks what the output's path leads to, with any link followed.
  [[nodiscard]] Result<> check_target(const Destination& to, const Location& input) const {
    const SystemResult<UniqueFd> present = root_.open(to.location.text(), O_PATH);
    if (!present && present.error() == leaves_root) {
      return fail(to.error(leaves_root));
    }
    if (input.is_local() && are_one_file(root_.open(input.text(), O_PATH), present)) {
      return fail(
          errc::invalid_job,
          to.series ? fmt::format("'{}', a picture of the series, is the input file itself", to.shown_path())
                    : "the output is the input file itself",
          output_field("path"));
    }
    return {};
  }

  [[nodiscard]] Result<> check_pictures(const Destination& to, const Location& input,
                                        const UniqueFd& folder) const {
    Result<> usable;
    const auto check_name = [&](const char* name) {
      if (const std::optional<std::uint32_t> number = to.series->number_in(name); number && usable) {
        const Destination picture = to.picture(*number);
        usable = check_target(picture, input).and_then([&] { return check_final_name(picture, folder); });
      }
    };
    return list_folder(folder, check_name) ? usable : fail(to.error(errno));
  }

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
  return to_->package->history_in(read_at(manifest, {}, manifest_start_bytes.count()), to_->name());
}

bool LocalOutput::may_keep(std::string_view suffix) const {
  const SystemResult<UniqueFd> manifest = root_->open(to_->location.text(), O_RDONLY | O_NONBLOCK | O_NOCTTY);
  return manifest
             ? to_->package->history_in(read_at(*manifest, {}, manifest_start_bytes.count()), to_->name())
                   .keeps(suffix)
             : manifest.error() != ENOENT && manifest.error() != ENOTDIR;
}

std::shared_ptr<WritableStorage> local_storage(Root root) {
  return std::make_shared<LocalStorage>(std::move(root));
}

}  // namespace tidepool::pipeline
