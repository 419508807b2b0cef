// This is the only file that connects the memory back ends to the pools.
#include "gst-plugin/pool/memory/choice.h"

#include <fmt/format.h>

#include "build_features.h"
#include "gst-plugin/pool/memory/host.h"
#include "gst-plugin/support/introspect.h"
#if TIDEPOOL_HAS_CUDA
#include "gst-plugin/pool/memory/cuda.h"
#endif
#if TIDEPOOL_HAS_VA
#include "gst-plugin/pool/memory/va_memory.h"
#endif

namespace tidepool::gst {
namespace {

constexpr bool has_va = TIDEPOOL_HAS_VA != 0;
constexpr bool has_cuda = TIDEPOOL_HAS_CUDA != 0;

constexpr const char* va_feature = "memory:VAMemory";
constexpr const char* cuda_feature = "memory:CUDAMemory";

/// A va element writes VA surfaces even if its caps say system memory.
bool comes_from_va(std::span<const LinkedStage> upstream) {
  return !upstream.empty() && plugin_of(upstream.back().element.get()) == "va";
}

}  // namespace

std::optional<PoolMemory> choose_memory(const GstCaps* caps, [[maybe_unused]] GstBufferPool* proposed,
                                        std::span<const LinkedStage> upstream,
                                        [[maybe_unused]] std::span<const LinkedStage> downstream) {
#if TIDEPOOL_HAS_VA
  // `leandec` reads its reference frames back, so it decodes only into host memory.
  const bool lean = !upstream.empty() && factory_of(upstream.back().element.get()) == "leandec";
  if (comes_from_va(upstream) || (is_va_pool(proposed) && !lean)) {
    return va_memory();
  }
#endif
  const bool system = has_feature(caps, GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY) && !comes_from_va(upstream);
#if TIDEPOOL_HAS_CUDA
  if (const auto neighbour = find_cuda_neighbour(upstream, downstream)) {
    if (neighbour->object && has_feature(caps, cuda_feature)) {
      return cuda_memory(*neighbour);
    }
    if (system) {
      return pinned_memory(neighbour->context);
    }
  }
#endif
  return system ? std::optional{host_memory()} : std::nullopt;
}

std::string explain_memory(const GstCaps* caps, std::span<const LinkedStage> upstream) {
  const auto unless = [](bool built, const char* memory, const char* feature) {
    return built ? std::string{}
                 : fmt::format("They are {}, and this Tidepool was built without its feature {}.", memory,
                               feature);
  };
  if (comes_from_va(upstream) || has_feature(caps, va_feature)) {
    return unless(has_va, "VA surfaces", "va");
  }
  if (has_feature(caps, cuda_feature)) {
    return unless(has_cuda, "in CUDA memory", "cuda");
  }
  return has_feature(caps, GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY)
             ? std::string{}
             : fmt::format("They are in {}, which adaptivepool does not pool.",
                           take_string(gst_caps_features_to_string(gst_caps_get_features(caps, 0))));
}

}  // namespace tidepool::gst
