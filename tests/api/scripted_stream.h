#pragma once

#include <deque>
#include <mutex>

#include "api/http/message.h"

namespace tidepool::test {

/// A stream that sends the text that the test gives it, and nothing otherwise.
class ScriptedStream final : public http::ResponseStream {
 public:
  void give(std::optional<std::string> text) {
    const std::scoped_lock lock{mutex_};
    script_.push_back(std::move(text));
  }

  std::optional<std::string> next() override {
    const std::scoped_lock lock{mutex_};
    if (script_.empty()) {
      return "";
    }
    std::optional<std::string> text = std::move(script_.front());
    script_.pop_front();
    return text;
  }

 private:
  std::mutex mutex_;
  std::deque<std::optional<std::string>> script_;
};

/// A router that answers every request with "hello" and then `stream_source`, which it does not keep alive.
inline http::Router streaming(const std::shared_ptr<http::ResponseStream>& stream_source) {
  return [weak = std::weak_ptr{stream_source}](const http::ServerRequest& /*request*/) {
    return http::Work{http::Executor::store,
                      [weak] { return http::Response{200, "text/event-stream", "hello", {}, weak.lock()}; }};
  };
}

}  // namespace tidepool::test
