#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace tidepool::http {

struct Request {
  std::string method;
  /// The path and the query, as sent.
  std::string target;
  /// Headers; empty when absent.
  std::string host;
  std::string origin;
  std::string body;
};

struct Response {
  unsigned status = 200;
  std::string content_type;
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
};

/// Where the server runs a request's work. Each lane has threads of its own, so that files which are slow to
/// probe cannot hold up a cancel, and nothing holds up a health check.
enum class Lane {
  /// On the I/O thread: it must not block.
  immediate,
  /// It may wait for the store, or for the lock of a shared budget.
  store,
  /// It may wait for a worker process.
  worker,
};

struct Work {
  Lane lane = Lane::immediate;
  std::function<Response()> respond;
};

/// Called on the I/O thread.
using Router = std::function<Work(Request)>;

}  // namespace tidepool::http
