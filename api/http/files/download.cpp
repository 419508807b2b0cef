#include "api/http/files/download.h"

#include <algorithm>
#include <array>
#include <cctype>

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>
#include <fmt/format.h>

#include "api/http/files/conditions.h"
#include "api/http/problem.h"

namespace tidepool::http {
namespace {

struct ServedType {
  /// Each has a space after it.
  std::string_view extensions;
  const char* name;
  /// Whether a browser may show the file instead of saving it.
  bool is_inline = true;
};

/// Anything else, including HTML, SVG, XML and PDF, is sent as bytes to be saved.
constexpr ServedType opaque_type{"", "application/octet-stream", false};
constexpr std::array served_types{
    ServedType{".mp4 .m4v ", "video/mp4"},
    ServedType{".m4s ", "video/iso.segment"},
    ServedType{".mov ", "video/quicktime"},
    ServedType{".mkv ", "video/x-matroska"},
    ServedType{".webm ", "video/webm"},
    ServedType{".ts .m2ts .mts ", "video/mp2t"},
    ServedType{".mpg .mpeg ", "video/mpeg"},
    ServedType{".avi ", "video/x-msvideo"},
    ServedType{".ogv ", "video/ogg"},
    ServedType{".m4a ", "audio/mp4"},
    ServedType{".mka ", "audio/x-matroska"},
    ServedType{".aac ", "audio/aac"},
    ServedType{".ac3 ", "audio/ac3"},
    ServedType{".mp3 ", "audio/mpeg"},
    ServedType{".flac ", "audio/flac"},
    ServedType{".wav ", "audio/wav"},
    ServedType{".opus .ogg .oga ", "audio/ogg"},
    ServedType{".jpg .jpeg ", "image/jpeg"},
    ServedType{".png ", "image/png"},
    ServedType{".gif ", "image/gif"},
    ServedType{".webp ", "image/webp"},
    ServedType{".m3u8 ", "application/vnd.apple.mpegurl"},
    ServedType{".vtt ", "text/vtt; charset=utf-8"},
    ServedType{".txt ", "text/plain; charset=utf-8"},
    ServedType{".srt ", "application/x-subrip", false},
    // Players need this type, but a browser could show it as XML, which can hold script.
    ServedType{".mpd ", "application/dash+xml", false},
};

const ServedType& served_type_of(const std::filesystem::path& path) {
  std::string extension = path.extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  const auto* found = std::ranges::find_if(served_types, [&](const ServedType& type) {
    return !extension.empty() && type.extensions.find(extension + ' ') != std::string_view::npos;
  });
  return found == served_types.end() ? opaque_type : *found;
}

/// See RFC 6266. The plain name is for clients that cannot read the encoded one.
std::string attachment_named(const std::string& name) {
  std::string plain = name;
  std::ranges::replace_if(
      plain,
      [](unsigned char letter) {
        return letter < ' ' || letter > '~' || letter == '"' || letter == '\\' || letter == '%';
      },
      '_');
  return fmt::format(R"(attachment; filename="{}"{})", plain,
                     plain == name ? "" : "; filename*=UTF-8''" + encoded_path(name));
}

/// It reads the file that was opened, so a download is not affected if the name is replaced or deleted.
class FileRangeSource final : public ResponseBodySource {
 public:
  FileRangeSource(UniqueFd file, RequestedRange range) : file_(std::move(file)), range_(range) {}

  [[nodiscard]] std::uint64_t size() const override { return range_.length; }

  std::string read() override {
    std::string piece(std::min<std::uint64_t>(range_.length - done_, transfer_piece_bytes), '\0');
    const ssize_t got = TEMP_FAILURE_RETRY(
        ::pread(file_.get(), piece.data(), piece.size(), static_cast<off_t>(range_.first + done_)));
    piece.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
    done_ += piece.size();
    return piece;
  }

 private:
  UniqueFd file_;
  RequestedRange range_;
  std::uint64_t done_ = 0;
};

}  // namespace

std::string encoded_path(const std::filesystem::path& path) {
  return boost::urls::encode(path.native(), boost::urls::unreserved_chars + '/');
}

Result<Response> file_reply(const ServerRequest& request, const TreeEntry& file,
                            const std::filesystem::path& path, bool as_attachment) {
  pipeline::SystemResult<UniqueFd> opened = file.open();
  const Result<bool> is_wanted =
      opened ? check_conditions(request, file.status) : file_error(opened.error(), path);
  if (!is_wanted) {
    return fail(is_wanted.error());
  }
  const ServedType& type = served_type_of(path);
  // No script runs in either sandbox. A browser's own player needs the origin in order to load the file.
  Response response{
      .headers = {{"Content-Security-Policy",
                   type.is_inline ? "sandbox allow-same-origin; default-src 'none'; img-src 'self'; "
                                    "media-src 'self'; style-src 'unsafe-inline'"
                                  : "sandbox; default-src 'none'"},
                  {"Cache-Control", "private, no-cache"},
                  {"Accept-Ranges", "bytes"},
                  {"ETag", entity_tag(file.status)},
                  {"Last-Modified", last_modified(file.status)}}};
  if (!*is_wanted) {
    response.status = 304;
    return response;
  }
  const auto size = static_cast<std::uint64_t>(file.status.st_size);
  const Result<std::optional<RequestedRange>> range = requested_range(request, file.status);
  if (!range) {
    response = problem(range.error());
    response.headers.emplace_back("Content-Range", fmt::format("bytes */{}", size));
    return response;
  }
  const RequestedRange part = range->value_or(RequestedRange{0, size});
  if (*range) {
    response.status = 206;
    response.headers.emplace_back(
        "Content-Range", fmt::format("bytes {}-{}/{}", part.first, part.first + part.length - 1, size));
  }
  if (as_attachment || !type.is_inline) {
    response.headers.emplace_back("Content-Disposition", attachment_named(path.filename()));
  }
  response.content_type = type.name;
  response.source = std::make_shared<FileRangeSource>(std::move(*opened), part);
  // A poster or a playlist is sent like any other reply, so it is served even at the limit on downloads.
  if (part.length <= transfer_piece_bytes && request.method == "GET") {
    response.body = std::exchange(response.source, nullptr)->read();
    if (response.body.size() != part.length) {
      return file_error(EIO, path);
    }
  }
  return response;
}

}  // namespace tidepool::http
