#pragma once

#include <deque>
#include <mutex>

#include "api/http/message.h"

namespace tidepool::test {

/// Gives what the test hands it, and is silent otherwise.
class ScriptedFeed final : public http::Feed {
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

/// Answers every request with "hello" and then `feed`, which it does not keep alive.
inline http::Router streaming(const std::shared_ptr<http::Feed>& feed) {
  return [weak = std::weak_ptr{feed}](const http::Request& /*request*/) {
    return http::Work{http::Lane::store,
                      [weak] { return http::Response{200, "text/event-stream", "hello", {}, weak.lock()}; }};
  };
}

}  // namespace tidepool::test
