#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <tidepool/pool/error.h>

#include "service/net/transfer.h"

namespace tidepool::errc {
/// The receiver could not be reached, or did not answer with 2xx. Only the message leaves the sender.
inline constexpr ErrorKind webhook_not_taken{"webhook_not_taken", true};
/// The receiver answered 410, which asks for no more calls.
inline constexpr ErrorKind webhook_gone{"webhook_gone"};
}  // namespace tidepool::errc

namespace tidepool::webhooks {

/// Makes many POST requests at once, each on a connection of its own. One thread uses it, but any thread may
/// call `interrupt`. Destroying it drops the calls that are under way.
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

  /// No call under way may have the same `name`.
  [[nodiscard]] Result<> begin(const std::string& name, const Post& post);
  /// Waits as `TransferLoop::advance` does, and returns the calls that ended.
  [[nodiscard]] std::vector<Ended> advance(std::chrono::milliseconds wait);
  /// Ends the wait of `advance`, or its next one.
  void interrupt() { loop_.interrupt(); }

 private:
  struct OpenCall {
    OpenCall(net::TransferLoop& loop, Post post);

    net::Url url;
    net::Transfer transfer;
  };

  explicit Caller(net::TransferLoop loop) : loop_(std::move(loop)) {}

  net::TransferLoop loop_;
  std::map<std::string, OpenCall> calls_;
};

}  // namespace tidepool::webhooks
