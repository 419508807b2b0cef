#include "service/node/supervisor.h"

#include <fmt/format.h>

namespace tidepool::jobs {
namespace {

constexpr std::chrono::milliseconds receipt_retry_interval{500};

/// Queues the job again, or fails it if it has now crashed `max_crashes` times.
void count_crash(const NodeContext& context, Record& record, Error crash) {
  if (++record.crashes < context.options.max_crashes) {
    record.requeue(std::move(crash));
  } else {
    crash.message += fmt::format("; giving up after {} such attempts", record.crashes);
    record.finish(fail(std::move(crash)));
  }
}

/// The other nodes that take jobs and have a job's engine. This node may be the only one that lacks a
/// mount, a codec or a route.
struct OtherNodes {
  /// Some other node has not yet planned the job.
  bool another_node_has_not_tried = false;
  /// Some other node has not yet refused the job.
  bool another_node_may_accept = false;
};

OtherNodes other_nodes(const NodeContext& context, const Task& task) {
  const Result<cluster::Peers> peers = context.roster.read();
  if (!peers) {
    return {true, true};
  }
  OtherNodes others;
  for (const cluster::Peer& peer : *peers) {
    if (peer.name != context.options.name && peer.takes_jobs() && peer.report.has(task.engine)) {
      const auto found = task.assessments.find(peer.report.assessment_key);
      others.another_node_has_not_tried |= found == task.assessments.end();
      others.another_node_may_accept |= found == task.assessments.end() || found->second.refusal.empty();
    }
  }
  return others;
}

void after_failed_plan_in_cluster(const NodeContext& context, HeldTask& held, Error error) {
  const bool is_transient = error.retryable || error.is(errc::internal) || error.is(errc::probe_failed);
  if (cluster::needs_other_hardware(error) || error.is(errc::budget_too_small) ||
      (!is_transient && other_nodes(context, held.task).another_node_may_accept)) {
    held.task.assessments[held.assessment_key] = {.refusal = error.message};
    held.wants_pause = false;
    return;
  }
  error.message.insert(0, "on node " + context.options.name + ": ");
  if (error.is(errc::remote_unavailable) && other_nodes(context, held.task).another_node_has_not_tried) {
    held.task.assessments[held.assessment_key] = {};
    held.record.previous_error = std::move(error);
  } else if (is_transient) {
    count_crash(context, held.record, std::move(error));
  } else {
    held.record.finish(fail(std::move(error)));
    held.wants_pause = false;
  }
}

/// Stores what a run is about to publish. If this fails, the run must not publish.
Result<> store_receipt(const NodeContext& context, HeldTask& held, const Publication& publication) {
  Record& record = held.record;
  while (!held.cancelled) {
    record.publication = {record.status, publication.receipt, record.attempts};
    record.publication->result.merge(publication.result);
    Result<> stored = context.health.watch(context.queue.update(held.task, record));
    if (stored) {
      return stored;
    }
    record.publication.reset();
    if (!context.queue.is_shared() || !stored.error().is(errc::store_failed)) {
      return stored;
    }
    // A database server that is unreachable will come back, and the finished work is worth waiting for.
    context.options.clock->sleep(receipt_retry_interval, held.stop.get_token());
    if (held.stop.stop_requested()) {
      break;
    }
  }
  return fail(cancelled());
}

/// Removes what the job's last run left behind, and returns whether that run had published after all. It
/// fails, and the record keeps its receipt, if the files cannot be checked.
Result<bool> clean_up(const NodeContext& context, Record& record, bool fail_fast = false) {
  const std::string receipt = record.publication ? record.publication->receipt : "";
  const RunId run{record.id, record.publication ? record.publication->attempt : record.attempts};
  // Once a run has begun to publish, the answer is worth waiting for.
  return context.workers.clean_up(record.request, run, receipt, fail_fast && receipt.empty())
      .map([&](bool in_place) {
        const bool published = in_place && !receipt.empty();
        if (published) {
          record.status = record.publication->result;
        }
        record.publication.reset();
        return published;
      });
}

/// Runs the worker, and cleans up if it fails.
Result<> run_worker(const NodeContext& context, HeldTask& held) {
  Record& record = held.record;
  if (record.publication) {
    // This is the receipt of an earlier run, whose files could not be checked at the time.
    if (const Result<bool> published = clean_up(context, record); published.value_or(true)) {
      return published.map([](bool /*published*/) {});
    }
  }
  const Grant grant{
      held.reservation->ticket(),
      holder_name(record.id),
      {record.id, record.attempts},
      {record.status.effective.value_or(Effective{}).adjustments, record.status.memory.unplanned_growth()}};
  const auto on_status = [&](const Status& latest) {
    record.status.merge(latest);
    held.update_live_record();
  };
  const auto on_refit = [&](const Status& lowered) {
    record.status = lowered;
    held.was_refitted = true;
    held.planned_for = context.budget.limits();
  };
  const Result<> outcome = context.workers.run(
      as_admitted(record), grant, held.stop.get_token(), on_status,
      [&](const Publication& publication) { return store_receipt(context, held, publication); }, on_refit);
  if (outcome) {
    return {};
  }
  // A silent server must not delay the end of a run that was stopped, or that has failed because of that
  // server.
  const bool fail_fast = held.stop.stop_requested() || outcome.error().is(errc::remote_unavailable);
  return clean_up(context, record, fail_fast).value_or(false) ? Result<>{} : outcome;
}

/// Finishes the job or queues it again. `outgrew` says that the run needed more than it started with.
void after_failed_run(const NodeContext& context, HeldTask& held, const Error& error, bool outgrew) {
  const Limits limits = context.budget.limits();
  Record& record = held.record;
  const Memory& memory = record.status.memory;
  const bool fits = memory.fits(limits);
  const bool fits_some_node = fits || memory.fits(cluster::largest_limits(context.roster.last()));
  // A job that needs no more than it had gets another run only if a limit was lowered as it started.
  const bool another_run_helps =
      error.shortfall && (outgrew ? fits_some_node && record.reruns < max_reruns : !fits);
  if (held.cancelled) {
    record.cancel();
  } else if (context.planner.is_closing() && (error.is(errc::cancelled) || error.is(errc::worker_crashed))) {
    record.requeue(shutting_down());
  } else if (error.is(errc::media_root_unavailable)) {
    record.requeue(error);
  } else if (error.is(errc::worker_crashed) || error.is(errc::stalled) || error.is(errc::internal) ||
             error.is(errc::store_failed) || record.publication) {
    // These are not the input's fault. A failure of the store counts too, since the job's own output may be
    // what fills the disk each time. If a receipt is left, the next run must find out what was published.
    count_crash(context, record, error);
  } else if (another_run_helps) {
    record.reruns += outgrew ? 1 : 0;
    record.requeue(error);
  } else {
    record.finish(fail(with_limit_setter(error, context.budget.snapshot(), context.budget.stated_limits())));
  }
}

}  // namespace

Job as_admitted(const Record& record) {
  Job job = record.request;
  job.fit = job.fit && record.reruns < max_reruns;
  if (const std::optional<Domain>& gpu = record.status.memory.gpu) {
    job.device = gpu->name();
  }
  if (record.is_adjusted()) {
    job.engine = record.status.effective->engine;
    for (const Adjustment& adjustment : record.status.effective->adjustments) {
      adjustment.apply_to(job);
    }
  }
  return job;
}

void plan_task(const NodeContext& context, HeldTask& held) {
  Record& record = held.record;
  const bool shared = context.queue.is_shared();
  if (const Result<> allowed = shared ? context.planner.check_queued(record.request) : Result<>{}; !allowed) {
    // The node that accepted the job found nothing wrong with it, so the cause lies with this node.
    held.wants_pause = allowed.error().retryable;
    if (!held.wants_pause) {
      held.task.assessments[held.assessment_key] = {.refusal = allowed.error().message};
    }
    return;
  }
  const Limits limits = context.budget.limits();
  // If an earlier run may have published the outputs, finding them in place is no reason to refuse the job.
  const Refit how{limits, record.status.memory.unplanned_growth(), shared && !record.publication};
  Result<Status> status = shared || record.status.effective
                              ? context.planner.refit(record.request, how, held.stop.get_token())
                              : context.planner.admit(record.request, limits);
  if (status) {
    if (shared) {
      held.task.assessments[held.assessment_key] = {TaskNeed::of(*status)};
    }
    // In a cluster, the first plan stays in the record until the job starts.
    if (!shared || !record.status.effective) {
      record.status = *status;
    }
    held.plan = std::move(*status);
    held.planned_for = limits;
    held.failed_plans = 0;
  } else if (!held.stop.stop_requested()) {
    held.wants_pause = true;
    // A job is not at fault if the media root has gone, or if there is no room yet to read its large header.
    if (status.error().is(errc::budget_busy) || !context.planner.check_open()) {
      return;
    }
    if (shared) {
      after_failed_plan_in_cluster(context, held, status.error());
    } else if (++held.failed_plans >= context.options.max_crashes) {
      record.finish(fail(status.error()));
    }
    held.changed = is_final(record.state);
  }
}

void run_task(const NodeContext& context, HeldTask& held) {
  Status& status = held.record.status;
  const Demand reserved = status.memory.floor();
  Result<> outcome = run_worker(context, held);
  if (!outcome && !outcome.error().is(errc::cancelled)) {
    outcome = context.health.check_root().and_then([&] { return outcome; });
  }
  if (!outcome && outcome.error().is(errc::internal)) {
    // Otherwise a machine that is briefly out of processes or files would fail the whole queue at once.
    context.options.clock->sleep(context.options.fault_pause, held.stop.get_token());
  }
  status.waits_for.reset();
  status.observed = {};
  held.changed = true;
  if (outcome) {
    held.record.finish(outcome);
    return;
  }
  const Error& error = outcome.error();
  if (error.shortfall && !held.was_refitted) {
    status.memory.grow(*error.shortfall);
  }
  after_failed_run(context, held, error, held.was_refitted || status.memory.floor() != reserved);
}

void recover_task(const NodeContext& context, HeldTask& held) {
  Record& record = held.record;
  const auto what_happened = [&](std::string_view node) {
    return record.node.empty() ? "the service died" : fmt::format("{} died or was cut off", node);
  };
  held.changed = true;
  if (clean_up(context, record).value_or(false)) {
    record.finish({});
  } else if (record.cancelling) {
    record.cancel();
  } else if (++record.interruptions < context.options.max_interruptions) {
    record.requeue(
        fail(errc::worker_crashed, what_happened("node " + record.node) + " while the job ran").value());
  } else {
    record.finish(fail(errc::worker_crashed, fmt::format("{} {} times while the job ran",
                                                         what_happened("its node"), record.interruptions)));
  }
}

}  // namespace tidepool::jobs
