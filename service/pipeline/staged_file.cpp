#include "service/pipeline/staged_file.h"

#include <cstdio>
#include <random>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <tidepool/pipeline/plan.h>

#include "service/pipeline/demuxer.h"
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

fs::path hidden_name_in(const fs::path& folder) {
  std::random_device random;
  return folder / fmt::format(".tidepool-{:08x}{:08x}.part", random(), random());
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

Error output_error(const fs::path& destination, int cause) {
  const std::string name = destination.filename().string();
  if (cause == EEXIST) {
    return fail(errc::output_exists,
                fmt::format("'{}' already exists; ask to overwrite it, or choose another name", name),
                output_field("path"))
        .value();
  }
  return fail(cause == ENOSPC || cause == EDQUOT ? errc::disk_full : errc::output_unwritable,
              fmt::format("cannot write '{}': {}", name, std::generic_category().message(cause)),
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
    temporary = hidden_name_in(folder);
    file = UniqueFd{::open(temporary.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode)};
  }
  if (!file) {
    return fail(output_error(destination, errno));
  }
  return StagedFile{std::move(file), destination, std::move(temporary)};
}

Bytes StagedFile::size() const {
  struct stat status{};
  ::fstat(file_.get(), &status);
  return Bytes{static_cast<std::uint64_t>(status.st_size)};
}

Result<> StagedFile::publish(bool overwrite) {
  if (::fsync(file_.get()) != 0) {
    return fail(output_error(destination_, errno));
  }
  const fs::path folder = folder_of(destination_);
  std::error_code cause;
  if (fs::create_directories(folder, cause); cause) {
    return fail(output_error(destination_, cause.value()));
  }
  if (temporary_.empty()) {
    const fs::path name = hidden_name_in(folder);
    if (::linkat(AT_FDCWD, path_of(file_).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      return fail(output_error(destination_, errno));
    }
    temporary_ = name;
  }
  if ((overwrite ? ::rename(temporary_.c_str(), destination_.c_str())
                 : rename_without_replacing(temporary_, destination_)) != 0) {
    return fail(output_error(destination_, errno));
  }
  temporary_.clear();
  if (const UniqueFd directory{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)}) {
    ::fsync(directory.get());
  }
  return {};
}

}  // namespace pipeline

Result<> check_outputs(const Job& job) {
  for (const Output& output : job.outputs) {
    struct stat status{};
    std::error_code ignored;
    if (std::filesystem::equivalent(job.input, output.path, ignored)) {
      return fail(errc::invalid_job, "the output is the input file itself", pipeline::output_field("path"));
    }
    if (::lstat(output.path.c_str(), &status) == 0) {
      if (S_ISDIR(status.st_mode) || !output.overwrite) {
        return fail(pipeline::output_error(output.path, S_ISDIR(status.st_mode) ? EISDIR : EEXIST));
      }
    } else if (errno != ENOENT) {
      return fail(pipeline::output_error(output.path, errno));
    }
    if (const auto trial = pipeline::StagedFile::create(output.path); !trial) {
      return fail(trial.error());
    }
  }
  return {};
}

}  // namespace tidepool
