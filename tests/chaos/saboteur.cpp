#include "tests/chaos/saboteur.h"

#include <algorithm>
#include <csignal>

namespace tidepool::test::chaos {
namespace {

constexpr std::uint64_t most_interruptions = 7;
constexpr std::size_t jobs_for_a_blind_blow = 4;

bool hits_service(Harm harm) { return harm == Harm::kill_service || harm == Harm::terminate_service; }

int signal_for(Harm harm) {
  return harm == Harm::terminate_service ? SIGTERM : harm == Harm::stop_worker ? SIGSTOP : SIGKILL;
}

}  // namespace

Saboteur::Saboteur(Setting setting, std::uint32_t seed)
    : setting_(std::move(setting)), random_(seed), runs_(setting_.orders.size()) {
  start_service();
}

Saboteur::~Saboteur() {
  setting_.watch.finish();
  for (const Victim& worker : workers_) {
    worker.signal(SIGKILL);
  }
}

void Saboteur::act() {
  if (!service_->process.running()) {
    check_exit();
    start_service();
  }
  find_workers();
  for (const Json& job : setting_.client.list("&state=running").value_or(wire::json::array{})) {
    const Order& order = setting_.orders.at(order_of(job));
    if (number_at(job, "/interruptions") >= most_interruptions) {
      const std::scoped_lock lock{mutex_};
      spare_service_ = true;
    }
    const auto worker = std::ranges::find_if(
        workers_, [&](const Victim& one) { return one.works_in(setting_.media / order.folder()); });
    if (worker != workers_.end()) {
      aim_at(order, *worker);
    }
  }
  for (; blind_blows_ < setting_.client.ended() / jobs_for_a_blind_blow; ++blind_blows_) {
    due_.emplace(Clock::now() + std::chrono::milliseconds{random_() % 1000}, [this] { strike_blindly(); });
  }
  while (!due_.empty() && due_.begin()->first <= Clock::now()) {
    due_.extract(due_.begin()).mapped()();
  }
}

Service& Saboteur::relent() {
  std::unique_lock lock{mutex_};
  relented_ = true;
  const bool struck = !expected_exits_.empty();
  lock.unlock();
  if (struck) {
    check_exit();
    start_service();
  }
  return *service_;
}

std::size_t Saboteur::workers_left() {
  find_workers();
  return workers_.size();
}

std::map<std::string, unsigned> Saboteur::tally() const {
  const std::scoped_lock lock{mutex_};
  return tally_;
}

void Saboteur::start_service() {
  service_.emplace(
      setting_.media, setting_.state,
      Words{"--max-jobs", "3", "--budget", "2GiB", "--drain-timeout", "1s", "--stall-timeout", "3s"});
  service_process_ = Victim::child_of(::getpid(), service_->process.pid());
  if (!service_process_) {
    throw std::runtime_error{"the kernel gives no pidfd for the service"};
  }
  setting_.client.set_url(service_->url());
  const std::scoped_lock lock{mutex_};
  expected_exits_.clear();
  spare_service_ = false;
}

void Saboteur::check_exit() {
  setting_.client.set_url({});
  const Exit exit = service_->process.wait();
  const std::scoped_lock lock{mutex_};
  EXPECT_THAT(expected_exits_, testing::Contains(exit.status)) << exit.err;
  EXPECT_THAT(exit.err, testing::Not(testing::ContainsRegex("SIG(SEGV|ABRT|BUS|ILL|FPE)")));
}

void Saboteur::find_workers() {
  std::erase_if(workers_, std::mem_fn(&Victim::has_ended));
  for (const pid_t pid : service_->process.children()) {
    const std::optional<Victim> worker = Victim::child_of(service_->process.pid(), pid);
    if (worker && !worker->has_ended() && std::ranges::count(workers_, pid, &Victim::pid) == 0) {
      workers_.push_back(*worker);
    }
  }
}

void Saboteur::aim_at(const Order& order, const Victim& worker) {
  Run& run = runs_[order.number];
  if (std::exchange(run.worker, worker.pid()) == worker.pid() || run.blows_dealt == order.blows.size()) {
    return;
  }
  const Blow& blow = order.blows[run.blows_dealt++];
  const auto deal = [this, &order, &blow, victim = hits_service(blow.harm) ? *service_process_ : worker] {
    strike(blow.harm, blow.at_name == 0 ? "midway" : "while publishing", victim, order.number);
  };
  if (blow.at_name == 0) {
    due_.emplace(Clock::now() + blow.delay, deal);
  } else {
    setting_.watch.set_trap(order.number, blow.at_name, deal);
  }
}

// These also meet probes, submissions, a drain, and a service that is clearing up after the last one.
void Saboteur::strike_blindly() {
  if (random_() % 2 == 0 || workers_.empty()) {
    strike(Harm::kill_service, "at any time", *service_process_);
  } else {
    strike(Harm::kill_worker, "at any time", workers_[random_() % workers_.size()]);
  }
}

void Saboteur::strike(Harm harm, const std::string& when, const Victim& victim, std::size_t order) {
  const std::scoped_lock lock{mutex_};
  if (relented_ || (spare_service_ && hits_service(harm))) {
    return;
  }
  if (harm == Harm::cancel) {
    setting_.client.cancel(order);
    ++tally_["cancel " + when];
    return;
  }
  const int number = signal_for(harm);
  if (victim.signal(number)) {
    ++tally_[std::string{"SIG"} + ::sigabbrev_np(number) +
             (hits_service(harm) ? " of the service " : " of a worker ") + when];
    if (hits_service(harm)) {
      expected_exits_.insert(number == SIGTERM ? 0 : 128 + number);
    }
  }
}

}  // namespace tidepool::test::chaos
