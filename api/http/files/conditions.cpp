#include "api/http/files/conditions.h"

#include <algorithm>
#include <charconv>
#include <ctime>

#include <boost/beast/core/string.hpp>
#include <fmt/chrono.h>
#include <fmt/format.h>

#include "api/http/problem.h"
#include "pool/text.h"

namespace tidepool::http {
namespace {

std::time_t modified_seconds(const FileStatus& file) {
  constexpr std::time_t end_of_9999 = 253'402'300'799;
  return std::clamp<std::time_t>(file.st_mtim.tv_sec, 0, end_of_9999);
}

/// Empty if the header is missing or is not a date, in which case it is ignored.
std::optional<std::time_t> date_in(const ServerRequest& request, std::string_view header) {
  const std::string text = request.header(header).value_or("");
  std::tm parts{};
  const char* end = ::strptime(text.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &parts);
  return end != nullptr && *end == '\0' ? std::optional{::timegm(&parts)} : std::nullopt;
}

bool lists_tag(std::string_view list, const std::optional<FileStatus>& file, bool allows_weak) {
  const std::string tag = file ? entity_tag(*file) : "";
  while (file && !list.empty()) {
    const std::string_view item = list.substr(0, list.find(','));
    list.remove_prefix(std::min(item.size() + 1, list.size()));
    if (const std::string_view given = trimmed(item);
        given == "*" || given == tag || (allows_weak && given == "W/" + tag)) {
      return true;
    }
  }
  return false;
}

/// Empty unless the text is all digits. A number too large to hold is beyond the end of any file.
std::optional<std::uint64_t> byte_position(std::string_view text) {
  std::uint64_t position = UINT64_MAX;
  const char* end = std::from_chars(text.begin(), text.end(), position).ptr;
  return !text.empty() && end == text.end() ? std::optional{position} : std::nullopt;
}

}  // namespace

wire::Time modified_time(const FileStatus& file) {
  using namespace std::chrono;
  return wire::Time{seconds{modified_seconds(file)} + floor<milliseconds>(nanoseconds{file.st_mtim.tv_nsec})};
}

std::string entity_tag(const FileStatus& file) {
  return fmt::format(R"("{:x}-{:x}-{:x}.{:x}")", file.st_ino, file.st_size, file.st_mtim.tv_sec,
                     file.st_mtim.tv_nsec);
}

std::string last_modified(const FileStatus& file) {
  return fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(modified_seconds(file)));
}

Result<bool> check_conditions(const ServerRequest& request, const std::optional<FileStatus>& file) {
  const auto unmet = [](std::string_view header) {
    return fail(errc::precondition_failed, fmt::format("the file does not meet the condition in {}", header));
  };
  if (const std::optional<std::string> tags = request.header("If-Match")) {
    if (!lists_tag(*tags, file, false)) {
      return unmet("If-Match");
    }
  } else if (const auto date = date_in(request, "If-Unmodified-Since");
             date && file && modified_seconds(*file) > *date) {
    return unmet("If-Unmodified-Since");
  }
  const bool reads = request.method == "GET" || request.method == "HEAD";
  if (const std::optional<std::string> tags = request.header("If-None-Match")) {
    const bool is_listed = lists_tag(*tags, file, true);
    return is_listed && !reads ? unmet("If-None-Match") : Result<bool>{!is_listed};
  }
  const std::optional<std::time_t> date = date_in(request, "If-Modified-Since");
  return !reads || !date || !file || modified_seconds(*file) > *date;
}

Result<std::optional<RequestedRange>> requested_range(const ServerRequest& request, const FileStatus& file) {
  constexpr std::string_view unit = "bytes=";
  const std::string header = request.header("Range").value_or("");
  const std::optional<std::string> version = request.header("If-Range");
  const std::size_t dash = header.find('-');
  if (request.method != "GET" || !boost::beast::iequals(header.substr(0, unit.size()), unit) ||
      dash == std::string::npos ||
      (version && version != entity_tag(file) && version != last_modified(file))) {
    return std::nullopt;
  }
  const std::string_view from = trimmed(std::string_view{header}.substr(unit.size(), dash - unit.size()));
  const std::string_view to = trimmed(std::string_view{header}.substr(dash + 1));
  const auto size = static_cast<std::uint64_t>(file.st_size);
  std::optional<std::uint64_t> first = byte_position(from);
  std::optional<std::uint64_t> last = to.empty() ? UINT64_MAX : byte_position(to);
  if (from.empty() && !to.empty() && last && size > 0) {
    first = size - std::min(*last, size);
    last = UINT64_MAX;
  }
  if (!first || !last || *last < *first) {
    return std::nullopt;
  }
  if (*first >= size) {
    return fail(errc::range_not_satisfiable, fmt::format("the range lies beyond the file's {} bytes", size));
  }
  return RequestedRange{*first, std::min(*last, size - 1) - *first + 1};
}

}  // namespace tidepool::http
