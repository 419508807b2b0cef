#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include <tidepool/pool/error.h>

struct Curl_URL;

namespace tidepool::webhooks {

/// An http or https URL as libcurl reads it. A call is made with the very handle that `host` and `port` came
/// from, so what is checked is what is called.
class Url {
 public:
  static constexpr std::size_t longest = 2048;

  /// Fails with `invalid_job`. The message repeats nothing of `text`, which may hold a secret.
  [[nodiscard]] static Result<Url> parse(const std::string& text);

  /// In lower case. An IP address is in its usual form, and an IPv6 one in brackets.
  [[nodiscard]] const std::string& host() const { return host_; }
  [[nodiscard]] std::uint16_t port() const { return port_; }
  /// `HOST:PORT`.
  [[nodiscard]] std::string receiver() const { return host_ + ':' + std::to_string(port_); }
  /// Whether the port is the usual one of its scheme.
  [[nodiscard]] bool has_default_port() const { return has_default_port_; }
  [[nodiscard]] Curl_URL* handle() const { return handle_.get(); }

 private:
  struct Free {
    void operator()(Curl_URL* handle) const;
  };

  Url() = default;

  std::unique_ptr<Curl_URL, Free> handle_;
  std::string host_;
  std::uint16_t port_ = 0;
  bool has_default_port_ = false;
};

}  // namespace tidepool::webhooks
