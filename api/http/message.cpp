#include "api/http/message.h"

#include <boost/beast/core/string.hpp>

namespace tidepool::http {

std::optional<std::string> ServerRequest::header(std::string_view name) const {
  std::optional<std::string> joined;
  for (const auto& [key, value] : headers) {
    if (boost::beast::iequals(key, name)) {
      joined = joined ? std::move(*joined) + ", " + value : value;
    }
  }
  return joined;
}

Work refusal(Response response) {
  return {.respond = [response = std::move(response)] { return response; }, .refuses = true};
}

}  // namespace tidepool::http
