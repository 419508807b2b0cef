#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <dlfcn.h>

namespace tidepool::test {

/// Lets a test configure and inspect the fake CUDA driver. Thread-safe.
class FakeCudaDriver {
 public:
  static constexpr std::size_t context_bytes = std::size_t{529} << 20U;

  struct Process {
    unsigned number;
    std::size_t bytes;
  };

  struct Settings {
    bool peer_access = false;
    /// The ID under which NVML lists this process. With zero it is not listed.
    unsigned process_number = 4'000'001;
    /// These processes use the first GPU.
    std::vector<Process> other_processes;
    /// These replace `other_processes` when the next context is created.
    std::optional<std::vector<Process>> later_processes;
  };

  struct LiveObjects {
    std::size_t contexts = 0;
    std::size_t streams = 0;
    std::size_t allocations = 0;
    std::size_t registrations = 0;
    std::size_t registered_bytes = 0;

    bool operator==(const LiveObjects&) const = default;
  };

  /// Loads the driver. Returns null if it is missing or is the real one.
  static FakeCudaDriver* find() {
    void* library = ::dlopen("libcuda.so.1", RTLD_NOW);
    void* entry = library == nullptr ? nullptr : ::dlsym(library, "tidepool_fake_driver");
    return entry == nullptr ? nullptr : reinterpret_cast<FakeCudaDriver* (*)()>(entry)();
  }

  /// Also clears the call counts and any pending failures.
  virtual void configure(const Settings& settings) = 0;
  /// Makes one call of that symbol return `status`, after `passes` more calls have succeeded.
  virtual void fail(const std::string& call, int status, int passes = 0) = 0;
  /// How often each symbol has been called.
  [[nodiscard]] virtual std::map<std::string, int> calls() = 0;
  [[nodiscard]] virtual LiveObjects live_objects() = 0;
  /// The processes that the fake NVML lists for a GPU.
  [[nodiscard]] virtual std::vector<Process> processes_on(const std::string& uuid) = 0;

 protected:
  ~FakeCudaDriver() = default;
};

}  // namespace tidepool::test
