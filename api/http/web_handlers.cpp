#include <algorithm>

#include <fmt/format.h>

#include "api/http/handlers.h"
#include "api/http/problem.h"
#include "api/http/web_files.h"
#include "api/web/file_table.h"

namespace tidepool::http {
namespace {

/// The page may contact only this service, and no string can become markup or code in it.
constexpr const char* content_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
    "media-src 'self' blob:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

}  // namespace

const WebFile* find_web_file(std::string_view path) {
  const auto* found = std::ranges::find(web_files, path, &WebFile::path);
  return found == web_files.end() ? nullptr : found;
}

/// Browsers must revalidate the file on every load, so they see an upgrade at once.
Result<Response> get_dashboard_file(const RouteCall& call) {
  const std::string path = call.path_parameter.empty() ? "/" : "/web/" + call.path_parameter;
  const WebFile* file = find_web_file(path);
  if (file == nullptr) {
    return fail(errc::not_found, fmt::format("the dashboard has no file '{}'", path));
  }
  const std::string tag = fmt::format("\"{:016x}\"", std::hash<std::string_view>{}(file->text));
  Headers headers{{"Cache-Control", "no-cache"},
                  {"ETag", tag},
                  {"Content-Security-Policy", content_policy},
                  {"Referrer-Policy", "same-origin"}};
  // The header may list several tags, and a proxy that compresses marks them as weak.
  if (call.request.header("If-None-Match").value_or("").find(tag) != std::string::npos) {
    return Response{.status = 304, .headers = std::move(headers)};
  }
  return Response{200, std::string{file->content_type}, std::string{file->text}, std::move(headers)};
}

}  // namespace tidepool::http
