#include "service/pipeline/storage/staged_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <tidepool/pipeline/errors.h>

#include "service/pipeline/file_io.h"

namespace tidepool::pipeline {

Result<StagedFile> StagedFile::open(const Destination& destination, bool is_output) {
  return destination.storage->work_folder(destination)
      .and_then([&](WritableStorage::WorkFolder work) -> Result<StagedFile> {
        constexpr mode_t mode = 0666;
        StagedFile made{destination};
        made.is_durable_ = is_output && work.is_renamed_from;
        made.file_ = UniqueFd{::openat(work.folder.get(), ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode)};
        if (!made.file_) {
          const auto part = made.is_durable_ ? Destination::TempPart::file : Destination::TempPart::scratch;
          const TemporaryName& name = made.name_.emplace(std::move(work.folder), destination.temp_name(part));
          made.file_ =
              UniqueFd{::openat(name.folder(), name.name(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode)};
        }
        if (!made.file_) {
          return fail(destination.error(errno));
        }
        if (!made.is_durable_) {
          made.name_.reset();
        }
        return made;
      });
}

Result<StagedFile> StagedFile::create(const Destination& destination) { return open(destination, true); }
Result<StagedFile> StagedFile::scratch(const Destination& destination) { return open(destination, false); }

Result<> StagedFile::write(std::string_view data, Bytes offset) const {
  return write_at(file_, offset, data) ? Result<>{} : fail(destination_.error(errno));
}

Result<> StagedFile::sync(const std::stop_token& stop) const {
  if (!is_durable_ || write_through(file_, stop)) {
    return {};
  }
  return errno == ECANCELED ? fail(errc::cancelled, "cancelled") : fail(destination_.error(errno));
}

Result<> StagedFile::claim(std::optional<TemporaryName>& name, Destination::TempPart part) const {
  return destination_.storage->work_folder(destination_).map([&](WritableStorage::WorkFolder work) {
    name.emplace(std::move(work.folder), destination_.temp_name(part));
  });
}

Result<FileIdentity> StagedFile::link() {
  if (!name_) {
    if (Result<> claimed = claim(name_, Destination::TempPart::file); !claimed) {
      return fail(std::move(claimed.error()));
    }
    // The file is synced again because not every filesystem stores its link count with the folder's entries.
    const std::string self = fmt::format("/proc/self/fd/{}", file_.get());
    if (::linkat(AT_FDCWD, self.c_str(), name_->folder(), name_->name(), AT_SYMLINK_FOLLOW) != 0 ||
        ::fsync(file_.get()) != 0) {
      return fail(destination_.error(errno));
    }
  }
  const std::optional<FileIdentity> identity = identify(file_);
  return identity ? Result<FileIdentity>{*identity} : fail(destination_.error(errno));
}

Result<UniqueFd> StagedFile::create_segment_folder() {
  return claim(segment_folder_, Destination::TempPart::segments).and_then([&]() -> Result<UniqueFd> {
    const TemporaryName& name = *segment_folder_;
    UniqueFd folder{
        ::mkdirat(name.folder(), name.name(), 0777) != 0
            ? -1
            : ::openat(name.folder(), name.name(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    return folder ? Result<UniqueFd>{std::move(folder)} : fail(destination_.error(errno));
  });
}

}  // namespace tidepool::pipeline
