#include "service/worker/stop_signal.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

namespace tidepool::jobs {
namespace {

constexpr int duplicate_signal_ms = 1000;

void wait_for_any(std::array<pollfd, 3> sources, int timeout_ms) {
  while (::poll(sources.data(), sources.size(), timeout_ms) < 0 && errno == EINTR) {
  }
}

}  // namespace

Result<std::unique_ptr<StopSignal>> StopSignal::watch(const StopOptions& options) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  if (struct sigaction now{}; ::sigaction(SIGHUP, nullptr, &now) == 0 && now.sa_handler != SIG_IGN) {
    sigaddset(&signals, SIGHUP);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  std::unique_ptr<StopSignal> self{new StopSignal};
  self->signals_ = UniqueFd{::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)};
  self->wake_ = UniqueFd{::eventfd(0, EFD_CLOEXEC)};
  if (!self->signals_ || !self->wake_) {
    return fail(errc::internal, "cannot watch for signals: " + std::generic_category().message(errno));
  }
  self->thread_ = std::jthread{
      [watcher = self.get(), options](const std::stop_token& closing) { watcher->wait(closing, options); }};
  return self;
}

void StopSignal::wait(const std::stop_token& closing, const StopOptions& options) {
  const std::stop_callback wake{closing, [this] { ::eventfd_write(wake_.get(), 1); }};
  const pollfd woken{wake_.get(), POLLIN, 0};
  const pollfd signalled{options.control_socket < 0 ? signals_.get() : -1, POLLIN, 0};
  const pollfd nothing{-1, 0, 0};

  wait_for_any({woken, signalled, {options.control_socket, POLLRDHUP, 0}}, -1);
  if (closing.stop_requested()) {
    return;
  }
  stop_.request_stop();

  if (options.exit_timeout) {
    wait_for_any({woken, nothing, nothing}, static_cast<int>(options.exit_timeout->count()));
  } else {
    // timeout(1) and sudo can deliver one signal twice, which is not a second request.
    wait_for_any({woken, nothing, nothing}, duplicate_signal_ms);
    for (signalfd_siginfo taken{}; ::read(signals_.get(), &taken, sizeof taken) > 0;) {
    }
    wait_for_any({woken, signalled, nothing}, -1);
  }
  if (!closing.stop_requested()) {
    std::_Exit(EXIT_FAILURE);
  }
}

}  // namespace tidepool::jobs
