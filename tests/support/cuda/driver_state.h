#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "pool/backends/cuda/api.h"
#include "tests/support/cuda/fake_driver.h"

struct CUstream_st {
  CUcontext context = nullptr;
  /// Work runs as late as CUDA allows, so that a test fails if the product forgets to synchronise.
  std::vector<std::function<void()>> queued;
};

struct CUctx_st {
  /// An index into `cards`.
  int card = 0;
  /// The reference count of a primary context.
  int retained = 0;
  std::set<CUcontext> peers;
  CUstream_st default_stream;
};

namespace tidepool::test {

struct Card {
  const char* name;
  const char* uuid;
  /// The value of every byte of the UUID.
  unsigned char uuid_byte;
  int bus;
  std::size_t memory;
};

/// `bin/nvidia-smi` must list the same cards.
inline constexpr std::array<Card, 2> cards{{
    {"Fake A", "GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0", 0xa0, 0x3b, std::size_t{8} << 30U},
    {"Fake B", "GPU-0b0b0b0b-0b0b-0b0b-0b0b-0b0b0b0b0b0b", 0x0b, 0xaf, std::size_t{5} << 30U},
}};

/// Aborts unless `condition` holds. It catches misuse that a real driver would ignore, or let corrupt memory.
void require(bool condition, const char* message);

/// The fake driver's state. Its entry points use the public members only inside `enter`.
class DriverState final : public FakeCudaDriver {
 public:
  struct Allocation {
    CUcontext context;
    std::vector<std::byte> bytes;
  };
  struct Registration {
    CUcontext context;
    std::size_t size;
    bool portable;
  };

  /// This bit is set in device addresses, so that dereferencing one on the host crashes.
  static constexpr CUdeviceptr device_bit = CUdeviceptr{1} << 55U;

  static DriverState& instance();
  /// Aborts if anything is still held.
  ~DriverState();

  /// Counts a call, and runs its body under the lock unless the call is to fail.
  CUresult enter(const char* call, const std::function<CUresult(DriverState&)>& body);

  /// The card behind a device's handle.
  [[nodiscard]] int card_of(CUdevice device) const;
  /// The contexts that this thread has pushed.
  [[nodiscard]] static std::vector<CUcontext>& stack();
  [[nodiscard]] CUcontext current() const;
  CUcontext create_context(int card);
  void destroy_context(CUcontext context);
  /// Null is the current context's default stream.
  [[nodiscard]] CUstream_st& stream(CUstream handle) const;
  static void drain(CUstream_st& stream);
  void drain_all();

  [[nodiscard]] std::size_t own_use(int card) const;
  [[nodiscard]] std::size_t free_memory(int card) const;
  /// These return the entry that contains the address, or null.
  [[nodiscard]] std::pair<const CUdeviceptr, Allocation>* allocation_at(CUdeviceptr address);
  [[nodiscard]] const std::pair<const std::uintptr_t, Registration>* registration_at(const void* host) const;

  void configure(const Settings& wanted) override;
  void fail(const std::string& call, int status, int passes) override;
  std::map<std::string, int> calls() override;
  LiveObjects live_objects() override;
  std::vector<Process> processes_on(const std::string& uuid) override;

  Settings settings;
  /// Cards by ordinal, after CUDA_VISIBLE_DEVICES.
  std::vector<int> visible;
  std::map<CUcontext, std::unique_ptr<CUctx_st>> contexts;
  std::map<int, CUcontext> primaries;
  std::map<CUstream, std::unique_ptr<CUstream_st>> streams;
  std::map<CUdeviceptr, Allocation> allocations;
  std::map<std::uintptr_t, Registration> registrations;

 private:
  struct Failure {
    int status;
    int passes;
  };

  DriverState();

  std::mutex mutex_;
  std::map<std::string, int> calls_;
  std::map<std::string, Failure> failures_;
};

}  // namespace tidepool::test
