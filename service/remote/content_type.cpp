#include "service/remote/content_type.h"

#include <algorithm>
#include <array>

#include <strings.h>

namespace tidepool::remote {

const char* content_type_of(const std::filesystem::path& name) {
  struct Known {
    const char* extension;
    const char* type;
  };
  static constexpr auto types = std::to_array<Known>({
      {".mp4", "video/mp4"},
      {".m4v", "video/mp4"},
      {".m4a", "audio/mp4"},
      {".m4s", "video/iso.segment"},
      {".mov", "video/quicktime"},
      {".mkv", "video/x-matroska"},
      {".mka", "audio/x-matroska"},
      {".webm", "video/webm"},
      {".ts", "video/mp2t"},
      {".m2ts", "video/mp2t"},
      {".mts", "video/mp2t"},
      {".m3u8", "application/vnd.apple.mpegurl"},
      {".vtt", "text/vtt"},
      {".aac", "audio/aac"},
  });
  const std::string extension = name.extension();
  const auto* found = std::ranges::find_if(
      types, [&](const Known& known) { return ::strcasecmp(known.extension, extension.c_str()) == 0; });
  return found == types.end() ? "application/octet-stream" : found->type;
}

}  // namespace tidepool::remote
