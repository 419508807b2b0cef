#pragma once

#include <csignal>
#include <functional>
#include <vector>

#include "service/wire/json.h"

namespace tidepool::cli {

/// While it lives, a crash of the process, as in a GPU driver, is reported as the error `worker_crashed` and
/// ends it with status 1. One may exist at a time, and one thread uses it.
///
/// Only that thread has an alternate stack, so another that overflows its own still dies unreported.
class CrashReport {
 public:
  /// What `--json` prints for an error; empty to print nothing on standard output. A signal handler can build
  /// nothing, so this is called in advance, and not kept.
  using Form = std::function<wire::json::object(const Error&)>;

  explicit CrashReport(const Form& form);
  CrashReport(const CrashReport&) = delete;
  CrashReport& operator=(const CrashReport&) = delete;
  ~CrashReport();

  /// Replaces what a crash will print.
  void update(const Form& form);

 private:
  bool terminal_;
  std::vector<char> stack_;
  stack_t previous_stack_{};
  std::vector<struct sigaction> previous_actions_;
};

}  // namespace tidepool::cli
