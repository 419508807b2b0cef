#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "tests/support/render-node/gem.h"
#include "tests/support/render-node/handle_table.h"
#include "tests/support/render-node/posix.h"
#include "tests/support/render-node/settings.h"

namespace render_node {

/// What the kernel would keep for the whole device.
struct KernelState {
  explicit KernelState(const Settings& chosen) : settings(chosen), heap(chosen.limit_bytes) {}

  const Settings settings;
  GemHeap heap;
  std::map<FileId, std::shared_ptr<GemObject>> exported;  ///< Objects that an open dma-buf keeps alive.
  uint32_t last_context_id = 0;                           ///< Address spaces are numbered from it too.
  uint64_t batches = 0;
  uint64_t gpu_timestamp = 0;
  Clock::time_point gpu_idle_at;
};

struct Ioctl {
  unsigned long request = 0;
  void* argument = nullptr;
  std::string holder;  ///< The libva call to charge, if `acquires_memory(request)`.
};

struct IoctlResult {
  int error = 0;                                 ///< An errno value.
  std::optional<Clock::time_point> block_until;  ///< The caller sleeps until then, after unlocking.
};

bool is_drm_request(unsigned long request);

/// Whether `request` can give an object a new holder.
bool acquires_memory(unsigned long request);

/// Answers one DRM request of the client that owns `handles`. Never blocks; not synchronised.
IoctlResult handle_ioctl(KernelState& kernel, HandleTable& handles, const Ioctl& call);

/// The object that GEM_MMAP_OFFSET gave `offset` for, or null.
std::shared_ptr<GemObject> object_at_map_offset(const HandleTable& handles, uint64_t offset);

}  // namespace render_node
