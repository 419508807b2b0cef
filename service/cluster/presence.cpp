#include "service/cluster/presence.h"

#include <algorithm>

#include <fmt/core.h>

#include "service/jobs/forms.h"

namespace tidepool::cluster {
namespace {

using namespace std::chrono_literals;

/// Progress travels with the heartbeat, so it is this frequent however long the lease is.
constexpr std::chrono::milliseconds longest_interval = 1s;
constexpr int least_beats_in_a_lease = 4;
constexpr auto loan_memory = 30s;

std::string news_of(const jobs::Record& record) {
  wire::json::object news = to_json(record.status);
  news["waits_for"] = wire::to_json(record.status.waits_for);
  return wire::print(news);
}

}  // namespace

void apply_news(jobs::Record& record, const std::string& news) {
  if (Result<jobs::Status> status = wire::parse_as<jobs::Status>(news)) {
    record.status = std::move(*status);
  }
  if (const std::optional<Error>& why = record.status.waits_for) {
    record.waiting = jobs::Waiting{jobs::Waiting::Reason::memory, why->message, why->shortfall};
  }
}

Presence::Presence(SharedStore& store, jobs::Scheduler& scheduler, const Leases& leases,
                   PresenceOptions options)
    : store_(store), scheduler_(scheduler), leases_(leases), options_(std::move(options)) {}

Presence::~Presence() {
  if (thread_.joinable()) {
    thread_.request_stop();
    thread_.join();
    // If this fails, the node is shown as lost.
    (void)store_.leave(leases_.node(), options_.instance);
  }
}

Result<> Presence::join() {
  const Clock::time_point sent_at = Clock::now();
  return store_.join(heartbeat()).map([&](const Orders& orders) {
    take(orders, sent_at);
    thread_ = std::jthread{[this](const std::stop_token& stop) { beat_until(stop); }};
  });
}

void Presence::beat_until(const std::stop_token& stop) {
  const std::chrono::milliseconds interval =
      std::min(longest_interval, options_.lease / least_beats_in_a_lease);
  for (bell_.wait(interval, stop); !stop.stop_requested(); bell_.wait(interval, stop)) {
    const Clock::time_point sent_at = Clock::now();
    take(store_.beat(heartbeat()), sent_at);
  }
}

Heartbeat Presence::heartbeat() const {
  Heartbeat heartbeat{leases_.node(), options_.instance, print_report(report()), {}, options_.lease};
  for (Lease& lease : leases_.all()) {
    const std::optional<jobs::Record> record = scheduler_.board().posted(lease.job_id);
    const bool runs = record && record->state == jobs::State::running;
    heartbeat.jobs.push_back({std::move(lease), runs ? news_of(*record) : ""});
  }
  return heartbeat;
}

void Presence::take(const Result<Orders>& orders, Clock::time_point sent_at) {
  std::unique_lock lock{mutex_};
  if (!orders) {
    const bool is_new = !std::exchange(fault_, orders.error());
    lock.unlock();
    if (is_new && options_.on_fault) {
      options_.on_fault(orders.error());
    }
    return;
  }
  const bool returns = (fault_ || drained_) && !orders->drain;
  fault_.reset();
  drained_ = orders->drain;
  renewed_at_ = sent_at;
  lock.unlock();
  const std::vector<Lease> held = leases_.all();
  for (const Lease& lease : orders->lost) {
    if (std::ranges::count(held, lease) > 0) {
      scheduler_.confirm(lease.job_id);
    }
  }
  for (const std::string& id : orders->cancelled) {
    (void)scheduler_.stop(id, 0ms);
  }
  if (returns && options_.on_return) {
    options_.on_return();
  }
}

Limits Presence::room(const BudgetSnapshot& budget, bool loans_stay) const {
  const Demand& held = loans_stay ? budget.reserved : budget.floors;
  const jobs::ProbeCost& cost = options_.probe_cost;
  Limits room{budget.limits.host - held[Domain::host()], Bytes{}};
  for (const auto* gpus : {&cost.gpus, &cost.nvidia_gpus}) {
    for (const Domain& gpu : *gpus) {
      const Bytes margin =
          held[gpu] > Bytes{} ? jobs::margin_on_gpu(cost.device, budget.limits.device) : Bytes{};
      room.device = std::max(room.device, budget.limits.device - held[gpu] - margin);
    }
  }
  return room;
}

NodeReport Presence::report() const {
  NodeReport report{.role = options_.role, .version = TIDEPOOL_VERSION};
  std::unique_lock lock{mutex_};
  report.engines = engines_;
  const bool loans_stay = Clock::now() < loans_stay_until_;
  lock.unlock();

  const BudgetSnapshot budget = scheduler_.budget();
  report.limits = budget.limits;
  report.room = room(budget, loans_stay);
  if (!report.has_gpu()) {
    report.limits.device = report.room.device = Bytes{};
  }
  report.assessor = fmt::format("{} {} {} {}", leases_.node(), started_at_.time_since_epoch().count(),
                                report.limits.host.count(), report.limits.device.count());
  report.max_jobs = options_.role == Role::api ? 0 : static_cast<std::uint32_t>(options_.max_jobs);
  report.jobs = scheduler_.board().running();
  if (const std::optional<Error> obstacle = scheduler_.board().obstacle()) {
    report.problem = obstacle->message;
  }
  return report;
}

void Presence::set_engines(std::vector<Engine> engines) {
  const std::scoped_lock lock{mutex_};
  engines_ = std::move(engines);
  hurry();
}

void Presence::count_loans() {
  const std::scoped_lock lock{mutex_};
  loans_stay_until_ = Clock::now() + loan_memory;
}

std::optional<Error> Presence::fault() const {
  const std::scoped_lock lock{mutex_};
  return fault_;
}

bool Presence::is_drained() const {
  const std::scoped_lock lock{mutex_};
  return drained_;
}

bool Presence::is_in_touch() const {
  const std::scoped_lock lock{mutex_};
  return !fault_ && Clock::now() - renewed_at_ < options_.lease / 2;
}

}  // namespace tidepool::cluster
