// libnvidia-ml.so.1, as far as it lists processes.

#include <cstdint>

#include "tests/support/cuda/machine.h"

using namespace tidepool::test;

namespace {

struct ProcessInfo {
  unsigned pid;
  std::uint64_t used_gpu_memory;
  unsigned gpu_instance;
  unsigned compute_instance;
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
