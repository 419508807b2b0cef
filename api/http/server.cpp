// The only file that includes Beast, which is slow to compile.
#include "api/http/server.h"

#include <charconv>
#include <optional>
#include <set>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <fmt/core.h>

#include "api/http/problem.h"
#include "service/jobs/errors.h"

namespace tidepool::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;
using beast::error_code;
using beast::http::field;
using namespace std::chrono_literals;

constexpr auto linger_time = 2s;
constexpr auto accept_pause = 50ms;
constexpr std::size_t drain_bytes = kib(16).count();

class Connection;

/// What connections share. All of it belongs to the I/O thread.
struct Shared {
  explicit Shared(const ServerLimits& given)
      : limits(given), store_lane(given.store_threads), worker_lane(given.worker_threads) {}

  ServerLimits limits;
  Router router;
  bool stopping = false;
  std::set<Connection*> connections;
  asio::io_context io{1};
  asio::thread_pool store_lane;
  asio::thread_pool worker_lane;
};

Response respond_to(const Work& work) {
  try {
    return work.respond();
  } catch (const std::exception& error) {
    return problem(errc::internal, error.what());
  }
}

/// Reads a request, has it answered, writes the reply, and starts again. Its pending operation keeps it
/// alive.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Shared& shared, tcp::socket socket)
      : shared_(shared),
        socket_(std::move(socket)),
        timer_(shared.io),
        buffer_(4 * shared.limits.headers.count() + drain_bytes) {
    shared_.connections.insert(this);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { shared_.connections.erase(this); }

  void read_header() {
    parser_.emplace();
    parser_->body_limit(shared_.limits.body.count());
    parser_->header_limit(static_cast<std::uint32_t>(shared_.limits.headers.count()));
    phase_ = Phase::reading;
    expire_after(shared_.limits.timeout);
    beast::http::async_read_header(socket_, buffer_, *parser_, then(&Connection::on_header));
  }

  /// A request that is being answered gets a moment more.
  void stop() {
    if (phase_ == Phase::writing) {
      expire_after(linger_time);
    } else if (phase_ != Phase::working) {
      close();
    }
  }

 private:
  enum class Phase { reading, working, writing, draining };
  using Step = void (Connection::*)(error_code);

  /// One handler type for every step, so that Beast's operations are instantiated once.
  struct Next {
    std::shared_ptr<Connection> self;
    Step step;
    void operator()(error_code error, std::size_t /*bytes*/) const { (*self.*step)(error); }
  };

  Next then(Step step) { return {shared_from_this(), step}; }

  void expire_after(std::chrono::milliseconds timeout) {
    expired_ = false;
    timer_.expires_after(timeout);
    timer_.async_wait([weak = weak_from_this()](error_code error) {
      const auto self = weak.lock();
      // The timer may have been set again after this was queued.
      if (self && !error && self->timer_.expiry() <= std::chrono::steady_clock::now()) {
        self->expire();
      }
    });
  }

  /// A request that is still arriving is cut short, which leaves the way open for a reply that says so.
  void expire() {
    expired_ = true;
    error_code error;
    if (phase_ != Phase::reading || socket_.shutdown(tcp::socket::shutdown_receive, error)) {
      close();
    }
  }

  void close() {
    error_code ignored;
    socket_.close(ignored);
  }

  void on_header(error_code error) {
    if (error) {
      refuse(error);
    } else if (!parser_->is_done() && beast::iequals(parser_->get()[field::expect], "100-continue")) {
      reply_ = {beast::http::status::continue_, parser_->get().version()};
      beast::http::async_write(socket_, reply_, then(&Connection::read_body));
    } else {
      read_body({});
    }
  }

  void read_body(error_code error) {
    if (!error) {
      beast::http::async_read(socket_, buffer_, *parser_, then(&Connection::on_request));
    }
  }

  void on_request(error_code error) {
    if (error || expired_) {
      refuse(error);
      return;
    }
    auto& request = parser_->get();
    Work work = shared_.router({request.method_string(), request.target(), request[field::host],
                                request[field::origin], std::move(request.body())});
    if (work.lane == Lane::immediate) {
      write(respond_to(work), request.keep_alive());
      return;
    }
    phase_ = Phase::working;
    timer_.expires_at(std::chrono::steady_clock::time_point::max());
    asio::post(work.lane == Lane::store ? shared_.store_lane : shared_.worker_lane,
               [self = shared_from_this(), work = std::move(work),
                io = asio::make_work_guard(shared_.io)]() mutable {
                 // `self` moves on, so that the connection is always destroyed on the I/O thread.
                 asio::post(io.get_executor(),
                            [self = std::move(self), response = respond_to(work)]() mutable {
                              self->write(std::move(response), self->parser_->get().keep_alive());
                            });
               });
  }

  /// Answers a request that could not be read, when there is one and its sender is still there.
  void refuse(error_code error) {
    using Fault = beast::http::error;
    const ServerLimits& limits = shared_.limits;
    const auto over = [](Bytes limit) { return "the limit is " + to_string(limit); };
    if (!parser_->got_some() || shared_.stopping) {
      return;
    }
    if (expired_) {
      write(problem(errc::request_timeout, "the request did not arrive in time"), false);
    } else if (error == Fault::body_limit) {
      write(problem(errc::body_too_large, "the body is too large: " + over(limits.body)), false);
    } else if (error == Fault::header_limit || error == Fault::buffer_overflow) {
      write(problem(errc::headers_too_large, "the headers are too large: " + over(limits.headers)), false);
    } else if (error.category() == make_error_code(Fault::bad_method).category()) {
      write(problem(errc::bad_request, "this is not a valid HTTP request: " + error.message()), false);
    }
  }

  void write(Response response, bool keep_alive) {
    const bool head = parser_->is_header_done() && parser_->get().method() == beast::http::verb::head;
    reply_ = {};
    reply_.result(response.status);
    reply_.set(field::content_type, response.content_type);
    reply_.set("X-Content-Type-Options", "nosniff");
    for (const auto& [name, value] : response.headers) {
      reply_.set(name, value);
    }
    reply_.content_length(response.body.size());
    if (!head) {
      reply_.body() = std::move(response.body);
    }
    // An HTTP/1.0 client keeps a connection only when the reply, in its version, says so.
    reply_.version(parser_->is_header_done() ? parser_->get().version() : 11);
    reply_.keep_alive(keep_alive && !shared_.stopping);
    phase_ = Phase::writing;
    expire_after(shared_.stopping ? linger_time : shared_.limits.timeout);
    beast::http::async_write(socket_, reply_, then(&Connection::on_written));
  }

  void on_written(error_code error) {
    if (error || shared_.stopping) {
      return;
    }
    if (reply_.keep_alive()) {
      read_header();
      return;
    }
    phase_ = Phase::draining;
    socket_.shutdown(tcp::socket::shutdown_send, error);
    expire_after(linger_time);
    drain(error);
  }

  /// Closing with a refused body unread would reset the connection, and the client might lose the reply.
  void drain(error_code error) {
    if (!error) {
      buffer_.clear();
      socket_.async_read_some(buffer_.prepare(drain_bytes), then(&Connection::drain));
    }
  }

  Shared& shared_;
  tcp::socket socket_;
  asio::steady_timer timer_;
  beast::flat_buffer buffer_;
  std::optional<beast::http::request_parser<beast::http::string_body>> parser_;
  beast::http::response<beast::http::string_body> reply_;
  Phase phase_ = Phase::reading;
  bool expired_ = false;
};

Result<tcp::endpoint> parse_address(std::string_view address) {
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
  if (error || !ip.is_loopback()) {
    return fail(errc::invalid_setting,
                fmt::format("cannot listen on '{}': the API has no authentication, so the host must be a "
                            "loopback address: 127.0.0.1, [::1] or localhost",
                            address));
  }
  return tcp::endpoint{ip, port};
}

}  // namespace

class Server::Listener {
 public:
  Listener(const tcp::endpoint& endpoint, const ServerLimits& limits)
      : shared_(limits),
        acceptor_(shared_.io, endpoint),
        pause_(shared_.io),
        endpoint_(acceptor_.local_endpoint()) {}

  [[nodiscard]] std::string url() const {
    const std::string host = endpoint_.address().to_string();
    return fmt::format("http://{}:{}", endpoint_.address().is_v6() ? '[' + host + ']' : host,
                       endpoint_.port());
  }

  void run(Router router, const std::stop_token& stop) {
    shared_.router = std::move(router);
    const std::stop_callback on_stop{stop, [this] { asio::post(shared_.io, [this] { wind_down(); }); }};
    accept();
    shared_.io.run();
    shared_.store_lane.join();
    shared_.worker_lane.join();
  }

 private:
  void accept() {
    if (shared_.stopping) {
      return;
    }
    if (shared_.connections.size() >= shared_.limits.connections) {
      accept_later();
      return;
    }
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (error) {
        accept_later();  // Out of descriptors, most likely.
      } else if (!shared_.stopping) {
        socket.set_option(tcp::no_delay{true}, error);
        std::make_shared<Connection>(shared_, std::move(socket))->read_header();
        accept();
      }
    });
  }

  void accept_later() {
    pause_.expires_after(accept_pause);
    pause_.async_wait([this](error_code /*error*/) { accept(); });
  }

  void wind_down() {
    shared_.stopping = true;
    error_code ignored;
    acceptor_.close(ignored);
    for (Connection* connection : shared_.connections) {
      connection->stop();
    }
  }

  Shared shared_;
  tcp::acceptor acceptor_;
  asio::steady_timer pause_;
  tcp::endpoint endpoint_;
};

Server::Server(std::unique_ptr<Listener> listener) : listener_(std::move(listener)) {}
Server::Server(Server&& other) noexcept = default;
Server::~Server() = default;

Result<Server> Server::listen(std::string_view address, const ServerLimits& limits) {
  return parse_address(address).and_then([&](const tcp::endpoint& endpoint) -> Result<Server> {
    try {
      return Server{std::make_unique<Listener>(endpoint, limits)};
    } catch (const boost::system::system_error& error) {
      return fail(errc::internal, fmt::format("cannot listen on '{}': {}", address, error.code().message()));
    }
  });
}

std::string Server::url() const { return listener_->url(); }

void Server::run(Router router, const std::stop_token& stop) { listener_->run(std::move(router), stop); }

}  // namespace tidepool::http
