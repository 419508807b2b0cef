#pragma once

#include <csignal>
#include <functional>

#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <tidepool/pool/budget.h>
#include <unistd.h>

#include "tests/support/environment.h"
#include "tests/support/service/scratch.h"

namespace tidepool::test {

inline Demand host_bytes(std::uint64_t bytes) { return {Domain::host(), Bytes{bytes}}; }

/// A forked process that runs `body` and then stays until it is killed, which its destructor does with
/// SIGKILL.
class Forked {
 public:
  explicit Forked(const std::function<void()>& body) : pid_(::fork()) {
    if (pid_ == 0) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      try {
        body();
      } catch (...) {
        ::_exit(1);
      }
      stay();
    }
  }
  Forked(const Forked&) = delete;
  ~Forked() {
    int status = 0;
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, &status, 0);
    EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL)
        << "it ended by itself, with status " << status;
  }

  [[noreturn]] static void stay() {
    for (;;) {
      ::pause();
    }
  }
  [[nodiscard]] pid_t pid() const { return pid_; }

 private:
  pid_t pid_;
};

/// Keeps named budgets in a folder of its own.
class NamedBudgets {
 protected:
  static Budget join(std::optional<std::uint64_t> limit = {}) {
    return must(Budget::open("farm", {limit ? std::optional{Bytes{*limit}} : std::nullopt, {}}));
  }
  [[nodiscard]] std::filesystem::path file() const {
    return folder / ("tidepool-" + std::to_string(::geteuid()) + "-farm");
  }

  ScratchFolder folder;
  Variable place{"TIDEPOOL_BUDGET_DIR", folder.path()};
};

}  // namespace tidepool::test
