#include "service/pipeline/output/remote_folder.h"

#include "service/pipeline/storage/ladder_folder.h"

namespace tidepool::pipeline {

void RemoteFolder::keep(const std::string& name, Content content) {
  size_ += content.size();
  (name.ends_with(".m3u8") ? playlists_ : segments_).push_back({name, std::move(content)});
}

Result<> RemoteFolder::add(const std::string& name, std::string_view contents) {
  keep(name, {std::string{contents}});
  return {};
}

Result<> RemoteFolder::add(const std::string& name, const UniqueFd& source, Bytes offset, Bytes size) {
  keep(name, {.file = &source, .offset = offset, .length = size});
  return {};
}

Result<Staged::Ladder> RemoteFolder::stage() {
  Remote& remote = *destination_.remote();
  const ObjectName folder = destination_.parcel().name.beside(hls::folder_name(destination_.path(), suffix_));
  return remote.fill_folder(folder, segments_, stop_)
      .and_then([&] { return remote.fill_folder(folder, playlists_, stop_); })
      .map([&] { return Staged::Ladder{0, suffix_}; });
}

}  // namespace tidepool::pipeline
