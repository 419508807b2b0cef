// libnvidia-ml.so.1, as far as it lists processes and free memory.

#include <cstdint>

#include "tests/support/cuda/entry.h"

using namespace tidepool::test;

namespace {

struct ProcessInfo {
  unsigned pid;
  std::uint64_t used_gpu_memory;
  unsigned gpu_instance;
  unsigned compute_instance;
};

struct MemoryInfo {
  std::uint64_t total;
  std::uint64_t free;
  std::uint64_t used;
};

constexpr int not_found = 6;

}  // namespace

extern "C" {

int nvmlInit_v2() { return 0; }

int nvmlDeviceGetHandleByUUID(const char* uuid, const Card** device) {
  for (const Card& card : cards) {
    if (std::string{uuid} == card.uuid) {
      *device = &card;
      return 0;
    }
  }
  return not_found;
}

int nvmlDeviceGetMemoryInfo(const Card* device, MemoryInfo* memory) {
  return perform(__func__, [&](Machine& machine) {
    const std::size_t free = machine.free_memory(device->uuid_byte == cards[0].uuid_byte ? 0 : 1);
    *memory = {device->memory, free, device->memory - free};
  });
}

int nvmlDeviceGetComputeRunningProcesses_v2(const Card* device, unsigned* count, ProcessInfo* list) {
  const auto processes = StandIn::find()->processes_on(device->uuid);
  require(processes.size() <= *count, "the list of processes has no room");
  *count = 0;
  for (const StandIn::Process& process : processes) {
    list[(*count)++] = {process.number, process.bytes};
  }
  return 0;
}
}
