#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <dlfcn.h>

namespace tidepool::test {

/// What a test may ask of the stand-in driver, and do to it. Thread-safe.
class StandIn {
 public:
  static constexpr std::size_t context_bytes = std::size_t{529} << 20U;

  struct Process {
    unsigned number;
    std::size_t bytes;
  };

  struct Settings {
    bool peer_access = false;
    /// What NVML calls this process. Zero leaves it out.
    unsigned process_number = 4'000'001;
    /// On the first GPU.
    std::vector<Process> other_processes;
    /// These take their place while the next context is being made.
    std::optional<std::vector<Process>> later_processes;
  };

  struct Holdings {
    std::size_t contexts = 0;
    std::size_t streams = 0;
    std::size_t allocations = 0;
    std::size_t registrations = 0;
    std::size_t registered_bytes = 0;

    bool operator==(const Holdings&) const = default;
  };

  /// Loads the driver. Null where that is not the stand-in.
  static StandIn* find() {
    void* library = ::dlopen("libcuda.so.1", RTLD_NOW);
    void* entry = library == nullptr ? nullptr : ::dlsym(library, "tidepool_stand_in");
    return entry == nullptr ? nullptr : reinterpret_cast<StandIn* (*)()>(entry)();
  }

  /// Also forgets the counts of calls, and failures that are still to come.
  virtual void configure(const Settings& settings) = 0;
  /// Makes one call of that symbol return `status`, after `passes` more have gone through.
  virtual void fail(const std::string& call, int status, int passes = 0) = 0;
  /// How often each symbol has been called.
  [[nodiscard]] virtual std::map<std::string, int> calls() = 0;
  [[nodiscard]] virtual Holdings holdings() = 0;
  /// As NVML lists them.
  [[nodiscard]] virtual std::vector<Process> processes_on(const std::string& uuid) = 0;

 protected:
  ~StandIn() = default;
};

}  // namespace tidepool::test
