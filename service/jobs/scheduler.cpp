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

tl::unexpected<Error> closed() { return fail(errc::shutting_down, "the service is shutting down"); }

Result<> check_distinct(const std::vector<std::filesystem::path>& outputs) {
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    if (const auto first = std::find(outputs.begin(), output, *output); first != output) {
      return fail(errc::invalid_job, fmt::format("output {} is the same file", first - outputs.begin()),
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
      probes_(budget_, [this] {
        const std::scoped_lock lock{mutex_};
        dispatch_locked();
      }) {}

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
    auto outputs = self->root_.outputs_of(record.request);
    const auto entry = self->entries_.insert(self->entries_.end(), {std::move(record), std::move(outputs)});
    if (entry->record.state == State::running) {
      self->count_crash_locked(entry->record,
                               fail(errc::worker_crashed, "the service died while the job ran").value());
      self->commit_locked(entry);
    }
  }
  self->dispatch_locked();
  self->tender_ = std::jthread{&Scheduler::tend, self.get()};
  return self;
}

Scheduler::~Scheduler() {
  close();
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return running_ == 0; });
}

void Scheduler::close() {
  closing_.request_stop();
  const std::scoped_lock lock{mutex_};
  for (Entry& entry : entries_) {
    entry.stop.request_stop();
    if (entry.record.state == State::queued) {
      entry.leave_line();
    }
  }
}

Result<> Scheduler::check(const Job& job) const {
  if (closing_.stop_requested()) {
    return closed();
  }
  // A path that escapes is the graver fault, so it is named before a wrong extension.
  return root_.confine(job).and_then([&] { return validate(job); }).and_then([&] {
    return check_distinct(root_.outputs_of(job));
  });
}

Error Scheduler::explain(Error error) const {
  return error.is(errc::cancelled) && closing_.stop_requested() ? closed().value() : std::move(error);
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
  return root_.confine(job)
      .and_then([&] {
        const ProbeGate::Pass pass = enter_gate(job.engine != Engine::software, stop);
        return workers_.refit(job, limits, rise, stop);
      })
      .map([&](Status status) {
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

Result<Record> Scheduler::submit(const Job& job) {
  const Limits limits = budget_.limits();
  Result<Status> admitted = admit(job, limits);
  if (!admitted) {
    const BudgetSnapshot budget = budget_.snapshot();
    return fail(
        with_limit_setter(with_holders(explain(admitted.error()), budget), budget, budget_.stated_limits()));
  }
  Entry entry{.record = Record::create(job), .outputs = root_.outputs_of(job), .fitted_to = limits};
  entry.record.status = std::move(*admitted);
  const std::string id = entry.record.id;

  const std::scoped_lock lock{mutex_};
  if (Result<> accepted =
          check_conflicts_locked(entry.outputs).and_then([&] { return store_.insert(entry.record); });
      !accepted) {
    return fail(accepted.error());
  }
  if (options_.on_change) {
    options_.on_change(entry.record);
  }
  entries_.push_back(std::move(entry));
  dispatch_locked();
  const auto found = find_locked(id);
  return found == entries_.end() ? store_.get(id) : describe_locked(*found, budget_.snapshot());
}

Result<> Scheduler::check_conflicts_locked(const std::vector<std::filesystem::path>& outputs) const {
  for (const Entry& other : entries_) {
    const auto shared = std::ranges::find_first_of(outputs, other.outputs);
    if (shared != outputs.end() && !is_final(other.record.state)) {
      return fail(errc::output_conflict,
                  fmt::format("job {}, which is {}, writes '{}' too", other.record.id,
                              name_of(other.record.state), shared->lexically_relative(root_.path()).native()),
                  pipeline::output_field("path", static_cast<std::size_t>(shared - outputs.begin())));
    }
  }
  return {};
}

Result<Record> Scheduler::get(const std::string& id) {
  {
    const std::scoped_lock lock{mutex_};
    if (const auto entry = find_locked(id); entry != entries_.end()) {
      return describe_locked(*entry, budget_.snapshot());
    }
  }
  return store_.get(id);
}

Result<Page> Scheduler::list(const Query& query) {
  const std::scoped_lock lock{mutex_};
  Result<Page> page = store_.list(query);
  if (page) {
    const BudgetSnapshot budget = budget_.snapshot();
    for (Record& record : page->jobs) {
      if (const auto entry = is_final(record.state) ? entries_.end() : find_locked(record.id);
          entry != entries_.end()) {
        record = describe_locked(*entry, budget);
      }
    }
  }
  return page;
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
      entry->cancel_requested = true;
      entry->stop.request_stop();
      changed_.wait_for(lock, cancel_wait, [&] { return !in_state(State::running); });
    }
  }
  Result<Record> record = get(id);
  if (record && (record->state == State::succeeded || record->state == State::failed)) {
    return fail(errc::job_finished, fmt::format("job {} has already {}", id, name_of(record->state)));
  }
  return record;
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

Record Scheduler::describe_locked(const Entry& entry, const BudgetSnapshot& budget) const {
  Record record = entry.record;
  if (const std::optional<Error>& why = record.status.waits_for) {
    record.waiting = Waiting{Waiting::Reason::memory, why->message, why->shortfall};
  } else if (record.state == State::queued) {
    record.waiting = closing_.stop_requested() ? Waiting{Waiting::Reason::job_slot, closed().value().message}
                                               : explain_wait(record.id, entry.hold, budget);
  }
  return record;
}

void Scheduler::commit_locked(Entries::iterator entry) {
  if (options_.on_change) {
    options_.on_change(entry->record);
  }
  store_locked(entry);
}

void Scheduler::store_locked(Entries::iterator entry) {
  const Result<> stored = store_.update(entry->record);
  if (!stored && entry->stored && options_.on_fault) {
    options_.on_fault(stored.error());
  }
  entry->stored = stored.has_value();
  if (stored && is_final(entry->record.state)) {
    entries_.erase(entry);
  }
}

}  // namespace tidepool::jobs
