// The entry points for contexts and their streams.

#include <algorithm>

#include "tests/support/cuda/entry.h"

using namespace tidepool::cuda;
using namespace tidepool::test;

extern "C" {

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return perform(__func__, [&](DriverState& state) {
    CUcontext& primary = state.primaries[state.card_of(device)];
    primary = primary == nullptr ? state.create_context(state.card_of(device)) : primary;
    ++primary->retained;
    *context = primary;
  });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  return perform(__func__, [&](DriverState& state) {
    CUcontext& primary = state.primaries[state.card_of(device)];
    require(primary != nullptr, "a primary context was released too often");
    if (--primary->retained == 0) {
      state.destroy_context(primary);
      primary = nullptr;
    }
  });
}

CUresult cuCtxCreate_v2(CUcontext* context, unsigned /*flags*/, CUdevice device) {
  return perform(__func__, [&](DriverState& state) {
    *context = state.create_context(state.card_of(device));
    DriverState::stack().push_back(*context);
  });
}

CUresult cuCtxDestroy_v2(CUcontext context) {
  return perform(__func__, [&](DriverState& state) { state.destroy_context(context); });
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  return perform(__func__, [&](DriverState& state) {
    require(state.contexts.contains(context), "a context was used after it was destroyed");
    DriverState::stack().push_back(context);
  });
}

CUresult cuCtxPopCurrent_v2(CUcontext* context) {
  return perform(__func__, [&](DriverState& state) {
    CUcontext popped = state.current();
    if (context != nullptr) {
      *context = popped;
    }
    DriverState::stack().pop_back();
  });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return perform(__func__, [&](DriverState& state) {
    *device = static_cast<CUdevice>(std::ranges::find(state.visible, state.current()->card) -
                                    state.visible.begin());
  });
}

CUresult cuCtxSetLimit(CUlimit /*limit*/, std::size_t /*value*/) {
  return perform(__func__, [](DriverState& state) { (void)state.current(); });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned /*flags*/) {
  return attempt(__func__, [&](DriverState& state) {
    require(state.settings.peer_access && state.contexts.contains(peer), "there is no such peer");
    return state.current()->peers.insert(peer).second ? CUDA_SUCCESS : status::peer_access_already_enabled;
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  return perform(__func__, [&](DriverState& state) {
    auto made = std::make_unique<CUstream_st>(CUstream_st{state.current()});
    *stream = made.get();
    state.streams.emplace(*stream, std::move(made));
  });
}

CUresult cuStreamDestroy_v2(CUstream stream) {
  return perform(__func__, [&](DriverState& state) {
    DriverState::drain(state.stream(stream));
    state.streams.erase(stream);
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return perform(__func__, [&](DriverState& state) { DriverState::drain(state.stream(stream)); });
}
}
