#pragma once

#include <functional>

#include "tests/support/cuda/machine.h"

namespace tidepool::test {

/// The body of an entry point that can fail by itself. `call` is the entry point's `__func__`.
inline CUresult attempt(const char* call, const std::function<CUresult(Machine&)>& body) {
  return Machine::instance().enter(call, body);
}

/// The body of one that fails only when a test says so.
inline CUresult perform(const char* call, const std::function<void(Machine&)>& body) {
  return attempt(call, [&](Machine& machine) {
    body(machine);
    return CUDA_SUCCESS;
  });
}

}  // namespace tidepool::test
