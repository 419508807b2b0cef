#include "api/http/web_files.h"

#include <algorithm>

#include "api/web/file_table.h"

namespace tidepool::http {

const WebFile* find_web_file(std::string_view path) {
  const auto* found = std::ranges::find(web_files, path, &WebFile::path);
  return found == web_files.end() ? nullptr : found;
}

}  // namespace tidepool::http
