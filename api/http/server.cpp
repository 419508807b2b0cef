#include "api/http/server.h"

#include <algorithm>
#include <charconv>
#include <limits>

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <fmt/format.h>
#include <sys/resource.h>

#include "api/http/access.h"
#include "api/http/connection.h"
#include "api/http/problem.h"
#include "service/queue/errors.h"

namespace tidepool::http {
namespace {

/// File descriptors set aside for the store, the workers' channels, the budget and webhook calls.
constexpr std::size_t other_files = 256;

/// Raises the process's soft `RLIMIT_NOFILE` as far as `limits` need and the hard one allows, and returns it.
std::size_t raise_open_file_limit(const ServerLimits& limits) {
  rlimit now{};
  if (::getrlimit(RLIMIT_NOFILE, &now) != 0) {
    return std::numeric_limits<std::size_t>::max();
  }
  const rlim_t needed = std::min(limits.connections, now.rlim_max) + refused_connections + other_files +
                        2 * limits.uploads + limits.downloads;
  const rlimit raised{std::min(needed, now.rlim_max), now.rlim_max};
  return raised.rlim_cur > now.rlim_cur && ::setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur
                                                                                    : now.rlim_cur;
}

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::chrono::milliseconds accept_pause{50};

Result<tcp::endpoint> parse_address(std::string_view address, ListenScope scope) {
  const std::size_t colon = address.rfind(':');
  const std::string_view digits = colon == std::string_view::npos ? "" : address.substr(colon + 1);
  std::uint16_t port = 0;
  const auto parsed = std::from_chars(digits.begin(), digits.end(), port);
  if (parsed.ec != std::errc{} || parsed.ptr != digits.end()) {
    return fail(errc::invalid_setting,
                fmt::format("cannot listen on '{}': give HOST:PORT, such as 127.0.0.1:8080", address));
  }
  std::string_view host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  }
  error_code error;
  const auto ip = asio::ip::make_address(host == "localhost" ? "127.0.0.1" : std::string{host}, error);
  if (error) {
    return fail(errc::invalid_setting,
                fmt::format("cannot listen on '{}': give HOST:PORT, where the host is localhost or an IP "
                            "address, such as 127.0.0.1, [::1] or 0.0.0.0",
                            address));
  }
  if (scope == ListenScope::loopback && !ip.is_loopback()) {
    return fail(errc::invalid_setting,
                fmt::format("cannot listen on '{}': an address other than loopback needs a token; {}",
                            address, token_advice));
  }
  return tcp::endpoint{ip, port};
}

}  // namespace

ServerLimits within_open_files(ServerLimits limits, std::size_t open_files) {
  const std::size_t kept = std::min(other_files, open_files / 2) + refused_connections;
  limits.connections = std::min(limits.connections, open_files > kept ? open_files - kept : 1);
  limits.streams = std::min(limits.streams, limits.connections / 2);
  // An upload keeps up to two files open, and a download one. If no files are spare, a few transfers share
  // those that are set aside.
  const std::size_t spare = std::max(open_files - std::min(open_files, kept + limits.connections), kept / 4);
  limits.uploads = std::max<std::size_t>(std::min({limits.uploads, limits.connections / 4, spare / 6}), 1);
  limits.downloads = std::max<std::size_t>(
      std::min({limits.downloads, limits.connections / 2, spare - 2 * limits.uploads}), 1);
  return limits;
}

class Server::Listener {
 public:
  Listener(const tcp::endpoint& endpoint, const ServerLimits& limits)
      : state_(limits),
        acceptor_(state_.io, endpoint),
        pause_(state_.io),
        endpoint_(acceptor_.local_endpoint()) {}

  [[nodiscard]] std::string url() const {
    const std::string host = endpoint_.address().to_string();
    return fmt::format("http://{}:{}", endpoint_.address().is_v6() ? '[' + host + ']' : host,
                       endpoint_.port());
  }

  [[nodiscard]] const ServerLimits& limits() const { return state_.limits; }

  void run(Router router, const std::stop_token& stop) {
    state_.router = std::move(router);
    const std::stop_callback on_stop{stop, [this] { asio::post(state_.io, [this] { shut_down(); }); }};
    accept();
    state_.io.run();
  }

 private:
  void accept() {
    if (state_.stopping) {
      return;
    }
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (error) {
        accept_later();  // The process has probably run out of file descriptors.
      } else if (!state_.stopping) {
        socket.set_option(tcp::no_delay{true}, error);
        admit(std::move(socket));
        accept();
      }
    });
  }

  void admit(tcp::socket socket) {
    if (state_.served.size() < state_.limits.connections || state_.close_idlest()) {
      serve_client(state_, std::move(socket));
      return;
    }
    if (state_.refused.size() >= refused_connections) {
      state_.refused.front()->close();
    }
    refuse_client(state_, std::move(socket),
                  problem(errc::too_many_connections,
                          fmt::format("too many connections are open: max_connections allows {}",
                                      state_.limits.connections)));
  }

  void accept_later() {
    pause_.expires_after(accept_pause);
    pause_.async_wait([this](error_code /*error*/) { accept(); });
  }

  void shut_down() {
    state_.stopping = true;
    error_code ignored;
    acceptor_.close(ignored);
    // The loop is over copies, because a connection that closes removes itself from its list.
    for (const ConnectionList& list : {state_.served, state_.refused}) {
      for (ServerConnection* connection : list) {
        connection->stop();
      }
    }
  }

  ServerState state_;
  tcp::acceptor acceptor_;
  asio::steady_timer pause_;
  tcp::endpoint endpoint_;
};

Server::Server(std::unique_ptr<Listener> listener) : listener_(std::move(listener)) {}
Server::Server(Server&& other) noexcept = default;
Server::~Server() = default;

Result<Server> Server::listen(std::string_view address, const ServerLimits& limits, ListenScope scope) {
  return parse_address(address, scope).and_then([&](const tcp::endpoint& endpoint) -> Result<Server> {
    try {
      return Server{
          std::make_unique<Listener>(endpoint, within_open_files(limits, raise_open_file_limit(limits)))};
    } catch (const boost::system::system_error& error) {
      return fail(errc::listen_failed,
                  fmt::format("cannot listen on '{}': {}", address, error.code().message()));
    }
  });
}

std::string Server::url() const { return listener_->url(); }

const ServerLimits& Server::limits() const { return listener_->limits(); }

void Server::run(Router router, const std::stop_token& stop) { listener_->run(std::move(router), stop); }

}  // namespace tidepool::http
