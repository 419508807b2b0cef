#pragma once

#include <string_view>

namespace tidepool::http {

/// A file of api/web, which the program holds so that it needs none on the disk.
struct WebFile {
  /// Where it is served.
  std::string_view path;
  std::string_view content_type;
  std::string_view text;
};

/// Null if no file is served at exactly that path.
[[nodiscard]] const WebFile* find_web_file(std::string_view path);

}  // namespace tidepool::http
