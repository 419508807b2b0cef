// The entry points for statuses and devices.

#include <cstdio>
#include <cstring>

#include "tests/support/cuda/entry.h"

using namespace tidepool::cuda;
using namespace tidepool::test;

extern "C" {

CUresult cuInit(unsigned /*flags*/) {
  return attempt(__func__,
                 [](DriverState& state) { return state.visible.empty() ? status::no_device : CUDA_SUCCESS; });
}

CUresult cuGetErrorName(CUresult code, const char** name) {
  *name = code == status::out_of_memory ? "CUDA_ERROR_OUT_OF_MEMORY"
          : code == status::no_device   ? "CUDA_ERROR_NO_DEVICE"
          : code == CUDA_ERROR_UNKNOWN  ? "CUDA_ERROR_UNKNOWN"
                                        : nullptr;
  return *name == nullptr ? status::invalid_value : CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult /*code*/, const char** text) {
  *text = "injected failure";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  return perform(__func__, [&](DriverState& state) { *count = static_cast<int>(state.visible.size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return attempt(__func__, [&](DriverState& state) {
    *device = ordinal;
    return ordinal >= 0 && ordinal < std::ssize(state.visible) ? CUDA_SUCCESS : status::invalid_device;
  });
}

CUresult cuDeviceGetName(char* name, int room, CUdevice device) {
  return perform(__func__, [&](DriverState& state) {
    std::snprintf(name, room, "%s", cards.at(state.card_of(device)).name);
  });
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  return perform(__func__, [&](DriverState& state) {
    std::memset(uuid, cards.at(state.card_of(device)).uuid_byte, sizeof *uuid);
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return perform(__func__, [&](DriverState& state) {
    *value = attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ? cards.at(state.card_of(device)).bus : 0;
  });
}

CUresult cuDeviceTotalMem_v2(std::size_t* bytes, CUdevice device) {
  return perform(__func__, [&](DriverState& state) { *bytes = cards.at(state.card_of(device)).memory; });
}

CUresult cuDeviceCanAccessPeer(int* possible, CUdevice from, CUdevice to) {
  return perform(__func__,
                 [&](DriverState& state) { *possible = state.settings.peer_access && from != to ? 1 : 0; });
}
}
