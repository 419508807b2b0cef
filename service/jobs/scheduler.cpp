// The part of the scheduler that answers clients. dispatch.cpp starts jobs, runs.cpp sees their runs through,
// and upkeep.cpp keeps the store in step.
#include "service/jobs/scheduler.h"

#include <algorithm>

#include <fmt/core.h>

#include "service/jobs/errors.h"
#include "service/pipeline/fields.h"
#include "service/wire/forms.h"

namespace tidepool::jobs {
namespace {

using namespace std::chrono_literals;

constexpr auto cancel_wait = 5s;

/// Whether they are one file, or one would have to be the other's folder.
bool clash(const std::filesystem::path& a, const std::filesystem::path& b) {
  const auto [shorter, longer] = std::minmax(a.native(), b.native());
  return longer.starts_with(shorter) && (longer.size() == shorter.size() || longer[shorter.size()] == '/');
}

Result<> check_distinct(const std::vector<std::filesystem::path>& outputs) {
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    if (const auto first = std::find_if(outputs.begin(), output, std::bind_front(clash, std::cref(*output)));
        first != output) {
      return fail(errc::invalid_job,
                  fmt::format("output {} is {}", first - outputs.begin(),
                              *first == *output ? "the same file" : "in it, or is its folder"),
                  pipeline::output_field("path", static_cast<std::size_t>(output - outputs.begin())));
    }
  }
  return {};
}

/// `with_limit_setter` for the error in a plan's JSON.
Result<std::string> plan_with_limit_setter(const std::string& text, const BudgetSnapshot& budget,
                                           const StatedLimits& own) {
  return wire::parse(text).map([&](wire::json::value plan) {
    wire::json::value* form = plan.is_object() ? plan.as_object().if_contains("error") : nullptr;
    if (form == nullptr || form->is_null()) {
      return text;
    }
    if (const Result<Error> error = wire::decode<Error>(*form)) {
      *form = wire::to_json(with_limit_setter(*error, budget, own));
    }
    return wire::print(plan);
  });
}

}  // namespace

Scheduler::Scheduler(JobStore& store, Workers& workers, MediaRoot root, Budget budget,
                     SchedulerOptions options)
    : store_(store),
      workers_(workers),
      root_(std::move(root)),
      budget_(std::move(budget)),
      options_(std::move(options)),
      probes_(budget_,
              [this] {
                const std::scoped_lock lock{mutex_};
                dispatch_locked();
              }),
      board_(store_, budget_) {}

Result<std::unique_ptr<Scheduler>> Scheduler::start(JobStore& store, Workers& workers, MediaRoot root,
                                                    Budget budget, SchedulerOptions options) {
  Result<std::vector<Record>> unfinished = store.unfinished();
  if (!unfinished) {
    return fail(unfinished.error());
  }
  std::unique_ptr<Scheduler> self{
      new Scheduler{store, workers, std::move(root), std::move(budget), std::move(options)}};
  const std::scoped_lock lock{self->mutex_};
  for (Record& record : *unfinished) {
    self->resume_locked(std::move(record));
  }
  self->dispatch_locked();
  self->tender_ = std::jthread{&Scheduler::tend, self.get()};
  return self;
}

Scheduler::~Scheduler() {
  close();
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return running_ == 0; });
  if (store_fault_) {
    recover_store_locked();
  }
}

void Scheduler::drain() {
  std::unique_lock lock{mutex_};
  stop_starting_locked();
  changed_.wait_for(lock, options_.drain_timeout, [&] { return running_ == 0; });
  lock.unlock();
  close();
  lock.lock();
  changed_.wait(lock, [&] { return running_ == 0; });
}

void Scheduler::close() {
  closing_.request_stop();
  const std::scoped_lock lock{mutex_};
  stop_starting_locked();
  for (Entry& entry : entries_) {
    entry.stop.request_stop();
  }
}

void Scheduler::stop_starting_locked() {
  draining_ = true;
  post_obstacle_locked();
  leave_line_locked();
}

void Scheduler::leave_line_locked() {
  for (Entry& entry : entries_) {
    if (entry.record.state == State::queued) {
      entry.leave_line();
    }
  }
}

Result<> Scheduler::check(const Job& job) {
  if (const std::optional<Error> obstacle = board_.obstacle();
      obstacle && obstacle->is(errc::shutting_down)) {
    return fail(*obstacle);
  }
  // A path that escapes is the graver fault, so it is named before a wrong extension.
  return check_root()
      .and_then([&] { return root_.confine(job); })
      .and_then([&] { return validate(job); })
      .and_then([&] { return check_distinct(root_.outputs_of(job)); });
}

Error Scheduler::explain(Error error) const {
  return error.is(errc::cancelled) && closing_.stop_requested() ? shutting_down() : std::move(error);
}

ProbeGate::Pass Scheduler::enter_gate(bool tries_gpus, const std::stop_token& stop) {
  return probes_.enter(options_.probe_cost.demand(tries_gpus), stop);
}

Result<Status> Scheduler::admit(const Job& job, const Limits& limits) {
  return check(job).and_then([&] {
    const ProbeGate::Pass pass = enter_gate(job.engine != Engine::software, closing_.get_token());
    return workers_.admit(job, limits, closing_.get_token());
  });
}

Result<Status> Scheduler::fit_again(const Job& job, const Limits& limits, const Rise& rise,
                                    const std::stop_token& stop) {
  const ProbeGate::Pass pass = enter_gate(job.engine != Engine::software, stop);
  return workers_.refit(job, limits, rise, stop).map([&](Status status) {
    status.memory.add(rise);
    return status;
  });
}

Result<std::string> Scheduler::plan(const Job& job) {
  return check(job)
      .and_then([&] {
        const ProbeGate::Pass pass = enter_gate(job.engine != Engine::software, closing_.get_token());
        return workers_.plan(job, budget_.limits(), closing_.get_token());
      })
      .and_then([&](const std::string& text) {
        return plan_with_limit_setter(text, budget_.snapshot(), budget_.stated_limits());
      })
      .map_error([&](Error error) { return explain(std::move(error)); });
}

Result<std::vector<Device>> Scheduler::devices() {
  const std::scoped_lock lock{devices_mutex_};
  if (!devices_) {
    const ProbeGate::Pass pass = enter_gate(true, closing_.get_token());
    Result<std::vector<Device>> found = workers_.devices(closing_.get_token());
    if (!found) {
      return fail(explain(found.error()));
    }
    devices_ = std::move(*found);
  }
  return *devices_;
}

Result<std::optional<Record>> Scheduler::recall(const Idempotency& key) const {
  using Found = Result<std::optional<Record>>;
  return store_.recall(key).and_then([&](const std::optional<std::string>& id) -> Found {
    if (!id) {
      return std::nullopt;
    }
    Result<Record> record = board_.get(*id);
    if (!record && record.error().is(errc::job_not_found)) {
      return std::nullopt;
    }  // Deleted meanwhile.
    return record ? Found{std::move(*record)} : fail(record.error());
  });
}

Result<Accepted> Scheduler::submit(const Submission& submission, const std::optional<Idempotency>& key) {
  const Job& job = submission.job;
  const Limits limits = budget_.limits();
  std::unique_lock lock{mutex_};
  const Result<> room = check_queue_locked();
  lock.unlock();
  Result<Status> admitted = room.and_then([&] { return admit(job, limits); });
  auto outputs = admitted ? root_.outputs_of(job) : std::vector<std::filesystem::path>{};

  lock.lock();
  // A request with the same key may have won meanwhile, and may be why this one was refused.
  if (Result<std::optional<Record>> earlier = key ? recall(*key) : std::nullopt; !earlier || *earlier) {
    return std::move(earlier).map(
        [](std::optional<Record> record) { return Accepted{std::move(*record), true}; });
  }
  if (!admitted) {
    const BudgetSnapshot budget = budget_.snapshot();
    return fail(
        with_limit_setter(with_holders(explain(admitted.error()), budget), budget, budget_.stated_limits()));
  }
  // Made under the lock, so that the store's order is that of the times.
  Entry entry{.record = Record::submitted(submission), .outputs = std::move(outputs), .fitted_to = limits};
  entry.record.status = std::move(*admitted);
  return accept_locked(std::move(entry), key);
}

Result<Accepted> Scheduler::accept_locked(Entry entry, const std::optional<Idempotency>& key) {
  return check_queue_locked()
      .and_then([&] { return check_conflicts_locked(entry.outputs); })
      .and_then([&] { return written_locked(store_.insert(entry.record, key)); })
      .map([&] {
        const Record& record = entries_.emplace_back(std::move(entry)).record;
        board_.post(record);
        if (options_.on_change) {
          options_.on_change(record);
        }
        dispatch_locked();
        // The job is stored, so nothing that goes wrong now may be taken for a refusal.
        return Accepted{board_.get(record.id).value_or(record)};
      });
}

Result<> Scheduler::check_queue_locked() const {
  if (entries_.size() - running_ < options_.max_queued) {
    return {};
  }
  return fail(errc::queue_full, fmt::format("the queue is full: max_queued is {}", options_.max_queued));
}

Result<> Scheduler::check_conflicts_locked(const std::vector<std::filesystem::path>& outputs) const {
  for (const Entry& other : entries_) {
    const auto shared = std::ranges::find_first_of(outputs, other.outputs, clash);
    if (shared != outputs.end() && !is_final(other.record.state)) {
      return fail(errc::output_conflict,
                  fmt::format("job {}, which is {}, needs the path '{}' too", other.record.id,
                              name_of(other.record.state), shared->lexically_relative(root_.path()).native()),
                  pipeline::output_field("path", static_cast<std::size_t>(shared - outputs.begin())));
    }
  }
  return {};
}

Result<Record> Scheduler::cancel(const std::string& id) {
  {
    std::unique_lock lock{mutex_};
    const auto in_state = [&](State state) {
      const auto entry = find_locked(id);
      return entry != entries_.end() && entry->record.state == state;
    };
    const auto entry = find_locked(id);
    if (in_state(State::queued)) {
      entry->leave_line();
      entry->record.cancel();
      commit_locked(entry);
      dispatch_locked();
    } else if (in_state(State::running)) {
      entry->stop.request_stop();
      if (!std::exchange(entry->record.cancelling, true)) {
        store_locked(entry);
      }
      changed_.wait_for(lock, cancel_wait, [&] { return !in_state(State::running); });
    }
  }
  Result<Record> record = board_.get(id);
  if (record && (record->state == State::succeeded || record->state == State::failed)) {
    return fail(errc::job_finished, fmt::format("job {} has already {}", id, name_of(record->state)));
  }
  return record;
}

Result<> Scheduler::remove(const std::string& id) {
  const std::scoped_lock lock{mutex_};
  if (const auto entry = find_locked(id); entry != entries_.end() && is_final(entry->record.state)) {
    store_locked(entry);
    if (find_locked(id) != entries_.end()) {
      return fail(*store_fault_);
    }
  }
  return store_.remove(id);
}

Result<> Scheduler::change_limits(const std::function<Result<StatedLimits>(const StatedLimits&)>& change) {
  const std::scoped_lock lock{mutex_};
  return change(budget_.stated_limits()).map([&](const StatedLimits& limits) {
    budget_.state_limits(limits);
    dispatch_locked();
  });
}

Scheduler::Entries::iterator Scheduler::find_locked(const std::string& id) {
  return std::ranges::find_if(entries_, [&](const Entry& entry) { return entry.record.id == id; });
}

}  // namespace tidepool::jobs
