// The only file that includes Beast, which is slow to compile.
#include "api/http/connection.h"

#include <limits>

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <fmt/format.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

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
constexpr auto stream_poll_interval = 100ms;
/// How long to wait for the headers of a client that is over the connection limit before refusing it anyway.
constexpr auto refusal_wait = 500ms;
constexpr std::size_t drain_bytes = kib(16).count();

/// The client's IP address, or empty if it has already disconnected.
std::string address_of(const tcp::socket& socket) {
  error_code error;
  const tcp::endpoint peer = socket.remote_endpoint(error);
  return error ? "" : peer.address().to_string();
}

/// The body that has arrived and is not yet taken. Beast's own `string_body` would reserve a whole upload.
struct ArrivedBody : beast::http::string_body {
  struct reader : beast::http::string_body::reader {
    using beast::http::string_body::reader::reader;
    static void init(const boost::optional<std::uint64_t>& /*length*/, error_code& error) { error = {}; }
  };
};

/// The bytes that the socket has taken, and the client has not.
int unsent_bytes(tcp::socket& socket) {
  int count = 0;
  ::ioctl(socket.native_handle(), SIOCOUTQ, &count);
  return count;
}

template <class Respond>
auto or_internal_error(const Respond& respond) -> decltype(respond()) {
  try {
    return respond();
  } catch (const std::exception& error) {
    return problem(errc::internal, error.what());
  }
}

Response respond_to(const Work& work) { return or_internal_error(work.respond); }

std::string next_piece(ResponseBodySource& source) {
  try {
    return source.read();
  } catch (const std::exception&) {
    return {};
  }
}

/// The status line has already been sent, so an exception can only end the stream.
std::optional<std::string> next_chunk(ResponseStream& stream) {
  try {
    return stream.next();
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

/// Reads a request, runs its handler, writes the reply, and starts again. Its pending operations keep it
/// alive.
class BeastConnection final : public ServerConnection, public std::enable_shared_from_this<BeastConnection> {
 public:
  BeastConnection(ServerState& state, ConnectionList& list, tcp::socket socket)
      : state_(state),
        list_(list),
        position_(list.insert(list.end(), this)),
        socket_(std::move(socket)),
        client_(address_of(socket_)),
        user_(peer_user(socket_.native_handle())),
        timer_(state.io),
        buffer_(4 * state.limits.headers.count() + drain_bytes) {}
  BeastConnection(const BeastConnection&) = delete;
  BeastConnection& operator=(const BeastConnection&) = delete;
  ~BeastConnection() { close(); }

  void read_header() {
    parser_.emplace();
    // The limit on the body depends on the route.
    parser_->body_limit(std::numeric_limits<std::uint64_t>::max());
    parser_->header_limit(static_cast<std::uint32_t>(state_.limits.headers.count()));
    buffer_.shrink_to_fit();
    framing_ = {};
    from_event_source_ = false;
    executor_ = Executor::immediate;
    idle_since_ = Clock::now();
    enter(ConnectionPhase::idle, refusal_ ? refusal_wait : state_.limits.timeout);
    beast::http::async_read_header(socket_, buffer_, *parser_, then(&BeastConnection::on_header));
  }

  /// Answers the first request with `response`. The headers are still read, because an EventSource needs the
  /// refusal as an event stream.
  void refuse_with(Response response) {
    refusal_ = std::move(response);
    read_header();
  }

  [[nodiscard]] std::optional<Clock::time_point> idle_since() const override {
    return phase_ == ConnectionPhase::idle || unsent_list_size() > 0 ? std::optional{idle_since_}
                                                                     : std::nullopt;
  }

  [[nodiscard]] bool has_new_request() const override {
    error_code ignored;
    return phase_ == ConnectionPhase::idle && socket_.available(ignored) > 0;
  }

  [[nodiscard]] std::size_t unsent_list_size() const override {
    return phase_ == ConnectionPhase::writing && executor_ == Executor::list ? output_.size() : 0;
  }

  void stop() override {
    if (phase_ == ConnectionPhase::writing) {
      enter(ConnectionPhase::writing, linger_time);
    } else if (phase_ != ConnectionPhase::working && phase_ != ConnectionPhase::pausing) {
      close();
    }
  }

  void close() override {
    if (std::exchange(phase_, ConnectionPhase::closed) == ConnectionPhase::closed) {
      return;
    }
    list_.erase(position_);
    state_.streams -= stream_ ? 1 : 0;
    end_transfer();
    error_code ignored;
    socket_.close(ignored);
  }

 private:
  /// A streamed reply cycles through `working`, `writing` and `pausing`. A download alternates between
  /// `working` and `writing`, and an upload between `reading_body` and `working`.
  enum class ConnectionPhase { idle, reading_body, working, writing, pausing, draining, closed };
  using Step = void (BeastConnection::*)(error_code);

  /// All steps share this handler type, so that Beast's templates are instantiated only once.
  struct StepHandler {
    std::shared_ptr<BeastConnection> self;
    Step step;
    void operator()(error_code error, std::size_t /*bytes*/ = 0) const {
      if (self->phase_ != ConnectionPhase::closed) {
        (*self.*step)(error);
      }
    }
  };

  StepHandler then(Step step) { return {shared_from_this(), step}; }

  void enter(ConnectionPhase phase, std::chrono::milliseconds timeout) {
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

  /// Handles a timeout. If a request is still arriving, only the receiving side is shut down, so that a 408
  /// can still be sent.
  void expire() {
    if (phase_ == ConnectionPhase::pausing) {
      poll_stream();
      return;
    }
    // The kernel asks for more only when much of its buffer is free, which takes a slow client long.
    if (phase_ == ConnectionPhase::writing && source_ && !state_.stopping &&
        unsent_bytes(socket_) != unsent_) {
      unsent_ = unsent_bytes(socket_);
      enter(ConnectionPhase::writing, state_.limits.timeout);
      return;
    }
    expired_ = true;
    error_code error;
    if ((phase_ != ConnectionPhase::idle && phase_ != ConnectionPhase::reading_body) ||
        socket_.shutdown(tcp::socket::shutdown_receive, error)) {
      close();
    }
  }

  void send(std::string bytes, Step step) {
    output_ = std::move(bytes);
    enter(ConnectionPhase::writing, state_.stopping ? linger_time : state_.limits.timeout);
    // Asio calls this before each write, which it makes once the client has taken the bytes before.
    const auto note_progress = [this](error_code error, std::size_t written) {
      idle_since_ = Clock::now();
      return asio::transfer_all()(error, written);
    };
    asio::async_write(socket_, asio::buffer(output_), note_progress, then(step));
    unsent_ = source_ ? unsent_bytes(socket_) : 0;
  }

  /// Runs `task` on the queue's thread, and then `finish` with its result on the I/O thread.
  template <class Task, class Value>
  WorkQueue::TaskId delegate(WorkQueue& queue, Task task, void (BeastConnection::*finish)(Value)) {
    phase_ = ConnectionPhase::working;
    timer_.expires_at(Clock::time_point::max());
    return queue.add([self = shared_from_this(), task = std::move(task), finish,
                      io = asio::make_work_guard(state_.io)]() mutable {
      // `self` is moved into the handler, so that the connection is always destroyed on the I/O thread.
      asio::post(io.get_executor(), [self = std::move(self), finish, value = task()]() mutable {
        if (self->phase_ != ConnectionPhase::closed) {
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
    framing_ = {.http_1_0 = head.version() < 11,
                .head_only = head.method() == beast::http::verb::head,
                .keep_alive = head.keep_alive()};
    // The headers are copied now because Beast later adds any trailers to the same fields.
    request_ = {.method = head.method_string(), .target = head.target(), .client = client_, .user = user_};
    for (const auto& header : head) {
      request_.headers.emplace_back(header.name_string(), header.value());
    }
    from_event_source_ = is_from_event_source(request_);
    const std::uint64_t length = parser_->content_length().value_or(0);
    if (refusal_) {
      reply_and_close(*refusal_);
    } else if (parser_->is_done()) {
      on_request({});
    } else if (Work work = state_.router(request_); work.refuses) {
      reply_and_close(respond_to(work));
    } else if (work.streams_body) {
      run(std::move(work));
    } else if (length > state_.limits.body.count()) {
      refuse(beast::http::error::body_limit);
    } else {
      parser_->body_limit(state_.limits.body.count());
      parser_->get().body().reserve(length);
      ask_for_body(&BeastConnection::read_body);
    }
  }

  void ask_for_body(Step read) {
    if (!framing_.http_1_0 && beast::iequals(parser_->get()[field::expect], "100-continue")) {
      send("HTTP/1.1 100 Continue\r\n\r\n", read);
    } else {
      (this->*read)({});
    }
  }

  void read_body(error_code error) {
    if (!error && !state_.stopping) {
      enter(ConnectionPhase::reading_body, state_.limits.timeout);
      beast::http::async_read(socket_, buffer_, *parser_, then(&BeastConnection::on_request));
    }
  }

  /// Replies to a request that could not be read, if any of it arrived and the client is still connected.
  void refuse(error_code error) {
    using Fault = beast::http::error;
    const ServerLimits& limits = state_.limits;
    const auto over = [](Bytes limit) { return "the limit is " + to_string(limit); };
    if (refusal_) {
      reply_and_close(*refusal_);
      return;
    }
    if (!parser_->got_some()) {
      return;
    }
    if (expired_) {
      reply_and_close(problem(errc::request_timeout, "the request did not arrive in time"));
    } else if (error == Fault::body_limit) {
      reply_and_close(
          problem(errc::body_too_large, "the body is too large: " + over(limits.body) + ", by max_body"));
    } else if (error == Fault::header_limit || error == Fault::buffer_overflow) {
      reply_and_close(problem(errc::headers_too_large, "the headers are too large: " + over(limits.headers)));
    } else if (error.category() == make_error_code(Fault::bad_method).category()) {
      reply_and_close(problem(errc::bad_request, "this is not a valid HTTP request: " + error.message()));
    }
  }

  // Running its handler.

  void on_request(error_code error) {
    if (error || expired_) {
      refuse(error);
      return;
    }
    request_.body = std::move(parser_->get().body());
    run(state_.router(std::move(request_)));
  }

  void run(Work work) {
    if (work.executor == Executor::immediate) {
      write(respond_to(work));
      return;
    }
    executor_ = work.executor;
    WorkQueue& queue = state_.queue_of(executor_);
    // Reads of the store and of files are quick, so the connection limit is enough to bound their queues.
    if (work.executor != Executor::store && work.executor != Executor::file &&
        queue.backlog() >= state_.limits.backlog) {
      write(problem(errc::server_busy,
                    fmt::format("{} requests like this one are waiting already", state_.limits.backlog)));
      return;
    }
    const bool awaits_body = work.streams_body;
    task_id_ =
        delegate(queue, [work = std::move(work)] { return respond_to(work); }, &BeastConnection::on_answer);
    if (!awaits_body) {
      socket_.async_wait(tcp::socket::wait_read, then(&BeastConnection::on_readable));
    }
  }

  /// Drops queued work if its client has disconnected. A client that sent more data is assumed to be still
  /// there.
  void on_readable(error_code error) {
    if (error || phase_ != ConnectionPhase::working || stream_ || source_) {
      return;
    }
    char byte = 0;
    const ssize_t size = ::recv(socket_.native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) {
      socket_.async_wait(tcp::socket::wait_read, then(&BeastConnection::on_readable));
    } else if (size <= 0 && state_.queue_of(executor_).withdraw(task_id_)) {
      close();
    }
  }

  void on_answer(Response response) {
    error_code ignored;
    socket_.cancel(ignored);
    if (executor_ == Executor::list && !state_.make_room_for_list(response.body.size())) {
      response = problem(errc::server_busy, "too many lists are being sent already");
    }
    if (response.sink) {
      start_upload(std::move(response.sink));
    } else {
      write(std::move(response));
    }
  }

  // Receiving a file. More is read only after the last piece has been written, which bounds the memory.

  void start_upload(std::shared_ptr<RequestBodySink> sink) {
    sink_ = std::move(sink);
    if (++state_.uploads > state_.limits.uploads) {
      write(too_many("received", state_.limits.uploads));
    } else if (parser_->is_done()) {
      on_piece_stored(std::nullopt);
    } else {
      parser_->eager(true);
      // Beast reads as much as the buffer has room for.
      buffer_.reserve(buffer_.max_size());
      ask_for_body(&BeastConnection::read_upload);
    }
  }

  void read_upload(error_code error) {
    if (state_.stopping) {
      write(problem(jobs::shutting_down()));
    } else if (!error) {
      enter(ConnectionPhase::reading_body, state_.limits.timeout);
      beast::http::async_read_some(socket_, buffer_, *parser_, then(&BeastConnection::on_upload_read));
    }
  }

  void on_upload_read(error_code error) {
    std::string& piece = parser_->get().body();
    if (error || expired_) {
      refuse(error);
    } else if (piece.size() < transfer_piece_bytes && !parser_->is_done()) {
      read_upload({});
    } else {
      // The parser is left alone until the task has ended, and the task keeps the connection alive.
      delegate(
          state_.file_queue,
          [sink = sink_, &piece] { return or_internal_error([&] { return sink->write(piece); }); },
          &BeastConnection::on_piece_stored);
    }
  }

  void on_piece_stored(std::optional<Response> refusal) {
    parser_->get().body().clear();
    if (refusal) {
      write(std::move(*refusal));
    } else if (!parser_->is_done()) {
      read_upload({});
    } else {
      delegate(
          state_.file_change_queue,
          [sink = sink_] { return or_internal_error([&] { return sink->finish(); }); },
          &BeastConnection::write);
    }
  }

  static Response too_many(std::string_view moved, std::size_t limit) {
    return problem(errc::too_many_transfers,
                   fmt::format("too many files are being {}: the limit is {}", moved, limit));
  }

  /// Closing a file can block, above all when that frees its space, so another thread does it.
  void end_transfer() {
    if (sink_ || source_) {
      --(sink_ ? state_.uploads : state_.downloads);
      state_.file_queue.add([sink = std::move(sink_), source = std::move(source_)] {});
    }
  }

  // Sending a file. The next piece is read only after the last has been sent.

  void on_piece_sent(error_code error) {
    std::string{}.swap(output_);
    if (error || left_to_send_ == 0 || state_.stopping) {
      end_transfer();
      on_written(error);
    } else {
      delegate(
          state_.file_queue, [source = source_] { return next_piece(*source); },
          &BeastConnection::on_piece_read);
    }
  }

  void on_piece_read(std::string piece) {
    if (piece.empty()) {
      close();
      return;
    }
    left_to_send_ -= piece.size();
    send(std::move(piece), &BeastConnection::on_piece_sent);
  }

  // Writing the reply.

  /// Sends a reply and closes the connection, without reading the request's body.
  void reply_and_close(Response response) {
    framing_.keep_alive = false;
    write(std::move(response));
  }

  void write(Response response) {
    end_transfer();
    if (response.source) {
      source_ = response.source;
      left_to_send_ = framing_.head_only ? 0 : source_->size();
      if (++state_.downloads > state_.limits.downloads && left_to_send_ > 0) {
        response = too_many("sent", state_.limits.downloads);
        end_transfer();
      }
    }
    if (response.stream && !framing_.head_only) {
      if (state_.streams < state_.limits.streams) {
        ++state_.streams;
        stream_ = response.stream;
        drain({});
      } else {
        response = problem(errc::too_many_streams,
                           fmt::format("too many streams are open: the limit is {}", state_.limits.streams));
      }
    }
    if (from_event_source_) {
      response = for_event_source(std::move(response));
    }
    framing_.keep_alive = framing_.keep_alive && parser_->is_done() && !stream_ && !state_.stopping;
    const auto reason = beast::http::obsolete_reason(beast::http::int_to_status(response.status));
    send(framing_.start(response, reason), stream_   ? &BeastConnection::on_chunk_written
                                           : source_ ? &BeastConnection::on_piece_sent
                                                     : &BeastConnection::on_written);
  }

  void on_written(error_code error) {
    std::string{}.swap(output_);
    if (error || state_.stopping) {
      close();
    } else if (framing_.keep_alive) {
      read_header();
    } else {
      socket_.shutdown(tcp::socket::shutdown_send, error);
      // Many clients send a whole file before they read anything, so they get longer while they keep sending.
      const bool sends_file = parser_->get().method() == beast::http::verb::put;
      drain_until_ = Clock::now() + (sends_file ? state_.limits.timeout : 0ms);
      enter(ConnectionPhase::draining, linger_time);
      if (!stream_) {
        drain(error);
      }
    }
  }

  /// Discards input until the client disconnects. This is how a stream notices the disconnect. It is also
  /// needed after a refusal: closing with unread input would reset the connection, and the client might lose
  /// the reply.
  void drain(error_code error) {
    if (error) {
      close();
      return;
    }
    if (phase_ == ConnectionPhase::draining && Clock::now() < drain_until_) {
      enter(ConnectionPhase::draining, linger_time);
    }
    buffer_.clear();
    socket_.async_read_some(buffer_.prepare(drain_bytes), then(&BeastConnection::drain));
  }

  // Streaming. The next chunk is requested only after the last has been written, which bounds the memory.

  void on_chunk_written(error_code error) {
    std::string{}.swap(output_);
    if (error) {
      close();
    } else {
      poll_stream();
    }
  }

  void poll_stream() {
    if (state_.stopping) {
      send(framing_.end(), &BeastConnection::on_written);
    } else {
      delegate(
          state_.store_queue, [stream = stream_.get()] { return next_chunk(*stream); },
          &BeastConnection::on_chunk);
    }
  }

  // NOLINTNEXTLINE(performance-unnecessary-value-param): `delegate` takes its result's type from this.
  void on_chunk(std::optional<std::string> text) {
    if (!text) {
      send(framing_.end(), &BeastConnection::on_written);
    } else if (text->empty()) {
      enter(ConnectionPhase::pausing, stream_poll_interval);
    } else {
      send(framing_.chunk(*text), &BeastConnection::on_chunk_written);
    }
  }

  ServerState& state_;
  ConnectionList& list_;
  ConnectionList::iterator position_;
  tcp::socket socket_;
  const std::string client_;
  const std::optional<uid_t> user_;
  asio::steady_timer timer_;
  ConnectionPhase phase_ = ConnectionPhase::idle;
  Clock::time_point idle_since_;
  bool expired_ = false;

  beast::flat_buffer buffer_;
  std::optional<beast::http::request_parser<ArrivedBody>> parser_;
  ServerRequest request_;
  bool from_event_source_ = false;
  /// The reply for a connection that is over the limit.
  std::optional<Response> refusal_;
  /// Where the current request's work was queued.
  Executor executor_ = Executor::immediate;
  WorkQueue::TaskId task_id_ = 0;

  Framing framing_;
  std::string output_;
  /// Never reset, because a stream is the last reply on its connection.
  std::shared_ptr<ResponseStream> stream_;
  Clock::time_point drain_until_;

  /// At most one of these is set, and it counts in `state_`.
  std::shared_ptr<RequestBodySink> sink_;
  std::shared_ptr<ResponseBodySource> source_;
  std::uint64_t left_to_send_ = 0;
  /// `unsent_bytes` when a download's timeout began.
  int unsent_ = 0;
};

}  // namespace

WorkQueue& ServerState::queue_of(Executor executor) {
  switch (executor) {
    case Executor::list:
      return list_queue;
    case Executor::cancel:
      return cancel_queue;
    case Executor::worker:
      return worker_queue;
    case Executor::file:
      return file_queue;
    case Executor::file_change:
      return file_change_queue;
    default:
      return store_queue;
  }
}

bool ServerState::close_idlest(bool only_lists) {
  ServerConnection* idlest = nullptr;
  Clock::time_point earliest = Clock::now() - limits.idle_grace;
  for (ServerConnection* connection : served) {
    const auto since = connection->idle_since();
    if (since && *since <= earliest &&
        (only_lists ? connection->unsent_list_size() > 0 : !connection->has_new_request())) {
      idlest = connection;
      earliest = *since;
    }
  }
  if (idlest != nullptr) {
    idlest->close();
  }
  return idlest != nullptr;
}

bool ServerState::make_room_for_list(std::size_t size) {
  do {
    std::size_t total = size;
    for (const ServerConnection* connection : served) {
      total += connection->unsent_list_size();
    }
    if (total <= limits.unsent_lists.count()) {
      return true;
    }
  } while (close_idlest(true));
  return false;
}

void serve_client(ServerState& state, tcp::socket socket) {
  std::make_shared<BeastConnection>(state, state.served, std::move(socket))->read_header();
}

void refuse_client(ServerState& state, tcp::socket socket, Response response) {
  std::make_shared<BeastConnection>(state, state.refused, std::move(socket))
      ->refuse_with(std::move(response));
}

}  // namespace tidepool::http
