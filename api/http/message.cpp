#include "api/http/message.h"

#include <strings.h>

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
  return left.size() == right.size() && ::strncasecmp(left.data(), right.data(), left.size()) == 0;
}

}  // namespace tidepool::http
