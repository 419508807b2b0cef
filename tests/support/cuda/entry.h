#pragma once

#include <functional>

#include "tests/support/cuda/driver_state.h"

namespace tidepool::test {

/// Runs the body of an entry point that returns its own status. `call` is the entry point's `__func__`.
inline CUresult attempt(const char* call, const std::function<CUresult(DriverState&)>& body) {
  return DriverState::instance().enter(call, body);
}

/// Runs the body of an entry point that succeeds unless a test has injected a failure.
inline CUresult perform(const char* call, const std::function<void(DriverState&)>& body) {
  return attempt(call, [&](DriverState& state) {
    body(state);
    return CUDA_SUCCESS;
  });
}

}  // namespace tidepool::test
