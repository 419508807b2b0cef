#include "service/net/remote/content.h"

#include <algorithm>
#include <array>

#include <strings.h>
#include <unistd.h>

#include "service/net/remote/errors.h"

namespace tidepool::remote {

Result<std::size_t> read_content(const Content& content, Bytes offset, std::span<char> into) {
  const std::size_t due = std::min<std::uint64_t>(into.size(), (content.size() - offset).count());
  if (due == 0 || content.file == nullptr) {
    return due == 0 ? 0 : content.text.copy(into.data(), due, offset.count());
  }
  const ssize_t got = TEMP_FAILURE_RETRY(
      ::pread(content.file->get(), into.data(), due, static_cast<off_t>((content.offset + offset).count())));
  if (got <= 0) {
    return fail(errc::remote_refused, "its copy in the scratch folder cannot be read: " +
                                          std::generic_category().message(got < 0 ? errno : EIO));
  }
  return static_cast<std::size_t>(got);
}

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
