#include "api/cli/output/crash_report.h"

#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <memory>

#include <fmt/format.h>
#include <unistd.h>

#include "api/cli/output/streams.h"
#include "service/queue/errors.h"

namespace tidepool::cli {
namespace {

// GLib ends a process with SIGTRAP after a fatal error.
constexpr std::array fatal_signals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
constexpr Bytes stack_size = kib(64);

struct CrashText {
  int signal = 0;
  std::string err;
  std::string out;
};
using CrashTexts = std::array<CrashText, fatal_signals.size()>;

/// Whoever swaps the pointer out owns it, so the texts are never freed while a signal handler uses them.
std::atomic<const CrashTexts*> prepared = nullptr;
std::atomic_flag crashed;
static_assert(decltype(prepared)::is_always_lock_free);

void replace_texts(std::unique_ptr<const CrashTexts> texts) {
  texts.reset(prepared.exchange(texts.release()));
}

void on_crash(int signal) {
  // Several threads may crash at once. The first reports the crash and exits, while the others wait here.
  while (crashed.test_and_set()) {
    ::pause();
  }
  if (const CrashTexts* texts = prepared.exchange(nullptr)) {
    for (const CrashText& text : *texts) {
      if (text.signal == signal) {
        write_all(STDOUT_FILENO, text.out);
        write_all(STDERR_FILENO, text.err);
      }
    }
  }
  ::_exit(EXIT_FAILURE);
}

}  // namespace

CrashReport::CrashReport(const ErrorJson& as_json)
    : terminal_(terminal_size(STDERR_FILENO).has_value()),
      stack_(stack_size.count()),
      previous_actions_(fatal_signals.size()) {
  update(as_json);
  const stack_t stack{.ss_sp = stack_.data(), .ss_size = stack_.size()};
  ::sigaltstack(&stack, &previous_stack_);
  struct sigaction action{};
  action.sa_handler = on_crash;
  action.sa_flags = SA_ONSTACK;
  sigfillset(&action.sa_mask);
  for (std::size_t i = 0; i < fatal_signals.size(); ++i) {
    ::sigaction(fatal_signals.at(i), &action, &previous_actions_[i]);
  }
}

CrashReport::~CrashReport() {
  for (std::size_t i = 0; i < fatal_signals.size(); ++i) {
    ::sigaction(fatal_signals[i], &previous_actions_[i], nullptr);
  }
  ::sigaltstack(&previous_stack_, nullptr);
  replace_texts(nullptr);
  // If another thread is reporting a crash, wait for the exit, so that the caller prints no result as well.
  while (crashed.test()) {
    ::pause();
  }
}

void CrashReport::update(const ErrorJson& as_json) {
  auto texts = std::make_unique<CrashTexts>();
  for (std::size_t i = 0; i < fatal_signals.size(); ++i) {
    const int signal = fatal_signals.at(i);
    const Error error = fail(errc::worker_crashed, fmt::format("the process crashed with SIG{} ({})",
                                                               ::sigabbrev_np(signal), ::sigdescr_np(signal)))
                            .value();
    texts->at(i) = {signal, fmt::format("{}{}\n", terminal_ ? erase_line : "", error_line(error)),
                    as_json ? json_text(as_json(error)) : ""};
  }
  replace_texts(std::move(texts));
}

}  // namespace tidepool::cli
