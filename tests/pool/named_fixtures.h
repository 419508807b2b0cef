#pragma once

#include <csignal>
#include <functional>
#include <memory>
#include <new>

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <tidepool/pool/budget.h>
#include <unistd.h>

#include "tests/support/environment.h"
#include "tests/support/service/scratch.h"

namespace tidepool::test {

inline Demand host_bytes(std::uint64_t bytes) { return {Domain::host(), Bytes{bytes}}; }

/// Creates an object that this process shares with the children that it forks afterwards.
template <class T>
std::shared_ptr<T> make_shared_across_fork() {
  void* memory = ::mmap(nullptr, sizeof(T), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    throw std::bad_alloc{};
  }
  return {new (memory) T{}, [](T* object) { ::munmap(object, sizeof(T)); }};
}

/// A forked process that runs `body` and then sleeps until the destructor kills it with SIGKILL.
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
      sleep_forever();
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

  [[noreturn]] static void sleep_forever() {
    for (;;) {
      ::pause();
    }
  }
  [[nodiscard]] pid_t pid() const { return pid_; }

 private:
  pid_t pid_;
};

/// A fixture that keeps named budgets in a temporary folder.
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
