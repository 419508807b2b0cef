#pragma once

#include <csignal>
#include <functional>
#include <vector>

#include "service/wire/json.h"

namespace tidepool::cli {

/// While this object exists, a crash of the process, for example in a GPU driver, is reported as the error
/// `worker_crashed`, with exit status 1. Only one may exist at a time, and only one thread may use it.
///
/// Only that thread has an alternate signal stack, so a stack overflow on another thread is not reported.
class CrashReport {
 public:
  /// Builds what `--json` prints for an error. If it is empty, nothing is printed on standard output. A
  /// signal handler cannot allocate, so the function is called in advance and is not kept.
  using ErrorJson = std::function<wire::json::object(const Error&)>;

  explicit CrashReport(const ErrorJson& as_json);
  CrashReport(const CrashReport&) = delete;
  CrashReport& operator=(const CrashReport&) = delete;
  ~CrashReport();

  /// Replaces what a crash will print.
  void update(const ErrorJson& as_json);

 private:
  bool terminal_;
  std::vector<char> stack_;
  stack_t previous_stack_{};
  std::vector<struct sigaction> previous_actions_;
};

}  // namespace tidepool::cli
