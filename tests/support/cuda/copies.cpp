// The entry points that copy.

#include <cstring>

#include "tests/support/cuda/entry.h"

using namespace tidepool::cuda;
using namespace tidepool::test;

namespace {

struct Side {
  CUmemorytype type;
  const void* host;
  CUdeviceptr device;
  std::size_t offset;
  std::size_t pitch;
  /// The context that the caller says owns the memory.
  CUcontext context;
  bool pinned = false;
};

struct Copy {
  Side from;
  Side to;
  std::size_t width;
  std::size_t rows;

  [[nodiscard]] std::size_t extent(const Side& side) const {
    return side.offset + side.pitch * (rows - 1) + width;
  }

  std::byte* resolve(DriverState& state, const Side& side) const {
    if (side.type == CU_MEMORYTYPE_HOST) {
      require(!side.pinned || state.registration_at(side.host) != nullptr,
              "memory was unregistered during a copy");
      return static_cast<std::byte*>(const_cast<void*>(side.host)) + side.offset;
    }
    auto* found = state.allocation_at(side.device);
    require(found != nullptr && side.device - found->first + extent(side) <= found->second.bytes.size(),
            "a copy is out of range");
    require(found->second.context == side.context, "a copy names memory of another context");
    return found->second.bytes.data() + (side.device - found->first) + side.offset;
  }

  void run(DriverState& state) const {
    const std::byte* source = resolve(state, from);
    std::byte* target = resolve(state, to);
    for (std::size_t row = 0; row < rows; ++row) {
      std::memcpy(target + row * to.pitch, source + row * from.pitch, width);
    }
  }
};

CUresult queue(DriverState& state, Copy copy, CUstream handle) {
  bool pageable = false;
  for (Side* side : {&copy.from, &copy.to}) {
    require(copy.rows > 0 && copy.width > 0 && copy.width <= side->pitch,
            "a copy's rows do not fit its pitch");
    const auto* registration = side->type == CU_MEMORYTYPE_HOST ? state.registration_at(side->host) : nullptr;
    if (registration != nullptr) {
      const auto& [start, registered] = *registration;
      if (reinterpret_cast<std::uintptr_t>(side->host) + copy.extent(*side) > start + registered.size) {
        return status::invalid_value;
      }
      require(registered.portable || registered.context == state.current(), "a registration is not portable");
      side->pinned = true;
    }
    pageable |= side->type == CU_MEMORYTYPE_HOST && !side->pinned;
  }
  CUstream_st& stream = state.stream(handle);
  stream.queued.emplace_back([&state, copy] { copy.run(state); });
  if (pageable) {
    DriverState::drain(stream);
  }
  return CUDA_SUCCESS;
}

}  // namespace

extern "C" {

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D* c, CUstream stream) {
  return attempt(__func__, [&](DriverState& state) {
    const Side from{c->srcMemoryType, c->srcHost,     c->srcDevice, c->srcY * c->srcPitch + c->srcXInBytes,
                    c->srcPitch,      state.current()};
    const Side to{c->dstMemoryType, c->dstHost,     c->dstDevice, c->dstY * c->dstPitch + c->dstXInBytes,
                  c->dstPitch,      state.current()};
    return queue(state, {from, to, c->WidthInBytes, c->Height}, stream);
  });
}

CUresult cuMemcpy3DPeerAsync(const PeerCopy* c, CUstream stream) {
  return attempt(__func__, [&](DriverState& state) {
    require(c->depth == 1, "copies of volumes are not imitated");
    // A real driver would stage such a copy through memory that no budget counts.
    require(c->from.context->card == c->to.context->card || c->from.context->peers.contains(c->to.context),
            "a copy between GPUs has no peer access");
    const auto side = [](const PeerCopy::Endpoint& s) {
      return Side{s.memory_type, s.host, s.device, s.y * s.pitch + s.x_bytes, s.pitch, s.context};
    };
    return queue(state, {side(c->from), side(c->to), c->width_bytes, c->height}, stream);
  });
}
}
