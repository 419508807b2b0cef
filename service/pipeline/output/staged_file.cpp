#include "service/pipeline/output/staged_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

namespace tidepool::pipeline {

Result<StagedFile> StagedFile::open(const Destination& destination, Destination::Part part) {
  return destination.reach().and_then([&](Root::Reach reached) -> Result<StagedFile> {
    constexpr mode_t mode = 0666;
    StagedFile made{destination};
    made.file_ = UniqueFd{::openat(reached.folder.get(), ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode)};
    if (!made.file_) {
      const TemporaryName& name =
          made.name_.emplace(std::move(reached.folder), destination.hidden_name(part));
      made.file_ =
          UniqueFd{::openat(name.folder(), name.name(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode)};
    }
    if (!made.file_) {
      return fail(destination.error(errno));
    }
    return made;
  });
}

Result<StagedFile> StagedFile::create(const Destination& destination) {
  return destination.remote() != nullptr ? scratch(destination) : open(destination, Destination::Part::file);
}

Result<StagedFile> StagedFile::scratch(const Destination& destination) {
  return open(destination, Destination::Part::scratch).map([](StagedFile made) {
    made.name_.reset();
    return made;
  });
}

Result<> StagedFile::write(std::string_view contents) const {
  return write_at(file_, {}, contents) ? Result<>{} : fail(destination_.error(errno));
}

Result<> StagedFile::sync(const std::stop_token& stop) const {
  if (destination_.remote() != nullptr || write_through(file_, stop)) {
    return {};
  }
  return errno == ECANCELED ? fail(errc::cancelled, "cancelled") : fail(destination_.error(errno));
}

Result<Staged> StagedFile::stage(const std::stop_token& stop) {
  if (Remote* remote = destination_.remote()) {
    return remote->stage(destination_.parcel(), {.file = &file_, .length = size()}, stop)
        .map([](std::string ticket) { return Staged{.ticket = std::move(ticket)}; });
  }
  return give_name().map([](const FileIdentity& file) { return Staged{file}; });
}

Result<FileIdentity> StagedFile::give_name() {
  // A private file stays private when it is replaced. Not every filesystem has modes.
  if (struct stat old{};
      destination_.overwrite() &&
      ::fstatat(destination_.folder().get(), destination_.name().c_str(), &old, AT_SYMLINK_NOFOLLOW) == 0 &&
      S_ISREG(old.st_mode)) {
    ::fchmod(file_.get(), old.st_mode & ACCESSPERMS);
  }
  if (!name_) {
    Result<Root::Reach> reached = destination_.reach();
    if (!reached) {
      return fail(std::move(reached.error()));
    }
    const std::string self = fmt::format("/proc/self/fd/{}", file_.get());
    name_.emplace(std::move(reached->folder), destination_.hidden_name(Destination::Part::file));
    if (::linkat(AT_FDCWD, self.c_str(), name_->folder(), name_->name(), AT_SYMLINK_FOLLOW) != 0) {
      return fail(destination_.error(errno));
    }
    // The file now has a link to keep, which not every filesystem stores with the folder's names.
    if (::fsync(file_.get()) != 0) {
      return fail(destination_.error(errno));
    }
  }
  const std::optional<FileIdentity> identity = identify(file_);
  return identity ? Result<FileIdentity>{*identity} : fail(destination_.error(errno));
}

}  // namespace tidepool::pipeline
