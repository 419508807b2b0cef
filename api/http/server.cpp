// The only file that includes Beast, which is slow to compile.
#include "api/http/server.h"

#include <charconv>
#include <list>
#include <optional>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <fmt/core.h>

#include "api/http/access.h"
#include "api/http/framing.h"
#include "api/http/problem.h"
#include "api/http/work_queue.h"
#include "service/jobs/errors.h"

namespace tidepool::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using asio::ip::tcp;
using beast::error_code;
using beast::http::field;
using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr auto linger_time = 2s;
constexpr auto accept_pause = 50ms;
constexpr auto feed_pause = 100ms;
constexpr std::size_t drain_bytes = kib(16).count();

class Connection;
/// Open connections, the oldest first.
using Roster = std::list<Connection*>;

/// What connections share. All of it belongs to the I/O thread.
struct Shared {
  explicit Shared(const ServerLimits& given)
      : limits(given),
        store_lane(given.store_threads),
        cancel_lane(given.cancel_threads),
        worker_lane(given.worker_threads) {}

  WorkQueue& queue_of(Lane lane) {
    if (lane == Lane::store) {
      return store_lane;
    }
    return lane == Lane::cancel ? cancel_lane : worker_lane;
  }

  ServerLimits limits;
  Router router;
  bool stopping = false;
  Roster served;
  Roster refused;
  std::size_t streams = 0;
  asio::io_context io{1};
  WorkQueue store_lane;
  WorkQueue cancel_lane;
  WorkQueue worker_lane;
};

Response respond_to(const Work& work) {
  try {
    return work.respond();
  } catch (const std::exception& error) {
    return problem(errc::internal, error.what());
  }
}

/// The status has gone out, so all that a fault can do is end the stream.
std::optional<std::string> next_of(Feed& feed) {
  try {
    return feed.next();
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

/// Reads a request, has it answered, writes the reply, and starts again. Its pending operations keep it
/// alive.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Shared& shared, Roster& roster, tcp::socket socket)
      : shared_(shared),
        roster_(roster),
        place_(roster.insert(roster.end(), this)),
        socket_(std::move(socket)),
        timer_(shared.io),
        buffer_(4 * shared.limits.headers.count() + drain_bytes) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { close(); }

  void read_header() {
    parser_.emplace();
    parser_->body_limit(shared_.limits.body.count());
    parser_->header_limit(static_cast<std::uint32_t>(shared_.limits.headers.count()));
    buffer_.shrink_to_fit();
    framing_ = {};
    idle_since_ = Clock::now();
    enter(Phase::idle, shared_.limits.timeout);
    beast::http::async_read_header(socket_, buffer_, *parser_, then(&Connection::on_header));
  }

  /// Sends a last reply, with the request unread.
  void turn_away(Response response) {
    framing_.keep_alive = false;
    write(std::move(response));
  }

  /// Since when it has waited for the headers of a request, if it does.
  [[nodiscard]] std::optional<Clock::time_point> idle_since() const {
    return phase_ == Phase::idle ? std::optional{idle_since_} : std::nullopt;
  }

  /// Whether the client has sent something that has yet to be read.
  [[nodiscard]] bool has_input() const {
    error_code ignored;
    return socket_.available(ignored) > 0;
  }

  /// A request that is being answered gets a moment more.
  void stop() {
    if (phase_ == Phase::writing) {
      enter(Phase::writing, linger_time);
    } else if (phase_ != Phase::working && phase_ != Phase::pausing) {
      close();
    }
  }

  /// Gives up its place in the limits at once; the object goes when its operations have ended.
  void close() {
    if (std::exchange(phase_, Phase::closed) == Phase::closed) {
      return;
    }
    roster_.erase(place_);
    shared_.streams -= feed_ ? 1 : 0;
    error_code ignored;
    socket_.close(ignored);
  }

 private:
  /// A stream goes round `working`, `writing` and `pausing`.
  enum class Phase { idle, reading_body, working, writing, pausing, draining, closed };
  using Step = void (Connection::*)(error_code);

  /// One handler type for every step, so that Beast's operations are instantiated once.
  struct Next {
    std::shared_ptr<Connection> self;
    Step step;
    void operator()(error_code error, std::size_t /*bytes*/ = 0) const {
      if (self->phase_ != Phase::closed) {
        (*self.*step)(error);
      }
    }
  };

  Next then(Step step) { return {shared_from_this(), step}; }

  void enter(Phase phase, std::chrono::milliseconds timeout) {
    phase_ = phase;
    timer_.expires_after(timeout);
    timer_.async_wait([weak = weak_from_this()](error_code error) {
      const auto self = weak.lock();
      // The timer may have been set again after this was queued.
      if (self && !error && self->timer_.expiry() <= Clock::now()) {
        self->expire();
      }
    });
  }

  /// A request that is still arriving is cut short, which leaves the way open for a reply that says so.
  void expire() {
    if (phase_ == Phase::pausing) {
      pull();
      return;
    }
    expired_ = true;
    error_code error;
    if ((phase_ != Phase::idle && phase_ != Phase::reading_body) ||
        socket_.shutdown(tcp::socket::shutdown_receive, error)) {
      close();
    }
  }

  void send(std::string bytes, Step step) {
    output_ = std::move(bytes);
    enter(Phase::writing, shared_.stopping ? linger_time : shared_.limits.timeout);
    asio::async_write(socket_, asio::buffer(output_), then(step));
  }

  /// Runs `task` on the queue's thread, and then `finish` with its result on the I/O thread.
  template <class Task, class Value>
  WorkQueue::Ticket delegate(WorkQueue& queue, Task task, void (Connection::*finish)(Value)) {
    phase_ = Phase::working;
    timer_.expires_at(Clock::time_point::max());
    return queue.add([self = shared_from_this(), task = std::move(task), finish,
                      io = asio::make_work_guard(shared_.io)]() mutable {
      // `self` moves on, so that the connection is always destroyed on the I/O thread.
      asio::post(io.get_executor(), [self = std::move(self), finish, value = task()]() mutable {
        if (self->phase_ != Phase::closed) {
          (*self.*finish)(std::move(value));
        }
      });
    });
  }

  // Reading a request.

  void on_header(error_code error) {
    if (error || expired_) {
      refuse(error);
      return;
    }
    const auto& head = parser_->get();
    framing_ = {.old_client = head.version() < 11,
                .head_only = head.method() == beast::http::verb::head,
                .keep_alive = head.keep_alive()};
    // Trailers, which Beast adds to the same fields, are left out.
    request_ = {head.method_string(), head.target()};
    for (const auto& header : head) {
      request_.headers.emplace_back(header.name_string(), header.value());
    }
    if (parser_->is_done()) {
      on_request({});
    } else if (const Work work = shared_.router(request_); work.refuses) {
      turn_away(respond_to(work));
    } else if (!framing_.old_client && beast::iequals(head[field::expect], "100-continue")) {
      send("HTTP/1.1 100 Continue\r\n\r\n", &Connection::read_body);
    } else {
      read_body({});
    }
  }

  void read_body(error_code error) {
    if (!error && !shared_.stopping) {
      enter(Phase::reading_body, shared_.limits.timeout);
      beast::http::async_read(socket_, buffer_, *parser_, then(&Connection::on_request));
    }
  }

  /// Answers a request that could not be read, when there is one and its sender is still there.
  void refuse(error_code error) {
    using Fault = beast::http::error;
    const ServerLimits& limits = shared_.limits;
    const auto over = [](Bytes limit) { return "the limit is " + to_string(limit); };
    if (!parser_->got_some()) {
      return;
    }
    if (expired_) {
      turn_away(problem(errc::request_timeout, "the request did not arrive in time"));
    } else if (error == Fault::body_limit) {
      turn_away(
          problem(errc::body_too_large, "the body is too large: " + over(limits.body) + ", by max_body"));
    } else if (error == Fault::header_limit || error == Fault::buffer_overflow) {
      turn_away(problem(errc::headers_too_large, "the headers are too large: " + over(limits.headers)));
    } else if (error.category() == make_error_code(Fault::bad_method).category()) {
      turn_away(problem(errc::bad_request, "this is not a valid HTTP request: " + error.message()));
    }
  }

  // Having it answered.

  void on_request(error_code error) {
    if (error || expired_) {
      refuse(error);
      return;
    }
    request_.body = std::move(parser_->get().body());
    Work work = shared_.router(std::move(request_));
    if (work.lane == Lane::immediate) {
      write(respond_to(work));
      return;
    }
    queue_ = &shared_.queue_of(work.lane);
    // The store lane's work is quick, and the limit on connections bounds it.
    if (work.lane != Lane::store && queue_->backlog() >= shared_.limits.backlog) {
      write(problem(errc::server_busy,
                    fmt::format("{} requests like this one are waiting already", shared_.limits.backlog)));
      return;
    }
    ticket_ =
        delegate(*queue_, [work = std::move(work)] { return respond_to(work); }, &Connection::on_answer);
    socket_.async_wait(tcp::socket::wait_read, then(&Connection::on_readable));
  }

  /// Drops work that has not begun if its client has gone. One that sent more is taken to be still there.
  void on_readable(error_code error) {
    if (error || phase_ != Phase::working || feed_) {
      return;
    }
    char byte = 0;
    const ssize_t size = ::recv(socket_.native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) {
      socket_.async_wait(tcp::socket::wait_read, then(&Connection::on_readable));
    } else if (size <= 0 && queue_->withdraw(ticket_)) {
      close();
    }
  }

  void on_answer(Response response) {
    error_code ignored;
    socket_.cancel(ignored);
    write(std::move(response));
  }

  // Writing the reply.

  void write(Response response) {
    if (response.feed && !framing_.head_only) {
      if (shared_.streams < shared_.limits.streams) {
        ++shared_.streams;
        feed_ = response.feed;
        drain({});
      } else {
        response = problem(errc::too_many_streams,
                           fmt::format("too many streams are open: the limit is {}", shared_.limits.streams));
      }
    }
    framing_.keep_alive = framing_.keep_alive && !feed_ && !shared_.stopping;
    const auto reason = beast::http::obsolete_reason(beast::http::int_to_status(response.status));
    send(framing_.start(response, reason), feed_ ? &Connection::on_piece_written : &Connection::on_written);
  }

  void on_written(error_code error) {
    std::string{}.swap(output_);
    if (error || shared_.stopping) {
      close();
    } else if (framing_.keep_alive) {
      read_header();
    } else {
      socket_.shutdown(tcp::socket::shutdown_send, error);
      enter(Phase::draining, linger_time);
      if (!feed_) {
        drain(error);
      }
    }
  }

  /// Discards input until the client leaves, which is how a stream learns of that. And closing with a refused
  /// body unread would reset the connection, so that the client might lose the reply.
  void drain(error_code error) {
    if (error) {
      close();
      return;
    }
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(drain_bytes), then(&Connection::drain));
  }

  // Streaming. The feed is asked only when all that it gave has been written, which bounds the memory.

  void on_piece_written(error_code error) {
    std::string{}.swap(output_);
    if (error) {
      close();
    } else {
      pull();
    }
  }

  void pull() {
    if (shared_.stopping) {
      send(framing_.end(), &Connection::on_written);
    } else {
      delegate(shared_.store_lane, [feed = feed_.get()] { return next_of(*feed); }, &Connection::on_piece);
    }
  }

  // NOLINTNEXTLINE(performance-unnecessary-value-param): `delegate` takes its result's type from this.
  void on_piece(std::optional<std::string> text) {
    if (!text) {
      send(framing_.end(), &Connection::on_written);
    } else if (text->empty()) {
      enter(Phase::pausing, feed_pause);
    } else {
      send(framing_.piece(*text), &Connection::on_piece_written);
    }
  }

  Shared& shared_;
  Roster& roster_;
  Roster::iterator place_;
  tcp::socket socket_;
  asio::steady_timer timer_;
  Phase phase_ = Phase::idle;
  Clock::time_point idle_since_;
  bool expired_ = false;

  beast::flat_buffer buffer_;
  std::optional<beast::http::request_parser<beast::http::string_body>> parser_;
  Request request_;
  /// Where the request's work went.
  WorkQueue* queue_ = nullptr;
  WorkQueue::Ticket ticket_ = 0;

  Framing framing_;
  std::string output_;
  /// Once set, it stays: a stream is its connection's last reply.
  std::shared_ptr<Feed> feed_;
};

Result<tcp::endpoint> parse_address(std::string_view address, Reach reach) {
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
  if (reach == Reach::loopback && !ip.is_loopback()) {
    return fail(errc::invalid_setting,
                fmt::format("cannot listen on '{}': an address other than loopback needs a token; {}",
                            address, token_advice));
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

  [[nodiscard]] const ServerLimits& limits() const { return shared_.limits; }

  void run(Router router, const std::stop_token& stop) {
    shared_.router = std::move(router);
    const std::stop_callback on_stop{stop, [this] { asio::post(shared_.io, [this] { wind_down(); }); }};
    accept();
    shared_.io.run();
  }

 private:
  void accept() {
    if (shared_.stopping) {
      return;
    }
    acceptor_.async_accept([this](error_code error, tcp::socket socket) {
      if (error) {
        accept_later();  // Out of descriptors, most likely.
      } else if (!shared_.stopping) {
        socket.set_option(tcp::no_delay{true}, error);
        admit(std::move(socket));
        accept();
      }
    });
  }

  void admit(tcp::socket socket) {
    if (shared_.served.size() < shared_.limits.connections || close_idlest()) {
      std::make_shared<Connection>(shared_, shared_.served, std::move(socket))->read_header();
      return;
    }
    if (shared_.refused.size() >= refused_connections) {
      shared_.refused.front()->close();
    }
    std::make_shared<Connection>(shared_, shared_.refused, std::move(socket))
        ->turn_away(problem(errc::too_many_connections,
                            fmt::format("too many connections are open: max_connections allows {}",
                                        shared_.limits.connections)));
  }

  /// Says whether a connection had been idle for long enough.
  bool close_idlest() {
    Connection* idlest = nullptr;
    Clock::time_point earliest = Clock::now() - shared_.limits.idle_grace;
    for (Connection* connection : shared_.served) {
      const auto since = connection->idle_since();
      if (since && *since <= earliest && !connection->has_input()) {
        idlest = connection;
        earliest = *since;
      }
    }
    if (idlest != nullptr) {
      idlest->close();
    }
    return idlest != nullptr;
  }

  void accept_later() {
    pause_.expires_after(accept_pause);
    pause_.async_wait([this](error_code /*error*/) { accept(); });
  }

  void wind_down() {
    shared_.stopping = true;
    error_code ignored;
    acceptor_.close(ignored);
    // Copies, since a connection that closes leaves its roster.
    for (const Roster& roster : {shared_.served, shared_.refused}) {
      for (Connection* connection : roster) {
        connection->stop();
      }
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

Result<Server> Server::listen(std::string_view address, const ServerLimits& limits, Reach reach) {
  return parse_address(address, reach).and_then([&](const tcp::endpoint& endpoint) -> Result<Server> {
    try {
      return Server{
          std::make_unique<Listener>(endpoint, within_open_files(limits, claim_open_files(limits)))};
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
