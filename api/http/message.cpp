#include "api/http/message.h"

#include <algorithm>

namespace tidepool::http {

std::optional<std::string> Request::header(std::string_view name) const {
  std::optional<std::string> joined;
  for (const auto& [key, value] : headers) {
    if (!same_name(key, name)) {
      continue;
    }
    if (joined) {
      joined->append(", ").append(value);
    } else {
      joined = value;
    }
  }
  return joined;
}

Work refusal(Response response) {
  return {.respond = [response = std::move(response)] { return response; }, .refuses = true};
}

bool same_name(std::string_view left, std::string_view right) {
  const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
  return std::ranges::equal(left, right, {}, lower, lower);
}

}  // namespace tidepool::http
