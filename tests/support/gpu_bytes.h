#pragma once

#include <cstdint>

#include <dlfcn.h>

namespace tidepool::test {

/// This process's bytes on the emulated render node.
inline std::uint64_t gpu_bytes() {
  return reinterpret_cast<std::uint64_t (*)()>(dlsym(RTLD_DEFAULT, "render_node_live_bytes"))();
}

}  // namespace tidepool::test
