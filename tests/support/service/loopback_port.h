#pragma once

#include <stdexcept>
#include <string>

#include <arpa/inet.h>
#include <sys/socket.h>

#include "pool/unique_fd.h"

namespace tidepool::test {

/// A port that the test holds, so that nothing else can be reached there.
class LoopbackPort {
 public:
  enum Manner { refuses, never_answers };

  explicit LoopbackPort(Manner manner) : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    // With this, a server that the test starts can listen on a port that `refuses`.
    const int reuse = 1;
    if (::setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse) != 0 ||
        ::bind(socket_.get(), generic, size) != 0 || ::getsockname(socket_.get(), generic, &size) != 0 ||
        (manner == never_answers && ::listen(socket_.get(), SOMAXCONN) != 0)) {
      throw std::runtime_error{"cannot take a loopback port"};
    }
    port_ = std::to_string(ntohs(address.sin_port));
  }

  [[nodiscard]] const std::string& port() const { return port_; }
  [[nodiscard]] std::string address() const { return "127.0.0.1:" + port_; }

 private:
  UniqueFd socket_;
  std::string port_;
};

}  // namespace tidepool::test
