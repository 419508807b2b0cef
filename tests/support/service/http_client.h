#pragma once

#include <map>
#include <optional>
#include <string>

#include "pool/unique_fd.h"
#include "service/wire/json.h"

namespace tidepool::test {

struct Reply {
  /// 0 when the server closed the connection instead.
  int status = 0;
  /// By their names in lower case.
  std::map<std::string, std::string> headers;
  std::string body;

  [[nodiscard]] wire::json::value json() const;
};

/// One connection to a server that the test started, byte by byte, so that a test can send what no real
/// client would.
class HttpClient {
 public:
  /// `url` is `http://127.0.0.1:PORT`.
  explicit HttpClient(const std::string& url);

  void send(const std::string& bytes);
  /// To the server this looks like leaving, but replies can still be read.
  void stop_sending();
  /// A reply to HEAD has no body. That of a stream is left for `next_piece`.
  Reply receive(bool with_body = true);
  /// `headers` are whole lines.
  Reply request(const std::string& method, const std::string& target, const std::string& body = {},
                const std::string& headers = {});
  /// The next chunk of a stream, whole; nothing once it has ended. It throws if the stream is cut off.
  std::optional<std::string> next_piece();
  /// All that arrives until the server closes the connection.
  std::string rest();

 private:
  bool read_more();

  std::string host_;
  UniqueFd socket_;
  std::string received_;
};

/// The value at a JSON pointer: a string's text, or anything else as JSON. `absent` when there is none.
std::string text_at(const wire::json::value& document, const std::string& pointer);
std::uint64_t number_at(const wire::json::value& document, const std::string& pointer);

}  // namespace tidepool::test
