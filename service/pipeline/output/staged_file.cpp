#include "service/pipeline/output/staged_file.h"

#include <cstdio>
#include <random>
#include <set>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <tidepool/pipeline/plan.h>

#include "service/pipeline/fields.h"

namespace tidepool {
namespace pipeline {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

fs::path nearest_existing_folder(const fs::path& path) {
  fs::path folder = folder_of(path);
  std::error_code ignored;
  while (!fs::exists(fs::symlink_status(folder, ignored)) && folder != folder_of(folder)) {
    folder = folder_of(folder);
  }
  return folder;
}

int rename_without_replacing(const fs::path& from, const fs::path& to) {
  if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) {
    return 0;
  }
  // Network filesystems lack that flag; a link also fails when its name is taken.
  if ((errno != EINVAL && errno != ENOSYS) || ::link(from.c_str(), to.c_str()) != 0) {
    return -1;
  }
  ::unlink(from.c_str());
  return 0;
}

}  // namespace

std::string random_digits() { return fmt::format("{:08x}", std::random_device{}()); }

fs::path hidden_name_near(const fs::path& destination) {
  return nearest_existing_folder(destination) /
         fmt::format(".tidepool-{}{}.part", random_digits(), random_digits());
}

Result<> make_folder_for(const fs::path& destination) {
  std::error_code cause;
  fs::create_directories(folder_of(destination), cause);
  return cause ? fail(output_error(destination, cause.value())) : Result<>{};
}

Error output_error(const fs::path& destination, int cause) {
  const std::string name = destination.filename().string();
  if (cause == EEXIST) {
    return fail(errc::output_exists,
                fmt::format("'{}' already exists; give the overwrite option, or choose another name", name),
                output_field("path"))
        .value();
  }
  return fail(cause == ENOSPC || cause == EDQUOT ? errc::disk_full : errc::output_unwritable,
              fmt::format("cannot write '{}'{}: {}", name,
                          cause == EACCES || cause == EROFS ? " in its folder" : "",
                          std::generic_category().message(cause)),
              output_field("path"))
      .value();
}

StagedFile::StagedFile(UniqueFd file, fs::path destination, fs::path temporary)
    : file_(std::move(file)), destination_(std::move(destination)), temporary_(std::move(temporary)) {}

StagedFile::StagedFile(StagedFile&& other) noexcept
    : file_(std::move(other.file_)),
      destination_(std::move(other.destination_)),
      temporary_(std::exchange(other.temporary_, {})) {}

StagedFile::~StagedFile() {
  if (!temporary_.empty()) {
    ::unlink(temporary_.c_str());
  }
}

Result<StagedFile> StagedFile::create(const fs::path& destination) {
  constexpr mode_t mode = 0666;
  const fs::path folder = nearest_existing_folder(destination);
  fs::path temporary;
  UniqueFd file{::open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode)};
  if (!file) {
    temporary = hidden_name_near(destination);
    file = UniqueFd{::open(temporary.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode)};
  }
  if (!file) {
    return fail(output_error(destination, errno));
  }
  return StagedFile{std::move(file), destination, std::move(temporary)};
}

Result<> StagedFile::write(std::string_view contents) const {
  return write_at(file_, {}, contents) ? Result<>{} : fail(output_error(destination_, errno));
}

Result<> StagedFile::sync() const {
  return ::fsync(file_.get()) == 0 ? Result<>{} : fail(output_error(destination_, errno));
}

Result<> StagedFile::publish(bool overwrite) {
  if (auto made = make_folder_for(destination_); !made) {
    return made;
  }
  if (temporary_.empty()) {
    const fs::path name = hidden_name_near(destination_);
    if (::linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", file_.get()).c_str(), AT_FDCWD, name.c_str(),
                 AT_SYMLINK_FOLLOW) != 0) {
      return fail(output_error(destination_, errno));
    }
    temporary_ = name;
  }
  if ((overwrite ? ::rename(temporary_.c_str(), destination_.c_str())
                 : rename_without_replacing(temporary_, destination_)) != 0) {
    return fail(output_error(destination_, errno));
  }
  temporary_.clear();
  sync_path(folder_of(destination_));
  return {};
}

namespace {

Result<> check_output(const fs::path& input, const Output& output) {
  struct stat status{};
  std::error_code ignored;
  if (fs::equivalent(input, output.path, ignored)) {
    return fail(errc::invalid_job, "the output is the input file itself", output_field("path"));
  }
  if (::lstat(output.path.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode) || !output.overwrite) {
      return fail(output_error(output.path, S_ISDIR(status.st_mode) ? EISDIR : EEXIST));
    }
  } else if (errno != ENOENT) {
    return fail(output_error(output.path, errno));
  }
  return StagedFile::create(output.path).map([](const StagedFile& /*trial*/) {});
}

}  // namespace
}  // namespace pipeline

Result<> check_outputs(const Job& job) {
  std::set<std::filesystem::path> places;
  for (std::uint32_t index = 0; index < job.outputs.size(); ++index) {
    const std::filesystem::path& path = job.outputs[index].path;
    if (auto usable = pipeline::check_output(job.input, job.outputs[index]); !usable) {
      return fail(pipeline::Place{index}.locate(std::move(usable.error())));
    }
    if (std::error_code ignored;
        !places
             .insert(std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored).parent_path(),
                                                       ignored) /
                     path.filename())
             .second) {
      return fail(errc::invalid_job, "two outputs lead to the same file",
                  pipeline::output_field("path", index));
    }
  }
  return {};
}

}  // namespace tidepool
