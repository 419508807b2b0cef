#include "api/http/files/upload.h"

#include <cstdio>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/statvfs.h>

#include "api/http/files/conditions.h"
#include "api/http/files/packages.h"
#include "api/http/problem.h"
#include "service/pipeline/storage/destination.h"

namespace tidepool::http {
namespace {

constexpr std::string_view upload_name_prefix = ".tidepool-upload-";
constexpr mode_t upload_mode = 0666;
/// Writeback starts after each such stretch, so that little is left for the flush at the end.
constexpr Bytes upload_flush_step = mib(8);

std::string new_upload_name() {
  return fmt::format("{}{}.part", upload_name_prefix, pipeline::run_digits({}));
}

UniqueFd duplicate_descriptor(int file) { return UniqueFd{::fcntl(file, F_DUPFD_CLOEXEC, 0)}; }

/// True where the filesystem does not say.
bool has_room_for(const UniqueFd& folder, Bytes size) {
  struct statvfs disk{};
  return ::fstatvfs(folder.get(), &disk) != 0 || disk.f_blocks == 0 || disk.f_frsize == 0 ||
         size.count() / disk.f_frsize <= (::geteuid() == 0 ? disk.f_bfree : disk.f_bavail);
}

}  // namespace

std::vector<jobs::ChangedPath> changes_at(const TreePlace& place) {
  std::vector<jobs::ChangedPath> changes{{place.real_path, place.missing.size()}};
  if (place.link_target) {
    changes.push_back({*place.link_target});
  }
  return changes;
}

void remove_if_abandoned(const UniqueFd& folder, const std::string& name) {
  if (FileStatus status{}; name.starts_with(upload_name_prefix) &&
                           ::fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                           modified_time(status) + std::chrono::days{1} < jobs::now()) {
    ::unlinkat(folder.get(), name.c_str(), 0);
  }
}

Result<FileUpload> FileUpload::begin(jobs::FileUses& uses, const FileOptions& options,
                                     UploadRequest request) {
  const Bytes length = request.length.value_or(Bytes{});
  FileUpload upload{uses, options, std::move(request)};
  Result<TreePlace> place = upload.check_size(length).and_then([&] { return upload.find_place(); });
  if (!place) {
    return fail(place.error());
  }
  return uses.check_unused(changes_at(*place))
      .and_then([&] {
        return has_room_for(place->folder, length) ? upload.create_in(std::move(place->folder))
                                                   : file_error(ENOSPC, upload.path());
      })
      .map([&] { return std::move(upload); });
}

Result<> FileUpload::check_size(Bytes size) const {
  if (size <= options_->max_upload) {
    return {};
  }
  return fail(errc::upload_too_large, fmt::format("the file is too large: the limit is {}, by max_upload",
                                                  to_string(options_->max_upload)));
}

Result<TreePlace> FileUpload::find_place() const {
  return MediaTree::open(uses_->root()).and_then([&](const MediaTree& tree) {
    return tree.locate(path()).and_then([&](TreePlace place) -> Result<TreePlace> {
      const Result<TreeEntry> old = tree.find(path());
      if (const Result<bool> met =
              check_conditions(request_.message, old ? std::optional{old->status} : std::nullopt);
          !met) {
        return fail(met.error());
      }
      if (old && old->is_folder()) {
        return file_error(EISDIR, path());
      }
      if (place.present && !request_.overwrite) {
        return file_error(EEXIST, path());
      }
      return place;
    });
  });
}

Result<> FileUpload::create_in(UniqueFd folder) {
  file_ = UniqueFd{::openat(folder.get(), ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, upload_mode)};
  if (!file_) {
    const pipeline::TemporaryName& name = temporary_.emplace(std::move(folder), new_upload_name());
    file_ =
        UniqueFd{::openat(name.folder(), name.name(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, upload_mode)};
  }
  return file_ ? Result<>{} : file_error(errno, path());
}

Result<> FileUpload::write(std::string_view bytes) {
  size_ += Bytes{bytes.size()};
  if (Result<> allowed = check_size(size_); !allowed) {
    return allowed;
  }
  while (!bytes.empty()) {
    const ssize_t put = TEMP_FAILURE_RETRY(::write(file_.get(), bytes.data(), bytes.size()));
    if (put < 0) {
      return file_error(errno, path());
    }
    bytes.remove_prefix(static_cast<std::size_t>(put));
  }
  if (size_ - flushing_ >= upload_flush_step) {
    ::sync_file_range(file_.get(), static_cast<off_t>(flushing_.count()),
                      static_cast<off_t>((size_ - flushing_).count()), SYNC_FILE_RANGE_WRITE);
    flushing_ = size_;
  }
  return {};
}

Result<FileStatus> FileUpload::commit() {
  FileStatus status{};
  if (::fsync(file_.get()) != 0 || ::fstat(file_.get(), &status) != 0) {
    return file_error(errno, path());
  }
  // The place is found again under the lock, because another change may have come first.
  return find_place()
      .and_then([&](const TreePlace& place) { return uses_->lock_for(changes_at(place)); })
      .and_then([&](jobs::FileUses::MarkLock lock) {
        // The lock ends here, before the folders are flushed.
        const jobs::FileUses::MarkLock held = std::move(lock);
        return find_place().and_then([&](TreePlace place) {
          // A private file stays private when it is replaced, but no upload becomes a program. Failure is
          // ignored, since not every filesystem has modes.
          const bool replaces_file = place.present && S_ISREG(place.present->st_mode);
          ::fchmod(file_.get(),
                   ((replaces_file ? *place.present : status).st_mode & upload_mode) |
                       (pipeline::package_format_of(path()) != nullptr ? uploaded_manifest_bit : 0));
          return held.confirm().and_then([&] { return publish(std::move(place)); });
        });
      })
      .map([&](const std::vector<UniqueFd>& folders) {
        // The file is synced again because not every filesystem stores its link count with the folder's
        // entries.
        ::fsync(file_.get());
        std::for_each(folders.rbegin(), folders.rend(), pipeline::sync_folder);
        return status;
      });
}

Result<std::vector<UniqueFd>> FileUpload::publish(TreePlace place) {
  std::vector<UniqueFd> folders;
  folders.reserve(place.missing.size() + 1);
  folders.push_back(std::move(place.folder));
  std::vector<std::size_t> made;
  int cause = 0;
  for (std::size_t depth = 0; depth < place.missing.size() && cause == 0; ++depth) {
    const char* name = place.missing[depth].c_str();
    if (::mkdirat(folders.back().get(), name, ACCESSPERMS) == 0) {
      made.push_back(depth);
    } else if (errno != EEXIST) {
      cause = errno;
      break;
    }
    folders.emplace_back(::openat(folders.back().get(), name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    cause = folders.back() ? 0 : errno;
  }
  cause = cause == 0 ? give_name(folders.back(), place.name()) : cause;
  if (cause == 0) {
    return folders;
  }
  for (auto depth = made.rbegin(); depth != made.rend(); ++depth) {
    ::unlinkat(folders[*depth].get(), place.missing[*depth].c_str(), AT_REMOVEDIR);
  }
  return file_error(cause, path());
}

int FileUpload::give_name(const UniqueFd& folder, const std::string& name) {
  const auto link_as = [&](const char* new_name) {
    return ::linkat(AT_FDCWD, descriptor_path(file_).c_str(), folder.get(), new_name, AT_SYMLINK_FOLLOW) == 0;
  };
  if (!temporary_) {
    // A link fails if its name is taken, so it replaces nothing even in a race.
    if (link_as(name.c_str())) {
      return 0;
    }
    if (errno != EEXIST || !request_.overwrite) {
      return errno;
    }
    // Only a file that has a name can replace another.
    temporary_.emplace(duplicate_descriptor(folder.get()), new_upload_name());
    if (!link_as(temporary_->name())) {
      return errno;
    }
  }
  const UniqueFd from = duplicate_descriptor(temporary_->folder());
  const bool renamed =
      from &&
      (request_.overwrite ? ::renameat(from.get(), temporary_->name(), folder.get(), name.c_str()) == 0
                          : pipeline::rename_without_replacing(from, temporary_->name(), folder, name));
  return renamed ? 0 : errno;
}

}  // namespace tidepool::http
