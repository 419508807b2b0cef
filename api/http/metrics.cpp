#include "api/http/metrics.h"

#include <array>
#include <fstream>
#include <set>

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>
#include <tidepool/pipeline/errors.h>
#include <unistd.h>

#include "service/queue/errors.h"

namespace tidepool::http {
namespace {

using jobs::State;
using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;
using prometheus::Registry;

/// Every error that a job can fail with. A test checks this list against the declared error kinds.
constexpr std::array job_failures{errc::invalid_job,
                                  errc::input_not_found,
                                  errc::input_unreadable,
                                  errc::input_not_media,
                                  errc::input_unsupported,
                                  errc::input_corrupt,
                                  errc::input_truncated,
                                  errc::input_changed,
                                  errc::remote_not_allowed,
                                  errc::remote_unavailable,
                                  errc::path_outside_media_root,
                                  errc::output_exists,
                                  errc::output_unwritable,
                                  errc::output_incomplete,
                                  errc::disk_full,
                                  errc::transcode_failed,
                                  errc::stalled,
                                  errc::budget_too_small,
                                  errc::budget_busy,
                                  errc::budget_deadlock,
                                  errc::over_budget,
                                  errc::budget_unavailable,
                                  errc::size_overflow,
                                  errc::out_of_memory,
                                  errc::unsupported_setting,
                                  errc::engine_unavailable,
                                  errc::device_unavailable,
                                  errc::gpu_busy,
                                  errc::gpu_hang,
                                  errc::gpu_failed,
                                  errc::frames_lost,
                                  errc::probe_failed,
                                  errc::worker_crashed,
                                  errc::media_root_unavailable,
                                  errc::store_failed,
                                  errc::invalid_setting,
                                  errc::internal};

Histogram::BucketBoundaries time_buckets() { return {0.1, 0.5, 1, 5, 15, 60, 300, 900, 3600, 14400}; }
Histogram::BucketBoundaries ratio_buckets() { return {0.5, 0.7, 0.8, 0.87, 0.95, 1, 1.05, 1.25, 2}; }

double seconds(std::chrono::milliseconds time) {
  return std::max(0.0, std::chrono::duration<double>{time}.count());
}
double as_double(Bytes bytes) { return static_cast<double>(bytes.count()); }

Family<Counter>& counters(Registry& registry, const char* name, const char* help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
}

Family<Gauge>& gauges(Registry& registry, const char* name, const char* help) {
  return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
}

Family<Histogram>& histograms(Registry& registry, const char* name, const char* help) {
  return prometheus::BuildHistogram().Name(name).Help(help).Register(registry);
}

void add_memory(Registry& registry, const BudgetSnapshot& budget, const jobs::QueueSummary& jobs) {
  std::set<Domain> domains{Domain::host()};
  for (const auto& [domain, bytes] :
       budget.peak_allocated + budget.reserved + jobs.observed + jobs.queued_floors) {
    domains.insert(domain);
  }
  Demand limits;
  for (const Domain& domain : domains) {
    limits = limits + Demand::only_in(domain, budget.limits.of(domain));
  }
  const auto by_domain = [&](const char* name, const char* help, const Demand& demand) {
    Family<Gauge>& family = gauges(registry, name, help);
    for (const Domain& domain : domains) {
      family.Add({{"domain", domain.name()}}).Set(as_double(demand[domain]));
    }
  };
  by_domain("tidepool_budget_bytes", "The memory limit in effect.", limits);
  by_domain("tidepool_reserved_bytes", "Memory that is reserved, and so unavailable to others.",
            budget.reserved);
  by_domain("tidepool_accounted_bytes", "What the budget's holders have allocated, by their own count.",
            budget.allocated);
  by_domain("tidepool_observed_bytes", "What the kernel says that this service's running jobs hold.",
            jobs.observed);
  by_domain("tidepool_unplanned_bytes", "Memory observed in use beyond what was planned.", budget.unplanned);
  by_domain("tidepool_queued_bytes", "The sum of the queued jobs' floors.", jobs.queued_floors);
  gauges(registry, "tidepool_memory_pressure", "1 while the kernel says that host memory is short.")
      .Add({})
      .Set(budget.pressure ? 1 : 0);
}

void add_queue(Registry& registry, const jobs::QueueSummary& jobs) {
  Family<Gauge>& states = gauges(registry, "tidepool_jobs", "Unfinished jobs.");
  states.Add({{"state", "queued"}}).Set(static_cast<double>(jobs.queued));
  states.Add({{"state", "running"}}).Set(static_cast<double>(jobs.running));

  Family<Gauge>& waiting = gauges(registry, "tidepool_jobs_waiting", "Queued jobs, by what they wait for.");
  for (const std::string_view reason : names_of(jobs::Waiting::Reason{})) {
    waiting.Add({{"reason", std::string{reason}}});
  }
  for (const auto& [reason, count] : jobs.waiting) {
    waiting.Add({{"reason", std::string{name_of(reason)}}}).Set(static_cast<double>(count));
  }
  gauges(registry, "tidepool_queue_oldest_age_seconds", "The age of the oldest queued job.")
      .Add({})
      .Set(jobs.oldest_queued ? seconds(jobs::now() - *jobs.oldest_queued) : 0);
}

/// Uses the metric names that Prometheus's own client libraries use.
void add_process(Registry& registry) {
  std::uint64_t pages = 0;
  if (std::ifstream{"/proc/self/statm"} >> pages >> pages) {
    gauges(registry, "process_resident_memory_bytes",
           "Resident memory of the serving process, without its workers.")
        .Add({})
        .Set(static_cast<double>(pages) * static_cast<double>(::sysconf(_SC_PAGESIZE)));
  }
  std::error_code error;
  if (const std::filesystem::directory_iterator files{"/proc/self/fd", error}; !error) {
    gauges(registry, "process_open_fds", "Open file descriptors of the serving process.")
        .Add({})
        .Set(static_cast<double>(std::distance(files, {})));
  }
}

}  // namespace

struct Metrics::Collectors {
  Registry registry;
  Family<Counter>& finished = counters(registry, "tidepool_jobs_finished_total", "Jobs that have ended.");
  Family<Counter>& failures =
      counters(registry, "tidepool_job_failures_total", "Failed jobs, by error code.");
  Counter& requeued =
      counters(registry, "tidepool_jobs_requeued_total", "Runs after which the job was queued again.")
          .Add({});
  Histogram& waits =
      histograms(registry, "tidepool_queue_wait_seconds", "From a job's arrival to its first start.")
          .Add({}, time_buckets());
  Histogram& runs = histograms(registry, "tidepool_run_seconds", "The length of each run that succeeded.")
                        .Add({}, time_buckets());
  Family<Histogram>& plan_error = histograms(
      registry, "tidepool_plan_error_ratio",
      "A successful job's peak memory over what was planned before it ran. Above 1, the plan was short.");
  Family<Counter>& webhooks = counters(registry, "tidepool_webhook_attempts_total",
                                       "Calls to webhooks, by the state that they led to.");
  Family<Counter>& replies =
      counters(registry, "tidepool_http_replies_total", "Replies to requests that reached a route.");

  /// Creates the series if it does not exist yet.
  Counter& replies_of(std::string_view method, std::string_view route, unsigned status) {
    return replies.Add(
        {{"method", std::string{method}}, {"route", std::string{route}}, {"status", std::to_string(status)}});
  }

  void count_plan(const Domain& domain, const jobs::MemoryFigures& figures, Bytes peak) {
    if (const Bytes planned = figures.planned - figures.unplanned_growth; planned > Bytes{}) {
      plan_error.Add({{"domain", domain.name()}}, ratio_buckets())
          .Observe(as_double(peak) / as_double(planned));
    }
  }
};

Metrics::Metrics() : collectors_(std::make_unique<Collectors>()) {
  // Every series starts at zero, because Prometheus's rate() misses the count with which a series first
  // appears.
  for (const State state : {State::succeeded, State::failed, State::cancelled}) {
    collectors_->finished.Add({{"state", std::string{name_of(state)}}});
  }
  for (const ErrorKind& kind : job_failures) {
    collectors_->failures.Add({{"code", std::string{kind.code}}});
  }
  for (const auto state :
       {jobs::WebhookState::pending, jobs::WebhookState::delivered, jobs::WebhookState::failed}) {
    collectors_->webhooks.Add({{"state", std::string{name_of(state)}}});
  }
  collectors_->plan_error.Add({{"domain", Domain::host().name()}}, ratio_buckets());
  gauges(collectors_->registry, "tidepool_build_info", "Always 1.")
      .Add({{"version", TIDEPOOL_VERSION}})
      .Set(1);
}

Metrics::~Metrics() = default;

void Metrics::count_change(const jobs::Record& record) {
  if (is_final(record.state)) {
    collectors_->finished.Add({{"state", std::string{name_of(record.state)}}}).Increment();
  }
  if (record.state == State::queued && record.attempts > 0) {
    collectors_->requeued.Increment();
  } else if (record.state == State::running && record.attempts == 1) {
    collectors_->waits.Observe(seconds(*record.started_at - record.created_at));
  } else if (record.state == State::failed) {
    collectors_->failures.Add({{"code", record.error->code}}).Increment();
  } else if (record.state == State::succeeded) {
    const jobs::Memory& memory = record.status.memory;
    collectors_->runs.Observe(std::chrono::duration<double>{record.status.progress.elapsed}.count());
    collectors_->count_plan(Domain::host(), memory.host, memory.host_peak());
    if (memory.gpu) {
      collectors_->count_plan(*memory.gpu, memory.device, memory.device_peak());
    }
  }
}

void Metrics::count_attempt(const jobs::Webhook& webhook) {
  collectors_->webhooks.Add({{"state", std::string{name_of(webhook.state)}}}).Increment();
}

void Metrics::add_route(std::string_view method, std::string_view route) {
  for (const unsigned status : {500, 503}) {
    collectors_->replies_of(method, route, status);
  }
  if (method == "POST" && route == "/v1/jobs") {
    for (const unsigned status : {429, 507}) {
      collectors_->replies_of(method, route, status);
    }
  }
}

void Metrics::count_reply(std::string_view method, std::string_view route, unsigned status) {
  collectors_->replies_of(method, route, status).Increment();
}

std::string Metrics::text(const BudgetSnapshot& budget, const jobs::QueueSummary& jobs) const {
  Registry now;
  add_memory(now, budget, jobs);
  add_queue(now, jobs);
  add_process(now);
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(now.Collect()) + serializer.Serialize(collectors_->registry.Collect());
}

}  // namespace tidepool::http
