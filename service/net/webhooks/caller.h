#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <tidepool/pool/error.h>

#include "service/net/multi.h"
#include "service/net/url.h"

namespace tidepool::errc {
/// The receiver could not be reached, or did not answer with 2xx. Only the message leaves the sender.
inline constexpr ErrorKind webhook_not_taken{"webhook_not_taken", true};
/// It answered 410, which asks for no more calls.
inline constexpr ErrorKind webhook_gone{"webhook_gone"};
}  // namespace tidepool::errc

namespace tidepool::webhooks {

/// Makes many POST requests at once with libcurl. One thread uses it, but any may call `interrupt`.
class Caller {
 public:
  struct Post {
    net::Url url;
    /// Whole lines, without their ends.
    std::vector<std::string> headers;
    std::string body;
    std::chrono::milliseconds timeout;
  };

  struct Ended {
    std::string name;
    /// Its message has nothing of the URL, nor any text of the receiver's.
    Result<> outcome;
  };

  [[nodiscard]] static Result<std::unique_ptr<Caller>> create();

  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  /// Drops the calls that are under way.
  ~Caller();

  /// No call under way may have the same `name`.
  [[nodiscard]] Result<> begin(const std::string& name, Post post);
  /// Waits until a call can go on, `patience` is over or `interrupt` is called. Returns the calls that ended.
  [[nodiscard]] std::vector<Ended> advance(std::chrono::milliseconds patience);
  /// Ends the wait of `advance`, or its next one.
  void interrupt();

 private:
  class Call;

  explicit Caller(net::Multi multi);

  net::Multi multi_;
  std::map<std::string, std::unique_ptr<Call>> calls_;
};

}  // namespace tidepool::webhooks
