// The only file that includes Beast, which is slow to compile.
#include "api/http/connection.h"

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <fmt/format.h>

#include "api/http/event_source.h"
#include "api/http/framing.h"
#include "api/http/peer_user.h"
#include "api/http/problem.h"
#include "service/queue/errors.h"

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
constexpr auto feed_pause = 100ms;
/// How long a client that is over the limit on connections has to send its headers before it is refused
/// anyway.
constexpr auto refusal_wait = 500ms;
constexpr std::size_t drain_bytes = kib(16).count();

/// Empty if the client has gone already.
std::string address_of(const tcp::socket& socket) {
  error_code error;
  const tcp::endpoint peer = socket.remote_endpoint(error);
  return error ? "" : peer.address().to_string();
}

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
class HttpConnection final : public Connection, public std::enable_shared_from_this<HttpConnection> {
 public:
  HttpConnection(ServerState& state, Connections& list, tcp::socket socket)
      : state_(state),
        list_(list),
        place_(list.insert(list.end(), this)),
        socket_(std::move(socket)),
        client_(address_of(socket_)),
        user_(peer_user(socket_.native_handle())),
        timer_(state.io),
        buffer_(4 * state.limits.headers.count() + drain_bytes) {}
  HttpConnection(const HttpConnection&) = delete;
  HttpConnection& operator=(const HttpConnection&) = delete;
  ~HttpConnection() { close(); }

  void read_header() {
    parser_.emplace();
    parser_->body_limit(state_.limits.body.count());
    parser_->header_limit(static_cast<std::uint32_t>(state_.limits.headers.count()));
    buffer_.shrink_to_fit();
    framing_ = {};
    from_event_source_ = false;
    idle_since_ = Clock::now();
    enter(Phase::idle, refusal_ ? refusal_wait : state_.limits.timeout);
    beast::http::async_read_header(socket_, buffer_, *parser_, then(&HttpConnection::on_header));
  }

  /// Answers the first request with `response`, whatever it asks for. Its headers say which form that needs.
  void refuse_with(Response response) {
    refusal_ = std::move(response);
    read_header();
  }

  [[nodiscard]] std::optional<Clock::time_point> idle_since() const override {
    return phase_ == Phase::idle ? std::optional{idle_since_} : std::nullopt;
  }

  [[nodiscard]] bool has_input() const override {
    error_code ignored;
    return socket_.available(ignored) > 0;
  }

  void stop() override {
    if (phase_ == Phase::writing) {
      enter(Phase::writing, linger_time);
    } else if (phase_ != Phase::working && phase_ != Phase::pausing) {
      close();
    }
  }

  void close() override {
    if (std::exchange(phase_, Phase::closed) == Phase::closed) {
      return;
    }
    list_.erase(place_);
    state_.streams -= feed_ ? 1 : 0;
    error_code ignored;
    socket_.close(ignored);
  }

 private:
  /// A stream goes round `working`, `writing` and `pausing`.
  enum class Phase { idle, reading_body, working, writing, pausing, draining, closed };
  using Step = void (HttpConnection::*)(error_code);

  /// One handler type for every step, so that Beast's operations are instantiated once.
  struct Next {
    std::shared_ptr<HttpConnection> self;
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
    enter(Phase::writing, state_.stopping ? linger_time : state_.limits.timeout);
    asio::async_write(socket_, asio::buffer(output_), then(step));
  }

  /// Runs `task` on the queue's thread, and then `finish` with its result on the I/O thread.
  template <class Task, class Value>
  WorkQueue::Ticket delegate(WorkQueue& queue, Task task, void (HttpConnection::*finish)(Value)) {
    phase_ = Phase::working;
    timer_.expires_at(Clock::time_point::max());
    return queue.add([self = shared_from_this(), task = std::move(task), finish,
                      io = asio::make_work_guard(state_.io)]() mutable {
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
    request_ = {.method = head.method_string(), .target = head.target(), .client = client_, .user = user_};
    for (const auto& header : head) {
      request_.headers.emplace_back(header.name_string(), header.value());
    }
    from_event_source_ = is_from_event_source(request_);
    if (refusal_) {
      turn_away(*refusal_);
    } else if (parser_->is_done()) {
      on_request({});
    } else if (const Work work = state_.router(request_); work.refuses) {
      turn_away(respond_to(work));
    } else if (!framing_.old_client && beast::iequals(head[field::expect], "100-continue")) {
      send("HTTP/1.1 100 Continue\r\n\r\n", &HttpConnection::read_body);
    } else {
      read_body({});
    }
  }

  void read_body(error_code error) {
    if (!error && !state_.stopping) {
      enter(Phase::reading_body, state_.limits.timeout);
      beast::http::async_read(socket_, buffer_, *parser_, then(&HttpConnection::on_request));
    }
  }

  /// Answers a request that could not be read, when there is one and its sender is still there.
  void refuse(error_code error) {
    using Fault = beast::http::error;
    const ServerLimits& limits = state_.limits;
    const auto over = [](Bytes limit) { return "the limit is " + to_string(limit); };
    if (refusal_) {
      turn_away(*refusal_);
      return;
    }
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
    Work work = state_.router(std::move(request_));
    if (work.lane == Lane::immediate) {
      write(respond_to(work));
      return;
    }
    queue_ = &state_.queue_of(work.lane);
    // The store lane's work is quick, and the limit on connections bounds it.
    if (work.lane != Lane::store && queue_->backlog() >= state_.limits.backlog) {
      write(problem(errc::server_busy,
                    fmt::format("{} requests like this one are waiting already", state_.limits.backlog)));
      return;
    }
    ticket_ =
        delegate(*queue_, [work = std::move(work)] { return respond_to(work); }, &HttpConnection::on_answer);
    socket_.async_wait(tcp::socket::wait_read, then(&HttpConnection::on_readable));
  }

  /// Drops work that has not begun if its client has gone. One that sent more is taken to be still there.
  void on_readable(error_code error) {
    if (error || phase_ != Phase::working || feed_) {
      return;
    }
    char byte = 0;
    const ssize_t size = ::recv(socket_.native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) {
      socket_.async_wait(tcp::socket::wait_read, then(&HttpConnection::on_readable));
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

  /// Sends a last reply, with the request's body unread.
  void turn_away(Response response) {
    framing_.keep_alive = false;
    write(std::move(response));
  }

  void write(Response response) {
    if (response.feed && !framing_.head_only) {
      if (state_.streams < state_.limits.streams) {
        ++state_.streams;
        feed_ = response.feed;
        drain({});
      } else {
        response = problem(errc::too_many_streams,
                           fmt::format("too many streams are open: the limit is {}", state_.limits.streams));
      }
    }
    if (from_event_source_) {
      response = for_event_source(std::move(response));
    }
    framing_.keep_alive = framing_.keep_alive && !feed_ && !state_.stopping;
    const auto reason = beast::http::obsolete_reason(beast::http::int_to_status(response.status));
    send(framing_.start(response, reason),
         feed_ ? &HttpConnection::on_piece_written : &HttpConnection::on_written);
  }

  void on_written(error_code error) {
    std::string{}.swap(output_);
    if (error || state_.stopping) {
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
    socket_.async_read_some(buffer_.prepare(drain_bytes), then(&HttpConnection::drain));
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
    if (state_.stopping) {
      send(framing_.end(), &HttpConnection::on_written);
    } else {
      delegate(state_.store_lane, [feed = feed_.get()] { return next_of(*feed); }, &HttpConnection::on_piece);
    }
  }

  // NOLINTNEXTLINE(performance-unnecessary-value-param): `delegate` takes its result's type from this.
  void on_piece(std::optional<std::string> text) {
    if (!text) {
      send(framing_.end(), &HttpConnection::on_written);
    } else if (text->empty()) {
      enter(Phase::pausing, feed_pause);
    } else {
      send(framing_.piece(*text), &HttpConnection::on_piece_written);
    }
  }

  ServerState& state_;
  Connections& list_;
  Connections::iterator place_;
  tcp::socket socket_;
  const std::string client_;
  const std::optional<uid_t> user_;
  asio::steady_timer timer_;
  Phase phase_ = Phase::idle;
  Clock::time_point idle_since_;
  bool expired_ = false;

  beast::flat_buffer buffer_;
  std::optional<beast::http::request_parser<beast::http::string_body>> parser_;
  Request request_;
  bool from_event_source_ = false;
  /// Set for a connection that is over the limit.
  std::optional<Response> refusal_;
  /// Where the request's work went.
  WorkQueue* queue_ = nullptr;
  WorkQueue::Ticket ticket_ = 0;

  Framing framing_;
  std::string output_;
  /// Once set, it stays: a stream is its connection's last reply.
  std::shared_ptr<Feed> feed_;
};

}  // namespace

void serve_client(ServerState& state, tcp::socket socket) {
  std::make_shared<HttpConnection>(state, state.served, std::move(socket))->read_header();
}

void refuse_client(ServerState& state, tcp::socket socket, Response response) {
  std::make_shared<HttpConnection>(state, state.refused, std::move(socket))->refuse_with(std::move(response));
}

}  // namespace tidepool::http
