#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <tidepool/pool/error.h>

struct Curl_URL;

namespace tidepool::net {

/// An http or https URL as libcurl parses it. A request uses the same handle that `host` and `port` came
/// from, so it goes to exactly the host that was checked.
class Url {
 public:
  /// What a URL is for.
  struct Use {
    /// These two name the URL in errors.
    const char* subject;
    const char* field;
    std::size_t longest = 2048;
    bool takes_login = false;
    /// Appended to the message that refuses a user or a password.
    const char* advice_on_login = "";
  };

  struct Login {
    std::string user;
    std::string password;
  };

  /// Fails with `invalid_job`. The message repeats nothing of `text`, which may hold a secret.
  [[nodiscard]] static Result<Url> parse(const std::string& text, const Use& use);

  /// In lower case. An IP address is in its usual form, and an IPv6 one in brackets.
  [[nodiscard]] const std::string& host() const { return host_; }
  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] std::string host_and_port() const { return host_ + ':' + std::to_string(port_); }
  [[nodiscard]] bool has_default_port() const { return port_ == (is_secure_ ? 443 : 80); }
  /// The host, with the port unless it is the default one.
  [[nodiscard]] std::string authority() const { return has_default_port() ? host_ : host_and_port(); }
  [[nodiscard]] bool is_secure() const { return is_secure_; }
  /// The login is removed from the handle, so that it is sent only on purpose.
  [[nodiscard]] const std::optional<Login>& login() const { return login_; }
  [[nodiscard]] Curl_URL* handle() const { return handle_.get(); }

 private:
  Url() = default;

  std::shared_ptr<Curl_URL> handle_;
  std::string host_;
  std::uint16_t port_ = 0;
  bool is_secure_ = false;
  std::optional<Login> login_;
};

/// Percent-encodes every byte except letters, digits and `-._~`. These two throw `std::bad_alloc` as `new`
/// does.
[[nodiscard]] std::string percent_encoded(const std::string& text);
[[nodiscard]] std::string percent_decoded(const std::string& text);

}  // namespace tidepool::net
