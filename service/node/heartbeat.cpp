#include "service/node/heartbeat.h"

namespace tidepool::jobs {

Heartbeat::Heartbeat(const NodeContext& context, Scheduler& scheduler, std::function<void()> touch_files)
    : context_(context),
      scheduler_(scheduler),
      file_watchdog_(std::bind_front(&Heartbeat::watch_files, this, std::move(touch_files))) {}

Heartbeat::~Heartbeat() {
  if (thread_.joinable()) {
    thread_.request_stop();
    thread_.join();
    // If this fails, the node is listed as lost.
    (void)context_.queue.leave(context_.options.name, context_.options.instance);
  }
}

Result<> Heartbeat::join() {
  return beat(true).map([&] { thread_ = std::jthread{std::bind_front(&Heartbeat::beat_until, this)}; });
}

void Heartbeat::hurry() {
  const std::scoped_lock lock{mutex_};
  hurried_ = true;
  changed_.notify_all();
}

Result<> Heartbeat::beat(bool joining) {
  const NodeOptions& options = context_.options;
  cluster::NodeReport report = scheduler_.report();
  const bool hangs = options.clock->now() > files_due_.load();
  if (hangs && report.problem.empty()) {
    report.problem = "the media root does not answer";
  }
  // Measuring from before the call means that a process which was paused during it does not trust its leases.
  const NodeClock::Instant valid_until =
      hangs ? NodeClock::Instant{} : options.clock->now() + options.lease / 2;
  return context_.queue
      .heartbeat({options.name, options.instance, print_report(report),
                  hangs ? std::vector<LeaseRenewal>{} : scheduler_.renewals(), options.lease, joining})
      .map([&](const HeartbeatReply& reply) { scheduler_.apply(reply, valid_until); });
}

void Heartbeat::beat_until(const std::stop_token& stop) {
  const NodeOptions& options = context_.options;
  // Progress travels with the heartbeat, so there is one each second however long the lease is.
  const auto interval = std::min<std::chrono::milliseconds>(std::chrono::seconds{1}, options.lease / 4);
  while (true) {
    std::unique_lock lock{mutex_};
    options.clock->wait_until(changed_, lock, options.clock->now() + interval, stop,
                              [&] { return hurried_; });
    hurried_ = false;
    lock.unlock();
    if (stop.stop_requested()) {
      return;
    }
    Result<> outcome = beat(false);
    if (!outcome) {
      outcome.error().retryable = true;
    }
    if (context_.health.report(NodeHealth::heartbeat, outcome) && outcome) {
      options.on_notice({"node_reconnected", "the store answers again"});
      scheduler_.wake();
      hurry();  // The report that was just sent still named the failure.
    }
  }
}

void Heartbeat::watch_files(const std::function<void()>& touch_files, const std::stop_token& stop) {
  const NodeOptions& options = context_.options;
  for (; !stop.stop_requested(); options.clock->sleep(options.lease / 4, stop)) {
    files_due_ = options.clock->now() + options.lease;
    touch_files();
    files_due_ = NodeClock::Instant::max();
  }
}

}  // namespace tidepool::jobs
