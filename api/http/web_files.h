#pragma once

#include <string_view>

namespace tidepool::http {

/// A file from api/web. The files are compiled into the program, so none has to be installed.
struct WebFile {
  /// The URL path at which the file is served.
  std::string_view path;
  std::string_view content_type;
  std::string_view text;
};

/// Null if no file is served at exactly that path.
[[nodiscard]] const WebFile* find_web_file(std::string_view path);

}  // namespace tidepool::http
