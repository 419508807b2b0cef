#include "api/http/framing.h"

#include <fmt/format.h>

namespace tidepool::http {
namespace {

/// A line break would let a user's text add headers of its own.
void append_escaped(std::string& out, std::string_view text) {
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (byte < 0x20 || byte == 0x7f) {
      out += fmt::format("%{:02X}", byte);
    } else {
      out += letter;
    }
  }
}

}  // namespace

std::string Framing::start(const Response& response, std::string_view reason) const {
  // An HTTP/1.0 client keeps a connection only when the reply, in its version, says so.
  std::string out = fmt::format("HTTP/1.{} {} {}\r\n", old_client ? 0 : 1, response.status, reason);
  const auto add = [&](std::string_view name, std::string_view value) {
    append_escaped(out, name);
    out += ": ";
    append_escaped(out, value);
    out += "\r\n";
  };
  if (!response.content_type.empty()) {
    add("Content-Type", response.content_type);
  }
  add("X-Content-Type-Options", "nosniff");
  for (const auto& [name, value] : response.headers) {
    add(name, value);
  }
  const bool has_body = response.status != 204 && response.status != 304;
  if (response.feed && !old_client) {
    add("Transfer-Encoding", "chunked");
  } else if (!response.feed && has_body) {
    add("Content-Length", std::to_string(response.body.size()));
  }
  if (!keep_alive || old_client) {
    add("Connection", keep_alive ? "keep-alive" : "close");
  }
  out += "\r\n";
  if (has_body && !head_only) {
    out += response.feed ? piece(response.body) : response.body;
  }
  return out;
}

std::string Framing::piece(std::string_view text) const {
  // An empty chunk would end the stream.
  return old_client || text.empty() ? std::string{text} : fmt::format("{:x}\r\n{}\r\n", text.size(), text);
}

std::string Framing::end() const { return old_client ? "" : "0\r\n\r\n"; }

}  // namespace tidepool::http
