#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sys/types.h>

namespace tidepool::http {

using Headers = std::vector<std::pair<std::string, std::string>>;

struct ServerRequest {
  std::string method;
  /// The path and the query, as sent.
  std::string target;
  Headers headers;
  std::string body;
  /// The client's IP address. Behind a proxy it is the proxy's.
  std::string client;
  /// The local user who opened the connection, if the kernel can tell.
  std::optional<uid_t> user;

  /// Looks up a header, ignoring the name's case. The values of a repeated header are joined with ", ".
  [[nodiscard]] std::optional<std::string> header(std::string_view name) const;
};

/// The source of an open-ended reply, such as server-sent events.
class ResponseStream {
 public:
  /// The destructor may run on the I/O thread, so it must not block.
  virtual ~ResponseStream() = default;

  /// Returns the text to send now, which may be empty, or `nullopt` to end the stream. It is called on the
  /// store executor, one call at a time: immediately after text has been sent, and about 100 ms after an
  /// empty result.
  [[nodiscard]] virtual std::optional<std::string> next() = 0;
};

/// The body of a reply that is too large to hold, such as a file. It is used, and destroyed, on the file
/// executor.
class ResponseBodySource {
 public:
  virtual ~ResponseBodySource() = default;

  [[nodiscard]] virtual std::uint64_t size() const = 0;
  /// Returns the next bytes, at most `transfer_piece_bytes` of them. An empty result before the end breaks
  /// the connection, so that the client cannot take what it has for the whole.
  [[nodiscard]] virtual std::string read() = 0;
};

struct Response;

/// Takes a request's body as it arrives, one call at a time. It is destroyed on the file executor, without
/// `finish` if the body is cut off.
class RequestBodySink {
 public:
  virtual ~RequestBodySink() = default;

  /// Returns a reply only to refuse the rest of the body. It is called on the file executor.
  [[nodiscard]] virtual std::optional<Response> write(std::string_view bytes) = 0;
  /// It is called on the executor for file changes, once the whole body has been written.
  [[nodiscard]] virtual Response finish() = 0;
};

/// How much of a file is read or written at a time.
inline constexpr std::size_t transfer_piece_bytes = std::size_t{128} * 1024;

struct Response {
  unsigned status = 200;
  /// Empty to send no `Content-Type`.
  std::string content_type;
  std::string body;
  /// Control characters in the values are percent-encoded when they are sent.
  Headers headers;
  /// If set, its text follows `body` until it ends, the client disconnects or the server stops.
  std::shared_ptr<ResponseStream> stream;
  /// If set, it is the body, in place of `body`.
  std::shared_ptr<ResponseBodySource> source;
  /// Work that `streams_body` sets this, and nothing else, to accept the body. The sink then makes the reply.
  std::shared_ptr<RequestBodySink> sink;
};

/// The threads that run a request's work. Each executor has its own, so that slow probes cannot delay a
/// cancel, cancels and lists cannot delay a read, and nothing delays a health check.
enum class Executor {
  /// The I/O thread itself, for work that never blocks.
  immediate,
  /// For reads that may wait for the store, or for the lock of a shared budget.
  store,
  /// For lists of jobs, which take far longer to build than other reads and are large. Their unsent replies
  /// count towards `ServerLimits::unsent_lists`.
  list,
  /// For changes that may wait for the scheduler, or for a job to stop.
  cancel,
  /// For work that may wait for a worker process.
  worker,
  /// For reading and writing the media root, whose disk may be slow.
  file,
  /// For creating, replacing and deleting files, which may wait for the store, and for the disk to flush.
  file_change,
};

struct Work {
  Executor executor = Executor::immediate;
  /// Not called if the client disconnects while the work is still queued.
  std::function<Response()> respond;
  /// The request is refused whatever its body is, so the body need not be read. The executor is `immediate`.
  bool refuses = false;
  /// `respond` runs before the body is read, and either refuses the request or returns a `sink`.
  bool streams_body = false;
};

/// Work that refuses a request with `response`.
[[nodiscard]] Work refusal(Response response);

/// Chooses the work for a request, on the I/O thread. A request with a body is routed twice. The first time
/// is before the body is read, and that work is discarded unless it `refuses` or `streams_body`.
using Router = std::function<Work(ServerRequest)>;

}  // namespace tidepool::http
