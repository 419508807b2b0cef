#include "api/http/message.h"

#include <algorithm>
#include <cctype>

namespace tidepool::http {

std::optional<std::string> ServerRequest::header(std::string_view name) const {
  std::optional<std::string> joined;
  for (const auto& [key, value] : headers) {
    if (equal_ignoring_case(key, name)) {
      joined = joined ? std::move(*joined) + ", " + value : value;
    }
  }
  return joined;
}

Work refusal(Response response) {
  return {.respond = [response = std::move(response)] { return response; }, .refuses = true};
}

bool equal_ignoring_case(std::string_view left, std::string_view right) {
  return std::ranges::equal(
      left, right, [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); });
}

}  // namespace tidepool::http
