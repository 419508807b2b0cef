#include "api/http/files/listing.h"

#include <cerrno>

#include "api/http/files/upload.h"
#include "service/pipeline/storage/folder.h"

namespace tidepool::http {

pipeline::SystemResult<FolderPage> list_folder(const MediaTree& tree, const TreeEntry& folder,
                                               const std::string& after, std::size_t limit) {
  FolderPage page;
  const bool listed = pipeline::list_folder(folder.handle, [&](const std::string& name) {
    remove_if_abandoned(folder.handle, name);
    if (name <= after || (page.has_more && name > page.entries.rbegin()->first)) {
      return;
    }
    if (const std::optional<FileStatus> status = tree.status_in(folder, name)) {
      page.entries.emplace(name, *status);
    }
    if (page.entries.size() > limit) {
      page.entries.erase(std::prev(page.entries.end()));
      page.has_more = true;
    }
  });
  return listed ? pipeline::SystemResult<FolderPage>{std::move(page)} : tl::unexpected{errno};
}

}  // namespace tidepool::http
