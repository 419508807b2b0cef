#include "pool/ticker.h"

#include <condition_variable>
#include <csignal>
#include <mutex>

#include <pthread.h>

namespace tidepool::detail {
namespace {

/// Blocks signals within a scope, so that a thread started there inherits the mask.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
      sigdelset(&all, fault);
    }
    ::pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

void run(const std::stop_token& stop, const std::function<void()>& tick) {
  ::pthread_setname_np(::pthread_self(), "tidepool-timer");
  std::mutex mutex;
  std::condition_variable_any nothing;
  std::unique_lock lock{mutex};
  while (!nothing.wait_for(lock, stop, Ticker::interval, [&] { return stop.stop_requested(); })) {
    try {
      tick();
    } catch (...) {  // NOLINT(bugprone-empty-catch): there is no caller to tell; the next tick retries.
    }
  }
}

}  // namespace

Ticker::Ticker(std::function<void()> tick) {
  const SignalsBlocked blocked;
  thread_ = std::jthread{run, std::move(tick)};
}

Ticker::~Ticker() {
  if (thread_.get_id() == std::this_thread::get_id()) {
    thread_.request_stop();
    thread_.detach();
  }
}

}  // namespace tidepool::detail
