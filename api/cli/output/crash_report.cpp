#include "api/cli/output/crash_report.h"

#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <memory>

#include <fmt/format.h>
#include <unistd.h>

#include "api/cli/output/streams.h"
#include "api/cli/output/terminal.h"
#include "service/queue/errors.h"

namespace tidepool::cli {
namespace {

// GLib ends a process with SIGTRAP after a fatal error.
constexpr std::array fatal_signals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};
constexpr Bytes stack_size = kib(64);

struct Text {
  int signal = 0;
  std::string err;
  std::string out;
};
using Texts = std::array<Text, fatal_signals.size()>;

/// Whoever exchanges the pointer out owns it, so the texts are never freed under a handler.
std::atomic<const Texts*> prepared = nullptr;
std::atomic_flag crashed;
static_assert(decltype(prepared)::is_always_lock_free);

void replace_texts(std::unique_ptr<const Texts> texts) { texts.reset(prepared.exchange(texts.release())); }

void write_all(int fd, std::string_view text) {
  for (ssize_t written = 0; !text.empty() && (written = ::write(fd, text.data(), text.size())) > 0;) {
    text.remove_prefix(static_cast<std::size_t>(written));
  }
}

void on_crash(int signal) {
  // Several threads may crash together. The first reports, and ends the others.
  while (crashed.test_and_set()) {
    ::pause();
  }
  if (const Texts* texts = prepared.exchange(nullptr)) {
    for (const Text& text : *texts) {
      if (text.signal == signal) {
        write_all(STDOUT_FILENO, text.out);
        write_all(STDERR_FILENO, text.err);
      }
    }
  }
  ::_exit(EXIT_FAILURE);
}

}  // namespace

CrashReport::CrashReport(const Form& form)
    : terminal_(terminal_size(STDERR_FILENO).has_value()),
      stack_(stack_size.count()),
      previous_actions_(fatal_signals.size()) {
  update(form);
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
  // Another thread is reporting a crash, and the caller must not print a result beside that.
  while (crashed.test()) {
    ::pause();
  }
}

void CrashReport::update(const Form& form) {
  auto texts = std::make_unique<Texts>();
  for (std::size_t i = 0; i < fatal_signals.size(); ++i) {
    const int signal = fatal_signals.at(i);
    const Error error = fail(errc::worker_crashed, fmt::format("the process crashed with SIG{} ({})",
                                                               ::sigabbrev_np(signal), ::sigdescr_np(signal)))
                            .value();
    texts->at(i) = {signal, fmt::format("{}{}\n", terminal_ ? erase_line : "", error_line(error)),
                    form ? json_text(form(error)) : ""};
  }
  replace_texts(std::move(texts));
}

}  // namespace tidepool::cli
