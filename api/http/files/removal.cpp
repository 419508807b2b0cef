#include "api/http/files/removal.h"

#include <algorithm>

#include <fcntl.h>

#include "api/http/files/conditions.h"
#include "api/http/files/packages.h"
#include "api/http/files/upload.h"
#include "api/http/problem.h"

namespace tidepool::http {
namespace {

namespace fs = std::filesystem;

/// Whether the folder's other manifest still has it.
bool is_kept_by_partner(const MediaTree& tree, const OwnedFolder& folder) {
  if (folder.partner.empty()) {
    return false;
  }
  const Result<TreeEntry> partner = tree.find(folder.partner);
  if (!partner) {
    return !partner.error().is(errc::file_not_found);
  }
  return std::ranges::any_of(folders_owned_by(*partner, folder.partner), [&](const OwnedFolder& other) {
    return other.path.filename() == folder.path.filename();
  });
}

/// Files that Tidepool did not write stay, and keep their folder.
void remove_segments(const MediaTree& tree, const std::vector<OwnedFolder>& folders,
                     const fs::path& manifest) {
  for (const OwnedFolder& folder : folders) {
    if (const Result<TreePlace> place = tree.locate(folder.path);
        place && place->present && !is_kept_by_partner(tree, folder)) {
      pipeline::remove_folder(place->folder, place->name(),
                              pipeline::package_format_of(manifest)->writes_file);
    }
  }
}

Result<> remove_name(const TreePlace& place, const TreeEntry& entry, const fs::path& path) {
  const bool is_folder = entry.is_folder() && !place.link_target;
  if (is_folder) {
    pipeline::list_folder(entry.handle, [&](const char* name) { remove_if_abandoned(entry.handle, name); });
  }
  if (::unlinkat(place.folder.get(), place.name().c_str(), is_folder ? AT_REMOVEDIR : 0) != 0) {
    return file_error(errno == EEXIST ? ENOTEMPTY : errno, path);
  }
  return {};
}

}  // namespace

Result<> remove_path(const MediaTree& tree, jobs::FileUses& uses, const fs::path& path,
                     const ServerRequest& request) {
  if (path.empty()) {
    return fail(errc::invalid_path, "the media root itself cannot be deleted");
  }
  const Result<TreeEntry> found = tree.find(path);
  const Result<TreePlace> place = found ? tree.locate(path) : fail(found.error());
  if (!place || !place->present) {
    return place ? file_error(ENOENT, path) : fail(place.error());
  }
  const auto folders_of = [&](const TreeEntry& entry) {
    return place->link_target ? std::vector<OwnedFolder>{} : folders_owned_by(entry, path);
  };
  const std::vector<OwnedFolder> folders = folders_of(*found);
  std::vector<jobs::ChangedPath> changes = changes_at(*place);
  for (const OwnedFolder& folder : folders) {
    if (const Result<TreeEntry> segments = tree.find(folder.path)) {
      changes.push_back({segments->real_path});
    }
  }
  return uses.lock_for(changes)
      .and_then([&](jobs::FileUses::MarkLock lock) {
        const jobs::FileUses::MarkLock held = std::move(lock);
        // The file is found again under the lock, because another change may have come first.
        return tree.find(path).and_then([&](const TreeEntry& entry) -> Result<> {
          if (folders_of(entry) != folders) {
            return file_error(EAGAIN, path);
          }
          return check_conditions(request, entry.status)
              .and_then([&](bool /*met*/) { return held.confirm(); })
              .and_then([&] { return remove_name(*place, entry, path); })
              .map([&] { remove_segments(tree, folders, entry.real_path); });
        });
      })
      .map([&] { pipeline::sync_folder(place->folder); });
}

}  // namespace tidepool::http
