#include "api/http/files/packages.h"

#include <algorithm>

namespace tidepool::http {

std::vector<OwnedFolder> folders_owned_by(const TreeEntry& manifest, const std::filesystem::path& path) {
  const std::string name = manifest.real_path.filename();
  const pipeline::PackageFormat* format = pipeline::package_format_of(name);
  if (format == nullptr || manifest.is_folder() || (manifest.status.st_mode & uploaded_manifest_bit) != 0) {
    return {};
  }
  std::string text(pipeline::manifest_start_bytes.count(), '\0');
  const ssize_t size = ::pread(manifest.open().value_or(UniqueFd{}).get(), text.data(), text.size(), 0);
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  const pipeline::FolderHistory history = format->history_in(text, name);
  // A player resolves the manifest's URLs by their text too. A path that leaves the root becomes empty.
  const auto resolve = [&](const std::filesystem::path& relative) {
    return parse_media_path((path.parent_path() / relative).lexically_normal().native())
        .value_or(std::filesystem::path{});
  };
  std::vector<OwnedFolder> folders;
  for (const std::string& suffix : history.suffixes) {
    const auto partner = history.partners.find(suffix);
    OwnedFolder folder{
        resolve(format->folder_of(name, suffix, history.partners)),
        partner == history.partners.end() ? std::filesystem::path{} : resolve(partner->second)};
    if (!folder.path.empty()) {
      folders.push_back(std::move(folder));
    }
  }
  return folders;
}

}  // namespace tidepool::http
