#include "service/node/scheduler.h"

#include <algorithm>
#include <system_error>

#include <fmt/format.h>

#include "service/queue/forms.h"

namespace tidepool::jobs {
namespace {

using namespace std::chrono_literals;

/// Signals may be lost, and nothing announces that a lease has expired.
constexpr auto upkeep_interval = 1000ms;
/// Other processes release memory without telling the scheduler.
constexpr auto memory_poll_interval = 100ms;
constexpr auto settle_timeout = 5s;
/// How long a planned task may wait for its floor. It is long enough for the budget to recall its loans.
constexpr auto start_timeout = 3s;
/// Few enough that no other write waits long.
constexpr std::size_t pruned_at_once = 500;

}  // namespace

Scheduler::Scheduler(const NodeContext& context)
    : context_(context),
      options_(context.options),
      clock_(*options_.clock),
      shared_(context.queue.is_shared()),
      started_at_(clock_.wall_time()),
      window_(context.queue, clock_) {}

Result<> Scheduler::start() {
  if (!shared_) {
    if (Result<> readable = find_stale_plans(); !readable) {
      return readable;
    }
    // Interrupted jobs get their old places back before any other job can start.
    while (take_over()) {
      if (const std::future<void>& recovery = held_.back().thread; recovery.valid()) {
        recovery.wait();
      }
      collect();
    }
  }
  thread_ = std::jthread{std::bind_front(&Scheduler::run_passes, this)};
  settle();
  return {};
}

void Scheduler::wake() {
  queue_changed_ = true;
  const std::scoped_lock lock{mutex_};
  ++passes_requested_;
  changed_.notify_all();
}

void Scheduler::settle() {
  queue_changed_ = true;
  wait_for_pass();
}

void Scheduler::memory_released() {
  if (waits_for_memory_) {
    wait_for_pass();
  }
}

void Scheduler::wait_for_pass() {
  std::unique_lock lock{mutex_};
  const std::uint64_t wanted = ++passes_requested_;
  changed_.notify_all();
  clock_.wait_until(changed_, lock, clock_.now() + settle_timeout, {},
                    [&] { return passes_done_ >= wanted; });
}

void Scheduler::review_plans() {
  plans_need_review_ = true;
  wake();
}

bool Scheduler::cancel(const std::string& job_id) {
  const std::scoped_lock lock{mutex_};
  bool found = false;
  for (HeldTask& held : held_) {
    if (held.lease.task.job_id == job_id) {
      found = held.cancelled = true;
      held.stop.request_stop();
    }
  }
  return found;
}

void Scheduler::store_cancel_later(const Record& cancelled) {
  std::unique_lock lock{mutex_};
  unstored_cancels_[cancelled.id] = cancelled;
  lock.unlock();
  cancel(cancelled.id);  // The store may have recovered meanwhile, and the task may have been claimed.
}

void Scheduler::drain(std::chrono::milliseconds timeout) {
  if (!thread_.joinable()) {
    return;
  }
  const NodeClock::Instant deadline = clock_.now() + timeout;
  context_.health.report(NodeHealth::draining, fail(shutting_down()));
  wake();
  std::unique_lock lock{mutex_};
  // A pass that began before the drain may be claiming a task, so a later pass must end too.
  const auto is_idle = [&, wanted = passes_requested_] {
    return passes_done_ >= wanted &&
           std::ranges::all_of(held_, [](const HeldTask& held) { return held.unstored.load(); });
  };
  clock_.wait_until(changed_, lock, deadline, {}, is_idle);
  lock.unlock();
  close();
  lock.lock();
  changed_.wait(lock, is_idle);
}

void Scheduler::close() {
  context_.health.report(NodeHealth::draining, fail(shutting_down()));
  context_.planner.close();
  wake();
}

void Scheduler::set_engines(std::vector<Engine> engines) {
  std::unique_lock lock{mutex_};
  membership_.engines = std::move(engines);
  lock.unlock();
  wake();
}

void Scheduler::apply(const HeartbeatReply& reply, NodeClock::Instant valid_until) {
  for (const std::string& job_id : reply.cancelled) {
    cancel(job_id);
  }
  std::unique_lock lock{mutex_};
  for (HeldTask& held : held_) {
    if (std::ranges::count(reply.lost, held.lease) > 0) {
      held.stop.request_stop();
    }
  }
  const bool was_drained = std::exchange(membership_.drained, reply.drain);
  const bool was_cut_off = std::exchange(membership_.valid_until, valid_until) < clock_.now();
  lock.unlock();
  if (was_drained != reply.drain) {
    options_.on_notice(was_drained ? NodeNotice{"node_resumed", "taking jobs again"}
                                   : NodeNotice{"node_draining", "taking no more jobs"});
  }
  if (was_cut_off || was_drained != reply.drain) {
    wake();
  }
}

std::vector<LeaseRenewal> Scheduler::renewals() const {
  const std::scoped_lock lock{mutex_};
  std::vector<LeaseRenewal> renewals;
  for (const HeldTask& held : held_) {
    LeaseRenewal& renewal = renewals.emplace_back(LeaseRenewal{held.lease});
    if (const std::optional<Record> record = held.live_record()) {
      wire::json::object progress = to_json(record->status);
      progress["waits_for"] = wire::to_json(record->status.waits_for);
      renewal.progress = wire::print(progress);
    }
  }
  return renewals;
}

cluster::NodeReport Scheduler::report() const {
  const Capacity now = capacity(context_.budget.snapshot());
  cluster::NodeReport report{.role = options_.role, .version = TIDEPOOL_VERSION};
  report.limits = {now.limits.host, options_.probe_cost.has_gpus() ? now.limits.device : Bytes{}};
  report.room.host = now.limits.host - now.held[Domain::host()];
  for (const Domain& gpu : options_.probe_cost.gpus) {
    const Bytes margin = now.held[gpu] > Bytes{} ? now.margin(gpu) : Bytes{};
    report.room.device = std::max(report.room.device, now.limits.device - now.held[gpu] - margin);
  }
  report.assessment_key = fmt::format("{} {} {} {}", options_.name, started_at_.time_since_epoch().count(),
                                      report.limits.host.count(), report.limits.device.count());
  report.max_jobs = static_cast<std::uint32_t>(now.slots);
  report.problem = context_.health.obstacle().value_or(Error{}).message;

  const std::scoped_lock lock{mutex_};
  report.engines = membership_.engines.value_or(report.engines);
  report.has_drained = membership_.drained && held_.empty();
  for (const HeldTask& held : held_) {
    if (held.live_record()) {
      report.jobs.push_back(held.lease.task.job_id);
    }
  }
  return report;
}

std::vector<Record> Scheduler::live_records() const {
  const std::scoped_lock lock{mutex_};
  std::vector<Record> records;
  for (const HeldTask& held : held_) {
    if (std::optional<Record> record = held.live_record()) {
      records.push_back(std::move(*record));
    }
  }
  for (const auto& [id, record] : unstored_cancels_) {
    records.push_back(record);
  }
  return records;
}

std::optional<Record> Scheduler::live_record(const std::string& job_id) const {
  const std::scoped_lock lock{mutex_};
  if (const auto cancelled = unstored_cancels_.find(job_id); cancelled != unstored_cancels_.end()) {
    return cancelled->second;
  }
  const auto held =
      std::ranges::find(held_, job_id, [](const HeldTask& one) { return one.lease.task.job_id; });
  return held == held_.end() ? std::nullopt : held->live_record();
}

WaitCause Scheduler::wait_cause(const AdmissionCandidate& task) const {
  std::unique_lock lock{mutex_};
  const std::shared_ptr<const PassResult> result = last_pass_;
  lock.unlock();
  if (task.floor.empty()) {
    WaitCause cause;
    cause.refusal = "the job is planned once there is memory to read its input's header";
    cause.decision.wait = Waiting::Reason::memory;
    cause.decision.shortfall.domain = Domain::host().name();
    return cause;
  }
  const auto found = result->causes.find(task.job_id);
  return found != result->causes.end() ? found->second : WaitCause{result->admission.judge(task)};
}

void Scheduler::run_passes(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  while (!stop.stop_requested()) {
    const std::uint64_t requested = passes_requested_;
    lock.unlock();
    pass();
    const bool polls = waits_for_memory_ || lost_races_ > 0 || planning_resumes_ > clock_.now();
    lock.lock();
    passes_done_ = requested;
    changed_.notify_all();
    clock_.wait_until(changed_, lock, polls ? clock_.now() + memory_poll_interval : upkeep_due_, stop,
                      [&] { return passes_requested_ != requested; });
  }
  lock.unlock();
  retry_writes();
}

void Scheduler::pass() {
  if (queue_changed_.exchange(false)) {
    window_.invalidate(false);
  }
  collect();
  if (clock_.now() >= upkeep_due_) {
    upkeep();
  }
  while (take_over()) {
    collect();
  }
  for (lost_races_ = 0; dispatch();) {
    collect();
  }
  refit_next();
  collect();
}

void Scheduler::upkeep() {
  upkeep_due_ = clock_.now() + upkeep_interval;
  may_find_expired_leases_ |= shared_;
  window_.invalidate(false);
  retry_writes();
  // The root is checked only while it is gone, because a mount that hangs would block this thread.
  if (context_.health.error(NodeHealth::media_root)) {
    (void)context_.health.check_root();
  }
  if (options_.retention && options_.role != cluster::NodeRole::worker) {
    // If the store cannot be written, the writes that matter will report it.
    (void)context_.queue.prune(clock_.wall_time() - *options_.retention, pruned_at_once);
  }
  const std::vector<const Task*> free = window_.tasks();
  std::erase_if(free_passes_used_,
                [&](const auto& entry) { return std::ranges::count(free, entry.first, &Task::id) == 0; });
}

void Scheduler::retry_writes() {
  std::unique_lock lock{mutex_};
  const std::map<std::string, Record> cancels = unstored_cancels_;
  lock.unlock();
  if (!context_.health.error(NodeHealth::store) && cancels.empty()) {
    return;
  }
  for (HeldTask& held : held_) {
    held.unstored = false;
  }
  collect();
  const bool all_stored =
      std::ranges::none_of(held_, [](const HeldTask& held) { return held.unstored.load(); });
  for (const auto& [id, record] : cancels) {
    if (!context_.queue.cancel(id)) {
      return;
    }
    const std::scoped_lock erasing{mutex_};
    unstored_cancels_.erase(id);
  }
  if (all_stored && context_.queue.try_writing()) {
    context_.health.report(NodeHealth::store, {});
  }
}

bool Scheduler::take_over() {
  // A node that is cut off might take over its own tasks, and one without its media root could not clean up.
  if (!may_find_expired_leases_ || !is_healthy() || is_in(TaskPhase::recovering)) {
    return false;
  }
  Result<std::optional<ClaimedTask>> found =
      context_.health.watch(context_.queue.take_over(options_.name, options_.lease));
  if (!found || !*found) {
    may_find_expired_leases_ = !found;
    return false;
  }
  if (holds((*found)->task.id())) {
    // The earlier lease is now void, so its run stops at the next heartbeat. The new one is left to expire.
    return true;
  }
  HeldTask& held = hold(std::move(**found));
  if (held.record.state == State::running &&
      !launch(held, TaskPhase::recovering, [this, &held] { recover_task(context_, held); })) {
    recover_task(context_, held);
  }
  return true;
}

void Scheduler::collect() {
  const bool may_start = is_healthy() && !membership().drained;
  const bool draining = context_.health.error(NodeHealth::draining).has_value();
  for (auto next = held_.begin(); next != held_.end();) {
    const auto held = next++;
    if (context_.planner.is_closing() || (draining && held->phase == TaskPhase::planning)) {
      held->stop.request_stop();
    }
    if (held->busy) {
      continue;
    }
    if (held->thread.valid()) {
      held->thread.get();
      held->phase = held->phase == TaskPhase::planning && held->plan && held->admitted ? TaskPhase::ready
                                                                                       : TaskPhase::ended;
      held->start_deadline = clock_.now() + start_timeout;
    }
    if (held->phase == TaskPhase::ready &&
        (!may_start || held->stop.stop_requested() || clock_.now() > held->start_deadline)) {
      held->phase = TaskPhase::ended;
      held->wants_pause = !held->stop.stop_requested();
    }
    if (held->phase == TaskPhase::ended && !held->unstored && release(*held)) {
      std::list<HeldTask> released;
      const std::scoped_lock lock{mutex_};
      released.splice(released.end(), held_, held);
    }
  }
}

bool Scheduler::release(HeldTask& held) {
  Record& record = held.record;
  held.reservation.reset();
  if (held.cancelled && record.state == State::queued) {
    record.cancel();
    held.changed = true;
  }
  const State intended = record.state;
  const Result<> released = context_.health.watch(context_.queue.release(held.task, record));
  const bool lost = !released && released.error().is(errc::lease_lost);
  if (!released && !lost && !shared_) {
    held.update_live_record();  // No other node can take the job over, so this is certain to be its next
                                // state.
  }
  if (lost) {
    options_.on_notice({"job_lost", "this node no longer holds the job, and has let go of it", record.id});
  } else if (std::exchange(held.changed, false) || record.state != intended) {
    options_.on_change(record);
  }
  if (!released && !lost) {
    held.unstored = true;
    return false;
  }
  if (const auto own = held.task.assessments.find(held.assessment_key);
      released && own != held.task.assessments.end() && !own->second.refusal.empty()) {
    options_.on_notice({"job_refused", "it is left to other nodes: " + own->second.refusal, record.id});
  }
  if (held.wants_pause) {
    planning_resumes_ = clock_.now() + options_.fault_pause;
  }
  if (held.planned_for != context_.budget.limits()) {
    note_if_stale(held.lease.task, record, held.failed_plans);
  }
  window_.invalidate(true);
  return true;
}

HeldTask& Scheduler::hold(ClaimedTask claimed) {
  const std::scoped_lock lock{mutex_};
  HeldTask& held = held_.emplace_back(std::move(claimed));
  if (unstored_cancels_.contains(held.record.id)) {
    held.cancelled = true;
    held.stop.request_stop();
  }
  return held;
}

bool Scheduler::launch(HeldTask& held, TaskPhase phase, std::function<void()> work) {
  held.busy = true;
  try {
    held.thread = std::async(std::launch::async, [this, &held, work = std::move(work)] {
      work();
      held.busy = false;
      wake();
    });
    held.phase = phase;
    short_of_threads_ = false;
  } catch (const std::system_error& error) {
    held.busy = false;
    held.phase = TaskPhase::ended;
    held.wants_pause = true;
    if (!std::exchange(short_of_threads_, true)) {
      options_.on_fault(
          fail(errc::internal, std::string{"jobs wait, since no thread can be started: "} + error.what())
              .value());
    }
  }
  return !short_of_threads_;
}

bool Scheduler::holds(const TaskId& id) const {
  return std::ranges::any_of(held_, [&](const HeldTask& held) { return held.lease.task == id; });
}

bool Scheduler::is_in(TaskPhase phase) const {
  return std::ranges::count(held_, phase, &HeldTask::phase) > 0;
}

bool Scheduler::is_healthy() const {
  return !context_.health.obstacle() && (!shared_ || clock_.now() < membership().valid_until);
}

Scheduler::Membership Scheduler::membership() const {
  const std::scoped_lock lock{mutex_};
  return membership_;
}

}  // namespace tidepool::jobs
