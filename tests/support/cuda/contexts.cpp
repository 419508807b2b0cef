// The entry points for contexts and their streams.

#include <algorithm>

#include "tests/support/cuda/entry.h"

using namespace tidepool::cuda;
using namespace tidepool::test;

extern "C" {

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return perform(__func__, [&](Machine& m) {
    CUcontext& primary = m.primaries[m.card_of(device)];
    primary = primary == nullptr ? m.create_context(m.card_of(device)) : primary;
    ++primary->retained;
    *context = primary;
  });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  return perform(__func__, [&](Machine& m) {
    CUcontext& primary = m.primaries[m.card_of(device)];
    require(primary != nullptr, "a primary context was released too often");
    if (--primary->retained == 0) {
      m.destroy_context(primary);
      primary = nullptr;
    }
  });
}

CUresult cuCtxCreate_v2(CUcontext* context, unsigned /*flags*/, CUdevice device) {
  return perform(__func__, [&](Machine& m) {
    *context = m.create_context(m.card_of(device));
    Machine::stack().push_back(*context);
  });
}

CUresult cuCtxDestroy_v2(CUcontext context) {
  return perform(__func__, [&](Machine& m) { m.destroy_context(context); });
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  return perform(__func__, [&](Machine& m) {
    require(m.contexts.contains(context), "a context was used after it was destroyed");
    Machine::stack().push_back(context);
  });
}

CUresult cuCtxPopCurrent_v2(CUcontext* context) {
  return perform(__func__, [&](Machine& m) {
    CUcontext popped = m.current();
    if (context != nullptr) {
      *context = popped;
    }
    Machine::stack().pop_back();
  });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return perform(__func__, [&](Machine& m) {
    *device = static_cast<CUdevice>(std::ranges::find(m.visible, m.current()->card) - m.visible.begin());
  });
}

CUresult cuCtxSetLimit(CUlimit /*limit*/, std::size_t /*value*/) {
  return perform(__func__, [](Machine& m) { (void)m.current(); });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned /*flags*/) {
  return attempt(__func__, [&](Machine& m) {
    require(m.settings.peer_access && m.contexts.contains(peer), "there is no such peer");
    return m.current()->peers.insert(peer).second ? CUDA_SUCCESS : status::peer_access_already_enabled;
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  return perform(__func__, [&](Machine& m) {
    auto made = std::make_unique<CUstream_st>(CUstream_st{m.current()});
    *stream = made.get();
    m.streams.emplace(*stream, std::move(made));
  });
}

CUresult cuStreamDestroy_v2(CUstream stream) {
  return perform(__func__, [&](Machine& m) {
    Machine::drain(m.stream(stream));
    m.streams.erase(stream);
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return perform(__func__, [&](Machine& m) { Machine::drain(m.stream(stream)); });
}
}
