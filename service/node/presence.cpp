#include "service/node/presence.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/queue/forms.h"

namespace tidepool::cluster {
namespace {

using namespace std::chrono_literals;

/// Progress travels with the heartbeat, so it is this frequent however long the lease is.
constexpr std::chrono::milliseconds longest_interval = 1s;
constexpr int least_beats_in_a_lease = 4;
constexpr auto caution = 30s;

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
    record.waiting = jobs::Waiting::for_memory(*why);
  }
}

Presence::Presence(SharedStore& store, jobs::Scheduler& scheduler, Leases& leases, PresenceOptions options)
    : store_(store),
      scheduler_(scheduler),
      leases_(leases),
      options_(std::move(options)),
      files_(options_.touch_files, options_.lease) {}

Presence::~Presence() {
  if (beating_.joinable()) {
    beating_.request_stop();
    beating_.join();
    // If this fails, the node is shown as lost.
    (void)store_.leave(leases_.node(), options_.instance);
  }
}

Result<> Presence::join() {
  const Clock::time_point sent_at = Clock::now();
  return store_.join(heartbeat()).map([&](const Orders& orders) {
    take(orders, sent_at);
    beating_ = std::jthread{[this](const std::stop_token& stop) { beat_until(stop); }};
    obeying_ = std::jthread{[this](const std::stop_token& stop) { obey_until(stop); }};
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
  for (Lease& lease : files_.hangs() ? std::vector<Lease>{} : leases_.all()) {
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
  const bool was_cut_off = std::exchange(fault_, std::nullopt).has_value();
  const bool was_drained = std::exchange(orders_, *orders).drain;
  renewed_at_ = sent_at;
  lock.unlock();
  ordered_.ring();
  if (was_cut_off) {
    options_.on_notice({"node_reconnected", "the store answers again"});
  }
  if (was_drained != orders->drain) {
    options_.on_notice(was_drained ? Notice{"node_resumed", "taking jobs again"}
                                   : Notice{"node_draining", "taking no more jobs"});
  }
  if ((was_cut_off || was_drained) && !orders->drain && options_.on_return) {
    options_.on_return();
  }
}

void Presence::obey_until(const std::stop_token& stop) {
  for (; !stop.stop_requested(); ordered_.wait(options_.lease, stop)) {
    std::unique_lock lock{mutex_};
    const std::vector<Lease> lost = std::exchange(orders_.lost, {});
    const std::vector<std::string> cancelled = std::exchange(orders_.cancelled, {});
    lock.unlock();
    for (const Lease& lease : lost) {
      if (leases_.mark_lost(lease)) {
        scheduler_.confirm(lease.job_id);
      }
    }
    for (const std::string& id : cancelled) {
      (void)scheduler_.stop(id, 0ms);
    }
  }
}

Limits Presence::room(const BudgetSnapshot& budget, bool cautious) const {
  const Demand& held = cautious ? budget.reserved : budget.floors;
  const jobs::ProbeCost& cost = options_.probe_cost;
  std::vector<Bytes> on_gpus;
  for (const auto* gpus : {&cost.gpus, &cost.nvidia_gpus}) {
    for (const Domain& gpu : *gpus) {
      const Bytes margin =
          held[gpu] > Bytes{} ? jobs::margin_on_gpu(cost.device, budget.limits.device) : Bytes{};
      on_gpus.push_back(budget.limits.device - held[gpu] - margin);
    }
  }
  Limits room{budget.limits.host - held[Domain::host()], Bytes{}};
  if (!on_gpus.empty()) {
    room.device = cautious ? std::ranges::min(on_gpus) : std::ranges::max(on_gpus);
  }
  return room;
}

NodeReport Presence::report() const {
  NodeReport report{.role = options_.role, .version = TIDEPOOL_VERSION};
  std::unique_lock lock{mutex_};
  report.engines = engines_;
  const bool cautious = Clock::now() < cautious_until_;
  const bool drained = orders_.drain;
  lock.unlock();
  report.has_drained = drained && leases_.all().empty();

  const BudgetSnapshot budget = scheduler_.budget();
  report.limits = {budget.limits.host, options_.probe_cost.has_gpus() ? budget.limits.device : Bytes{}};
  report.room = room(budget, cautious);
  report.assessor = fmt::format("{} {} {} {}", leases_.node(), started_at_.time_since_epoch().count(),
                                report.limits.host.count(), report.limits.device.count());
  report.max_jobs = options_.role == Role::api ? 0 : static_cast<std::uint32_t>(options_.max_jobs);
  report.jobs = scheduler_.board().running();
  if (const std::optional<Error> obstacle = scheduler_.board().obstacle()) {
    report.problem = obstacle->message;
  } else if (files_.hangs()) {
    report.problem = "the media root does not answer";
  }
  return report;
}

void Presence::set_engines(std::vector<Engine> engines) {
  const std::scoped_lock lock{mutex_};
  engines_ = std::move(engines);
  hurry();
}

void Presence::be_cautious() {
  const std::scoped_lock lock{mutex_};
  cautious_until_ = Clock::now() + caution;
}

std::optional<Error> Presence::fault() const {
  const std::scoped_lock lock{mutex_};
  return fault_;
}

bool Presence::is_drained() const {
  const std::scoped_lock lock{mutex_};
  return orders_.drain;
}

bool Presence::is_in_touch() const {
  const std::scoped_lock lock{mutex_};
  return !fault_ && !files_.hangs() && Clock::now() - renewed_at_ < options_.lease / 2;
}

}  // namespace tidepool::cluster
