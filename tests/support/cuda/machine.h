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
#include "tests/support/cuda/stand_in.h"

struct CUstream_st {
  CUcontext context = nullptr;
  /// Work runs as late as it may, so that a missing wait shows.
  std::vector<std::function<void()>> queued;
};

struct CUctx_st {
  /// An index into `cards`.
  int card = 0;
  /// Of a primary context.
  int retained = 0;
  std::set<CUcontext> peers;
  CUstream_st default_stream;
};

namespace tidepool::test {

struct Card {
  const char* name;
  const char* uuid;
  /// Each byte of the UUID.
  unsigned char uuid_byte;
  int bus;
  std::size_t memory;
};

/// `bin/nvidia-smi` lists the same.
inline constexpr std::array<Card, 2> cards{{
    {"Stand-in A", "GPU-a0a0a0a0-a0a0-a0a0-a0a0-a0a0a0a0a0a0", 0xa0, 0x3b, std::size_t{8} << 30U},
    {"Stand-in B", "GPU-0b0b0b0b-0b0b-0b0b-0b0b-0b0b0b0b0b0b", 0x0b, 0xaf, std::size_t{5} << 30U},
}};

/// Aborts with a message. It stands for what a real driver would let corrupt memory or go unnoticed.
void require(bool holds, const char* complaint);

/// The state behind the stand-in's entry points, which use its members from within `enter`.
class Machine final : public StandIn {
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

  /// Set in device addresses, so that the host cannot read through them.
  static constexpr CUdeviceptr device_bit = CUdeviceptr{1} << 55U;

  static Machine& instance();
  /// Aborts if anything is still held.
  ~Machine();

  /// Counts a call, and runs its body under the lock unless the call is to fail.
  CUresult enter(const char* call, const std::function<CUresult(Machine&)>& body);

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
  /// The entries that hold that address, or null.
  [[nodiscard]] std::pair<const CUdeviceptr, Allocation>* allocation_at(CUdeviceptr address);
  [[nodiscard]] const std::pair<const std::uintptr_t, Registration>* registration_at(const void* host) const;

  void configure(const Settings& wanted) override;
  void fail(const std::string& call, int status, int passes) override;
  std::map<std::string, int> calls() override;
  Holdings holdings() override;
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

  Machine();

  std::mutex mutex_;
  std::map<std::string, int> calls_;
  std::map<std::string, Failure> failures_;
};

}  // namespace tidepool::test
