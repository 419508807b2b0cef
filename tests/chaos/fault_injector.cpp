#include "tests/chaos/fault_injector.h"

#include <algorithm>
#include <csignal>

namespace tidepool::test::chaos {
namespace {

constexpr std::uint64_t most_interruptions = 7;
constexpr std::size_t jobs_per_random_fault = 4;

bool targets_service(FaultKind kind) {
  return kind == FaultKind::kill_service || kind == FaultKind::terminate_service;
}

int signal_for(FaultKind kind) {
  return kind == FaultKind::terminate_service ? SIGTERM : kind == FaultKind::stop_worker ? SIGSTOP : SIGKILL;
}

}  // namespace

FaultInjector::FaultInjector(Context context, std::uint32_t seed)
    : context_(std::move(context)), random_(seed), runs_(context_.test_jobs.size()) {
  start_service();
}

FaultInjector::~FaultInjector() {
  context_.watch.finish();
  for (const ProcessHandle& worker : workers_) {
    worker.signal(SIGKILL);
  }
}

void FaultInjector::step() {
  if (!service_->process.running()) {
    check_exit();
    start_service();
  }
  find_workers();
  for (const Json& job : context_.client.list("&state=running").value_or(wire::json::array{})) {
    const TestJob& test_job = context_.test_jobs.at(test_job_of(job));
    if (number_at(job, "/interruptions") >= most_interruptions) {
      const std::scoped_lock lock{mutex_};
      protect_service_ = true;
    }
    const auto worker = std::ranges::find_if(
        workers_, [&](const ProcessHandle& one) { return one.works_in(context_.media / test_job.folder()); });
    if (worker != workers_.end()) {
      schedule_fault(test_job, *worker);
    }
  }
  for (; random_faults_ < context_.client.ended() / jobs_per_random_fault; ++random_faults_) {
    due_.emplace(Clock::now() + std::chrono::milliseconds{random_() % 1000}, [this] { inject_at_random(); });
  }
  while (!due_.empty() && due_.begin()->first <= Clock::now()) {
    due_.extract(due_.begin()).mapped()();
  }
}

Service& FaultInjector::stop_injecting() {
  std::unique_lock lock{mutex_};
  stopped_ = true;
  const bool signalled = !expected_exits_.empty();
  lock.unlock();
  if (signalled) {
    check_exit();
    start_service();
  }
  return *service_;
}

std::size_t FaultInjector::workers_left() {
  find_workers();
  return workers_.size();
}

std::map<std::string, unsigned> FaultInjector::counts() const {
  const std::scoped_lock lock{mutex_};
  return counts_;
}

void FaultInjector::start_service() {
  service_.emplace(
      context_.media, context_.state,
      Words{"--max-jobs", "3", "--budget", "2GiB", "--drain-timeout", "1s", "--stall-timeout", "3s"});
  service_process_ = ProcessHandle::child_of(::getpid(), service_->process.pid());
  if (!service_process_) {
    throw std::runtime_error{"the kernel gives no pidfd for the service"};
  }
  context_.client.set_url(service_->url());
  const std::scoped_lock lock{mutex_};
  expected_exits_.clear();
  protect_service_ = false;
}

void FaultInjector::check_exit() {
  context_.client.set_url({});
  const Exit exit = service_->process.wait();
  const std::scoped_lock lock{mutex_};
  EXPECT_THAT(expected_exits_, testing::Contains(exit.status)) << exit.err;
  EXPECT_THAT(exit.err, testing::Not(testing::ContainsRegex("SIG(SEGV|ABRT|BUS|ILL|FPE)")));
}

void FaultInjector::find_workers() {
  std::erase_if(workers_, std::mem_fn(&ProcessHandle::has_ended));
  for (const pid_t pid : service_->process.children()) {
    const std::optional<ProcessHandle> worker = ProcessHandle::child_of(service_->process.pid(), pid);
    if (worker && !worker->has_ended() && std::ranges::count(workers_, pid, &ProcessHandle::pid) == 0) {
      workers_.push_back(*worker);
    }
  }
}

void FaultInjector::schedule_fault(const TestJob& test_job, const ProcessHandle& worker) {
  JobRun& run = runs_[test_job.number];
  if (std::exchange(run.worker, worker.pid()) == worker.pid() ||
      run.faults_injected == test_job.faults.size()) {
    return;
  }
  const Fault& fault = test_job.faults[run.faults_injected++];
  const auto fire = [this, &test_job, &fault,
                     target = targets_service(fault.kind) ? *service_process_ : worker] {
    inject(fault.kind, fault.at_name == 0 ? "midway" : "while publishing", target, test_job.number);
  };
  if (fault.at_name == 0) {
    due_.emplace(Clock::now() + fault.delay, fire);
  } else {
    context_.watch.set_trigger(test_job.number, fault.at_name, fire);
  }
}

// Random faults also hit probes, submissions, drains, and a service that is recovering from a crash.
void FaultInjector::inject_at_random() {
  if (random_() % 2 == 0 || workers_.empty()) {
    inject(FaultKind::kill_service, "at any time", *service_process_);
  } else {
    inject(FaultKind::kill_worker, "at any time", workers_[random_() % workers_.size()]);
  }
}

void FaultInjector::inject(FaultKind kind, const std::string& when, const ProcessHandle& target,
                           std::size_t test_job) {
  const std::scoped_lock lock{mutex_};
  if (stopped_ || (protect_service_ && targets_service(kind))) {
    return;
  }
  if (kind == FaultKind::cancel) {
    context_.client.cancel(test_job);
    ++counts_["cancel " + when];
    return;
  }
  const int number = signal_for(kind);
  if (target.signal(number)) {
    ++counts_[std::string{"SIG"} + ::sigabbrev_np(number) +
              (targets_service(kind) ? " of the service " : " of a worker ") + when];
    if (targets_service(kind)) {
      expected_exits_.insert(number == SIGTERM ? 0 : 128 + number);
    }
  }
}

}  // namespace tidepool::test::chaos
