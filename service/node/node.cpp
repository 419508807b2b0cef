#include "service/node/node.h"

#include <algorithm>

#include "service/common/sleep.h"

namespace tidepool::cluster {
namespace {

using namespace std::chrono_literals;
using jobs::Record;
using jobs::State;

constexpr auto cancel_poll = 50ms;
constexpr auto roster_age = 1s;
constexpr auto survey_retry = 5s;

std::vector<std::string> output_names(const jobs::MediaRoot& root, const Job& job) {
  std::vector<std::string> names;
  for (const std::filesystem::path& path : root.outputs_of(job)) {
    names.push_back(root.name_of(path));
  }
  return names;
}

}  // namespace

Node::Node(SharedStore& store, jobs::MediaRoot root, NodeOptions options)
    : store_(store),
      root_(std::move(root)),
      options_(std::move(options)),
      roster_(store),
      leases_(store, roster_, options_.name, options_.on_notice) {}

Result<std::unique_ptr<Node>> Node::start(SharedStore& store, jobs::Workers& workers, jobs::MediaRoot root,
                                          Budget budget, NodeOptions options) {
  std::unique_ptr<Node> self{new Node{store, std::move(root), std::move(options)}};
  return self->join(workers, std::move(budget)).map([&] { return std::move(self); });
}

Result<> Node::join(jobs::Workers& workers, Budget budget) {
  jobs::SchedulerOptions local = options_.scheduler;
  local.sharing = &leases_;
  if (options_.role == Role::worker) {
    local.retention.reset();
  }
  local.on_change = [this](const Record& record) {
    if (options_.scheduler.on_change) {
      options_.scheduler.on_change(record);
    }
    work_.ring();
  };
  return jobs::Scheduler::start(store_, workers, root_, std::move(budget), std::move(local))
      .and_then([&](std::unique_ptr<jobs::Scheduler> scheduler) {
        scheduler_ = std::move(scheduler);
        presence_.emplace(store_, *scheduler_, leases_,
                          PresenceOptions{.instance = options_.instance,
                                          .lease = options_.lease,
                                          .role = options_.role,
                                          .max_jobs = options_.scheduler.max_jobs,
                                          .probe_cost = options_.scheduler.probe_cost,
                                          .touch_files = [this] { (void)root_.check(); },
                                          .on_fault = options_.scheduler.on_fault,
                                          .on_notice = options_.on_notice,
                                          .on_return = [this] { work_.ring(); }});
        return presence_->join();
      })
      .map([&] {
        view_.emplace(store_, roster_, scheduler_->board(), *presence_, options_.role);
        claimer_.emplace(Claimer::Parts{store_, *scheduler_, workers, roster_, leases_, *presence_,
                                        options_.scheduler, options_.on_notice, work_},
                         options_.lease);
        listening_ = std::jthread{
            [this](const std::stop_token& stop) { store_.listen(std::bind_front(&Node::take, this), stop); }};
        taking_over_ = std::jthread{[this](const std::stop_token& stop) { claimer_->take_over_until(stop); }};
        if (options_.role != Role::api) {
          working_ = std::jthread{[this](const std::stop_token& stop) { work_until(stop); }};
        }
      });
}

Node::~Node() {
  working_.request_stop();
  taking_over_.request_stop();
  if (scheduler_) {
    // While the heartbeat still renews the jobs' leases.
    scheduler_->close();
    scheduler_->drain();
  }
}

void Node::drain() {
  working_.request_stop();
  taking_over_.request_stop();
  scheduler_->drain();
}

void Node::work_until(const std::stop_token& stop) {
  const std::uint32_t most_tries =
      options_.scheduler.probe_cost.has_gpus() ? options_.scheduler.max_crashes : 0;
  for (std::uint32_t tries = 0; tries < most_tries && !stop.stop_requested(); ++tries) {
    const Result<std::vector<Device>> found = devices();
    if (found) {
      presence_->set_engines(engines_for(*found));
      break;
    }
    if (options_.scheduler.on_fault && !stop.stop_requested()) {
      options_.scheduler.on_fault(found.error());
    }
    sleep_unless_stopped(survey_retry, stop);
  }
  claimer_->claim_until(stop);
}

void Node::take(SharedStore::Signal signal) {
  if (signal == SharedStore::Signal::work) {
    work_.ring();
  } else if (signal == SharedStore::Signal::orders) {
    presence_->hurry();
  } else if (options_.on_delivery) {
    options_.on_delivery();
  }
}

bool Node::others_have_more_engines() {
  const NodeReport own{.engines = engines_for(devices().value_or(std::vector<Device>{}))};
  return std::ranges::any_of(roster_.recent(roster_age), [&](const Peer& peer) {
    return peer.works() && !own.has_all(peer.report.engines);
  });
}

Result<jobs::Status> Node::admit(const Job& job) {
  jobs::Planner& planner = scheduler_->planner();
  return planner.check(job).and_then([&] {
    return planner.admit(job, {unlimited, unlimited}).or_else([&](Error error) -> Result<jobs::Status> {
      const bool may_suit_a_gpu = error.is(errc::unsupported_setting) && job.engine == Engine::automatic &&
                                  others_have_more_engines();
      // The node that claims the job will read a header for which this one has no room.
      const bool lacks_room = error.is(errc::budget_too_small) || error.is(errc::budget_busy);
      return needs_other_hardware(error) || may_suit_a_gpu || lacks_room
                 ? Result<jobs::Status>{jobs::Status{}}
                 : fail(std::move(error));
    });
  });
}

Result<jobs::Accepted> Node::submit(const jobs::Submission& submission,
                                    const std::optional<jobs::Idempotency>& key) {
  Result<Record> stored = admit(submission.job).and_then([&](jobs::Status status) {
    Record record = Record::submitted(submission);
    record.status = std::move(status);
    return store_.enqueue(record, key, output_names(root_, submission.job), options_.scheduler.max_queued)
        .map([&] { return record; });
  });
  if (stored) {
    if (options_.scheduler.on_change) {
      options_.scheduler.on_change(*stored);
    }
    // The job is stored, so nothing that goes wrong now may be taken for a refusal.
    return jobs::Accepted{view_->get(stored->id).value_or(*stored)};
  }
  // A request with the same key may have won meanwhile, on any node, and may be why this one was refused.
  return (key ? view_->recall(*key) : std::nullopt).and_then([&](std::optional<Record> earlier) {
    return earlier ? Result<jobs::Accepted>{jobs::Accepted{std::move(*earlier), true}} : fail(stored.error());
  });
}

Result<std::string> Node::plan(const Job& job) {
  const Limits own = budget().limits;
  const Limits largest = largest_limits(roster_.recent(roster_age));
  return scheduler_->planner().plan(job, {largest.host > Bytes{} ? largest.host : own.host,
                                          largest.device > Bytes{} ? largest.device : own.device});
}

Result<> Node::stop(const std::string& id, std::chrono::milliseconds patience) {
  const Result<Record> before = store_.get(id);
  if (!before || is_final(before->state)) {
    return before.map([](const Record& /*record*/) {});
  }
  const auto deadline = std::chrono::steady_clock::now() + patience;
  Result<Record> now = store_.cancel(id).and_then([&] { return store_.get(id); });
  // The end of a run is announced by the node that had it.
  if (now && before->state == State::queued && now->state == State::cancelled &&
      now->attempts == before->attempts && options_.scheduler.on_change) {
    options_.scheduler.on_change(*now);
  }
  while (now && !is_final(now->state) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(cancel_poll);
    now = store_.get(id);
  }
  return now.map([](const Record& /*record*/) {});
}

Result<> Node::change_limits(const LimitChange& change) {
  return scheduler_->change_limits(change).map([&] {
    presence_->hurry();
    work_.ring();
  });
}

}  // namespace tidepool::cluster
