#pragma once

#include <memory>
#include <stop_token>

#include "service/worker/channel.h"
#include "service/worker/child.h"
#include "service/worker/output_lines.h"

namespace tidepool::jobs {

/// The service's side of one worker's life. None of its calls waits on the worker for long, whatever state
/// that is in. Use it on one thread.
class Session {
 public:
  /// Without `on_line`, the worker prints to this process's standard error.
  [[nodiscard]] static Result<std::unique_ptr<Session>> start(const Command& command,
                                                              std::chrono::milliseconds grace,
                                                              std::stop_token stop,
                                                              OutputLines::OnLine on_line);

  void post(const wire::json::value& message) { channel_.post(message); }
  /// The worker's next message, if one comes within a moment.
  [[nodiscard]] std::optional<wire::json::object> listen();

  /// Tells the worker to stop, as a request on the stop token does. It has the grace for that.
  void dismiss();
  [[nodiscard]] bool dismissed() const { return deadline_.has_value(); }
  /// The worker has hung up, or its grace has run out.
  [[nodiscard]] bool over() const { return channel_.closed() || out_of_grace(); }

  /// Lets the worker exit within the grace, and then kills it. The result is that of `Child::finish`.
  [[nodiscard]] Result<std::string> finish();
  /// The same with no grace.
  [[nodiscard]] Result<std::string> kill();

 private:
  using Clock = std::chrono::steady_clock;

  Session(UniqueFd socket, UniqueFd output, Child child, std::chrono::milliseconds grace,
          std::stop_token stop, OutputLines::OnLine on_line);

  [[nodiscard]] bool out_of_grace() const { return deadline_ && Clock::now() >= *deadline_; }
  void pass_on_output();

  Channel channel_;
  UniqueFd output_;
  OutputLines lines_;
  Child child_;
  std::chrono::milliseconds grace_;
  std::stop_token stop_;
  std::optional<Clock::time_point> deadline_;
};

}  // namespace tidepool::jobs
