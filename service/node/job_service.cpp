#include "service/node/job_service.h"

#include <algorithm>

#include <fmt/format.h>

namespace tidepool::jobs {
namespace {

constexpr std::chrono::seconds cancel_timeout{5};
constexpr std::chrono::milliseconds cancel_poll_interval{25};
constexpr std::chrono::seconds roster_age_for_plans{1};
constexpr std::chrono::seconds device_retry_interval{5};

}  // namespace

JobService::JobService(JobQueue& queue, Workers& workers, MediaRoot root, Budget budget, NodeOptions options)
    : queue_(queue),
      root_(std::move(root)),
      budget_(std::move(budget)),
      options_(std::move(options)),
      health_(root_, options_),
      planner_(workers, root_, budget_, options_.probe_cost, health_,
               [this] { scheduler_.memory_released(); }),
      roster_(queue, *options_.clock),
      context_{queue, workers, budget_, options_, health_, planner_, roster_},
      scheduler_(context_),
      view_(context_, scheduler_) {}

Result<std::unique_ptr<JobService>> JobService::start(JobQueue& queue, Workers& workers, MediaRoot root,
                                                      Budget budget, NodeOptions options) {
  std::unique_ptr<JobService> self{
      new JobService{queue, workers, std::move(root), std::move(budget), std::move(options)}};
  return self->scheduler_.start()
      .and_then([&] { return queue.is_shared() ? self->join_cluster() : Result<>{}; })
      .map([&] { return std::move(self); });
}

JobService::~JobService() {
  // The heartbeat must renew the leases until the tasks have stopped.
  scheduler_.drain({});
}

Result<> JobService::join_cluster() {
  const auto on_signal = [this](QueueSignal signal) {
    if (signal == QueueSignal::work) {
      scheduler_.wake();
    } else if (signal == QueueSignal::heartbeat) {
      heartbeat_->hurry();
    } else {
      options_.on_delivery();
    }
  };
  return heartbeat_.emplace(context_, scheduler_, [this] { (void)root_.check(); }).join().map([&] {
    listener_ =
        std::jthread{[this, on_signal](const std::stop_token& stop) { queue_.listen(on_signal, stop); }};
    if (options_.role != cluster::NodeRole::api) {
      engine_probe_ = std::jthread{std::bind_front(&JobService::find_engines, this)};
    }
  });
}

void JobService::find_engines(const std::stop_token& stop) {
  std::vector<Device> gpus;
  const std::uint32_t max_tries = options_.probe_cost.has_gpus() ? options_.max_crashes : 0;
  for (std::uint32_t tries = 0; tries < max_tries && !planner_.is_closing(); ++tries) {
    Result<std::vector<Device>> found = devices();
    if (found) {
      gpus = std::move(*found);
      break;
    }
    if (!planner_.is_closing()) {
      options_.on_fault(found.error());
    }
    options_.clock->sleep(device_retry_interval, stop);
  }
  scheduler_.set_engines(cluster::engines_for(gpus));
  heartbeat_->hurry();
}

Result<Accepted> JobService::submit(const Submission& submission, const std::optional<Idempotency>& key) {
  const Limits limits = budget_.limits();
  Result<Record> stored = check_and_lock(submission.job).and_then([&](const FileUses::MarkLock& files) {
    return admit(submission.job, limits).and_then([&](Status status) {
      return files.confirm().and_then([&] { return enqueue(submission, key, std::move(status), files); });
    });
  });
  if (stored) {
    options_.on_change(*stored);
    if (!stored->status.effective || limits != budget_.limits()) {
      scheduler_.review_plans();
    }
    reschedule();
    // The job is stored, so no later failure may look like a refusal.
    return Accepted{view_.get(stored->id).value_or(*stored)};
  }
  // A request with the same key may have won meanwhile, and may be the reason that this one was refused.
  return (key ? view_.recall(*key) : std::nullopt).and_then([&](std::optional<Record> earlier) {
    return earlier ? Result<Accepted>{Accepted{std::move(*earlier), true}} : fail(stored.error());
  });
}

Result<FileUses::MarkLock> JobService::check_and_lock(const Job& job) {
  // This only saves a probe, since `enqueue` checks the length again.
  if (!queue_.is_shared() && queue_.queued_count().value_or(0) >= options_.max_queued) {
    return fail(queue_full(options_.max_queued));
  }
  return planner_.check(job).and_then([&] { return health_.watch(files_.lock_for(job)); });
}

Result<Status> JobService::admit(const Job& job, const Limits& limits) {
  const bool shared = queue_.is_shared();
  return planner_.admit(job, shared ? Limits{cluster::unlimited, cluster::unlimited} : limits)
      .or_else([&](Error error) -> Result<Status> {
        // `budget_busy` means that running jobs leave no room to read a large header now.
        if (error.is(errc::budget_busy) || (shared && may_suit_another_node(job, error))) {
          return Status{};
        }
        const BudgetSnapshot now = budget_.snapshot();
        return fail(with_limit_setter(with_holders(std::move(error), now), now, budget_.stated_limits()));
      });
}

bool JobService::may_suit_another_node(const Job& job, const Error& error) {
  if (!error.is(errc::unsupported_setting) || job.engine != Engine::automatic) {
    return cluster::needs_other_hardware(error) || error.is(errc::budget_too_small);
  }
  const cluster::NodeReport own{.engines = cluster::engines_for(devices().value_or(std::vector<Device>{}))};
  return std::ranges::any_of(roster_.recent(roster_age_for_plans), [&](const cluster::Peer& peer) {
    return peer.works() && !own.has_all(peer.report.engines);
  });
}

Result<Record> JobService::enqueue(const Submission& submission, const std::optional<Idempotency>& key,
                                   Status status, const FileUses::MarkLock& files) {
  std::vector<std::string> outputs;
  for (const auto& output : root_.outputs_of(submission.job)) {
    outputs.push_back(root_.name_of(output));
  }
  const auto in_order =
      queue_.is_shared() ? std::unique_lock<std::mutex>{} : std::unique_lock{arrival_mutex_};
  Record record = Record::submitted(submission);
  record.status = std::move(status);
  return health_.watch(queue_.enqueue(record, key, outputs, options_.max_queued, files.other_marks()))
      .map([&] { return record; });
}

Result<std::string> JobService::plan(const Job& job) {
  const Limits own = budget_.limits();
  const Limits largest = cluster::largest_limits(roster_.recent(roster_age_for_plans));
  return planner_.plan(job, {largest.host > Bytes{} ? largest.host : own.host,
                             largest.device > Bytes{} ? largest.device : own.device});
}

Result<Record> JobService::cancel(const std::string& id) {
  Result<Record> record = stop_job(id).and_then([&] { return view_.get(id); });
  if (record && (record->state == State::succeeded || record->state == State::failed)) {
    return fail(errc::job_finished, fmt::format("job {} has already {}", id, name_of(record->state)));
  }
  return record;
}

Result<> JobService::stop_job(const std::string& id) {
  const NodeClock::Instant deadline = options_.clock->now() + cancel_timeout;
  Result<Record> job = view_.get(id);
  if (job && !is_final(job->state)) {
    Result<std::optional<Record>> ended = health_.watch(queue_.cancel(id));
    if (!ended && queue_.is_shared()) {
      return fail(ended.error());
    }
    const bool is_held = scheduler_.cancel(id);
    if (!ended && !is_held && job->state == State::queued) {
      job->cancel();
      job->waiting.reset();
      scheduler_.store_cancel_later(*job);
      ended = *job;
    }
    // The end of a run is announced by the node that held it.
    if (ended && *ended) {
      options_.on_change(**ended);
    }
    while ((job = view_.get(id)) && !is_final(job->state) && options_.clock->now() < deadline) {
      std::this_thread::sleep_for(cancel_poll_interval);
    }
  }
  reschedule();
  return job.map([](const Record& /*record*/) {});
}

Result<> JobService::remove(const std::string& id) {
  const std::optional<Record> local = scheduler_.live_record(id);
  const std::optional<Error> fault = health_.error(NodeHealth::store);
  // Clients have seen such a job end, but the end is not stored yet.
  return local && is_final(local->state) && fault ? fail(*fault) : queue_.remove(id);
}

Result<> JobService::change_limits(const LimitChange& change) {
  std::unique_lock lock{limits_mutex_};
  return change(budget_.stated_limits()).map([&](const StatedLimits& limits) {
    budget_.state_limits(limits);
    lock.unlock();
    if (heartbeat_) {
      heartbeat_->hurry();
    }
    reschedule();
  });
}

void JobService::reschedule() { queue_.is_shared() ? scheduler_.wake() : scheduler_.settle(); }

}  // namespace tidepool::jobs
