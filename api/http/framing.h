#pragma once

#include <string>
#include <string_view>

#include "api/http/message.h"

namespace tidepool::http {

/// How a reply is put on its connection.
struct Framing {
  /// The client speaks HTTP/1.0, which has no chunks: a stream ends when its connection does.
  bool old_client = false;
  /// The reply is to HEAD.
  bool head_only = false;
  bool keep_alive = false;

  /// The status line, the headers and `body`. `reason` is the status's name.
  [[nodiscard]] std::string start(const Response& response, std::string_view reason) const;
  /// The next part of a stream, and what follows the last.
  [[nodiscard]] std::string piece(std::string_view text) const;
  [[nodiscard]] std::string end() const;
};

}  // namespace tidepool::http
