#pragma once

#include <thread>

#include "api/http/server.h"
#include "tests/support/service/http_client.h"
#include "tests/support/service/scratch.h"

namespace tidepool::test {

/// A server on a free loopback port, on a thread of its own.
class RunningServer {
 public:
  explicit RunningServer(const http::Router& router, const http::ServerLimits& limits = {})
      : server_(must(http::Server::listen("127.0.0.1:0", limits))),
        thread_([this, router](const std::stop_token& stop) { server_.run(router, stop); }) {}

  [[nodiscard]] std::string url() const { return server_.url(); }
  [[nodiscard]] HttpClient connect() const { return HttpClient{url()}; }
  void request_stop() { thread_.request_stop(); }

 private:
  http::Server server_;
  std::jthread thread_;
};

}  // namespace tidepool::test
