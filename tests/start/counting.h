#pragma once

#include <map>

#include "tests/e2e/harness.h"

namespace tidepool::test {

/// Counts the work that call_log.cpp notes in the programs that are started through `logged`.
class CountedWork : public EndToEnd {
 protected:
  using Counts = std::map<std::string, int>;

  CountedWork() { std::filesystem::copy_file(TIDEPOOL_CALL_LOG, preloaded); }

  [[nodiscard]] Words logged() const {
    return {"env", "LD_PRELOAD=" + preloaded.native(), "CALL_LOG=" + (state / "calls").native()};
  }

  /// The work since the last call. Call it while nothing runs.
  Counts work() {
    Counts counts;
    std::istringstream lines{contents_of(state / "calls")};
    for (std::string line; std::getline(lines, line);) {
      ++counts[line];
    }
    std::filesystem::remove(state / "calls");
    return counts;
  }

  const std::filesystem::path preloaded = state / "libcall-log.so";
};

}  // namespace tidepool::test
