// The fake libnvidia-ml.so.1, which reports processes and free memory. It uses the product's declarations,
// which tests/pool/cuda/abi_test.cpp checks against NVIDIA's layout.

#include "tests/support/cuda/entry.h"

using namespace tidepool::cuda;
using namespace tidepool::test;

namespace {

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

int nvmlDeviceGetMemoryInfo(const Card* device, NvmlMemory* memory) {
  return perform(__func__, [&](DriverState& state) {
    const std::size_t free = state.free_memory(device->uuid_byte == cards[0].uuid_byte ? 0 : 1);
    *memory = {device->memory, free, device->memory - free};
  });
}

int nvmlDeviceGetComputeRunningProcesses_v2(const Card* device, unsigned* count, NvmlProcessInfo* list) {
  const auto processes = FakeCudaDriver::find()->processes_on(device->uuid);
  require(processes.size() <= *count, "the list of processes has no room");
  *count = 0;
  for (const FakeCudaDriver::Process& process : processes) {
    list[(*count)++] = {process.number, process.bytes};
  }
  return 0;
}
}
