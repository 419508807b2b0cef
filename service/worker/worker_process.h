#pragma once

#include <memory>
#include <stop_token>

#include "service/worker/channel.h"
#include "service/worker/child.h"
#include "service/worker/output_lines.h"

namespace tidepool::jobs {

/// The service's handle on one worker process. No call waits long for the worker, whatever state it is in.
/// Use it on one thread.
class WorkerProcess {
 public:
  /// Without `on_line`, the worker prints to this process's standard error.
  [[nodiscard]] static Result<std::unique_ptr<WorkerProcess>> start(const ChildCommand& command,
                                                                    std::chrono::milliseconds grace,
                                                                    std::stop_token stop,
                                                                    OutputLines::OnLine on_line);

  void post(const wire::json::value& message) { channel_.post(message); }
  /// The worker's next message, if one comes within a moment.
  [[nodiscard]] std::optional<wire::json::object> receive();

  /// Tells the worker to stop, as a request on the stop token does. The worker has the grace period to do so.
  void request_stop();
  [[nodiscard]] bool stop_requested() const { return deadline_.has_value(); }
  /// Whether the worker has closed the channel, or its grace period has run out.
  [[nodiscard]] bool over() const { return channel_.closed() || out_of_grace(); }

  /// Lets the worker exit within the grace period, and then kills it. The result is that of
  /// `ChildProcess::finish`.
  [[nodiscard]] Result<std::string> finish();
  /// Kills the worker at once.
  [[nodiscard]] Result<std::string> kill();

 private:
  using Clock = std::chrono::steady_clock;

  WorkerProcess(UniqueFd socket, UniqueFd output, ChildProcess child, std::chrono::milliseconds grace,
                std::stop_token stop, OutputLines::OnLine on_line);

  [[nodiscard]] bool out_of_grace() const { return deadline_ && Clock::now() >= *deadline_; }
  void pass_on_output();

  Channel channel_;
  UniqueFd output_;
  OutputLines lines_;
  ChildProcess child_;
  std::chrono::milliseconds grace_;
  std::stop_token stop_;
  std::optional<Clock::time_point> deadline_;
};

}  // namespace tidepool::jobs
