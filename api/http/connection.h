#pragma once

#include <chrono>
#include <list>
#include <optional>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "api/http/message.h"
#include "api/http/server.h"
#include "api/http/work_queue.h"

namespace tidepool::http {

/// The listener's interface to a client's connection. A connection keeps itself alive until it is closed and
/// its operations have ended. Only the I/O thread may call it.
class ServerConnection {
 public:
  /// Since when the connection has been waiting for its client, either to send the headers of a request or to
  /// read more of a list. Empty if it waits for neither.
  [[nodiscard]] virtual std::optional<std::chrono::steady_clock::time_point> idle_since() const = 0;
  /// Whether a request has begun to arrive that the connection has not yet noticed.
  [[nodiscard]] virtual bool has_new_request() const = 0;
  /// The size of the list that is being sent, or 0.
  [[nodiscard]] virtual std::size_t unsent_list_size() const = 0;
  /// Closes the connection, but first gives a request that is being answered a moment to finish.
  virtual void stop() = 0;
  /// Closes the connection now. It no longer counts towards any limit.
  virtual void close() = 0;

 protected:
  ~ServerConnection() = default;
};

/// Open connections, oldest first. A connection removes itself when it closes.
using ConnectionList = std::list<ServerConnection*>;

/// The state that a server's connections share. Only the I/O thread may use it.
struct ServerState {
  explicit ServerState(const ServerLimits& given)
      : limits(given),
        store_queue(given.store_threads),
        list_queue(given.list_threads),
        cancel_queue(given.cancel_threads),
        worker_queue(given.worker_threads),
        file_queue(given.file_threads),
        file_change_queue(given.file_change_threads) {}

  [[nodiscard]] WorkQueue& queue_of(Executor executor);
  /// Closes the connection that has been idle longest, if that is for `idle_grace` or more, and returns
  /// whether there was one. With `only_lists`, it considers only connections that are sending a list.
  bool close_idlest(bool only_lists = false);
  /// Returns whether a list of this size may be sent now, after closing idle connections if need be.
  [[nodiscard]] bool make_room_for_list(std::size_t size);

  ServerLimits limits;
  Router router;
  bool stopping = false;
  ConnectionList served;
  ConnectionList refused;
  std::size_t streams = 0;
  std::size_t uploads = 0;
  std::size_t downloads = 0;
  boost::asio::io_context io{1};
  WorkQueue store_queue;
  WorkQueue list_queue;
  WorkQueue cancel_queue;
  WorkQueue worker_queue;
  WorkQueue file_queue;
  WorkQueue file_change_queue;
};

/// Adds the client to `state.served`, and answers its requests.
void serve_client(ServerState& state, boost::asio::ip::tcp::socket socket);

/// Adds the client to `state.refused`, waits briefly for its headers, sends `response`, and closes.
void refuse_client(ServerState& state, boost::asio::ip::tcp::socket socket, Response response);

}  // namespace tidepool::http
