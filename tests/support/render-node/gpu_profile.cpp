#include "tests/support/render-node/gpu_profile.h"

#include <algorithm>
#include <array>
#include <cstdint>

namespace render_node {
namespace {

constexpr std::array kProfiles{
    GpuProfile{.name = "tgl", .pci_id = 0x9a49, .revision = 1, .execution_units = 96, .subslices = 6},
    GpuProfile{.name = "adl", .pci_id = 0x46a6, .revision = 1, .execution_units = 96, .subslices = 6},
    GpuProfile{.name = "dg2",
               .pci_id = 0x56a0,
               .revision = 8,
               .execution_units = 512,
               .subslices = 32,
               .discrete = true},
};

constexpr int kFenceRegisters = 32;
constexpr int kTimestampHertz = 19'200'000;
constexpr uint64_t kRegionBytes = uint64_t{16} << 30;

// From this version on the driver maps objects through the node, never with the older GEM_MMAP.
constexpr int kMmapOffsetVersion = 4;

// I915_ENGINE_CLASS_COMPUTE, which older libdrm headers lack.
constexpr uint16_t kComputeEngineClass = 4;

drm_i915_engine_info engine(uint16_t engine_class, uint16_t instance = 0, uint64_t capabilities = 0) {
  drm_i915_engine_info info{};
  info.engine = {.engine_class = engine_class, .engine_instance = instance};
  info.capabilities = capabilities;
  return info;
}

drm_i915_memory_region_info memory_region(uint16_t memory_class) {
  drm_i915_memory_region_info info{};
  info.region.memory_class = memory_class;
  info.probed_size = kRegionBytes;
  info.unallocated_size = kRegionBytes;
  return info;
}

}  // namespace

std::optional<int> GpuProfile::parameter(int id) const {
  switch (id) {
    case I915_PARAM_CHIPSET_ID:
      return pci_id;
    case I915_PARAM_REVISION:
      return revision;
    case I915_PARAM_EU_TOTAL:
      return execution_units;
    case I915_PARAM_SUBSLICE_TOTAL:
      return subslices;
    case I915_PARAM_HAS_LLC:
      return discrete ? 0 : 1;
    case I915_PARAM_NUM_FENCES_AVAIL:
      return discrete ? 0 : kFenceRegisters;
    case I915_PARAM_CS_TIMESTAMP_FREQUENCY:
      return kTimestampHertz;
    case I915_PARAM_MMAP_GTT_VERSION:
      return kMmapOffsetVersion;
    case I915_PARAM_HAS_ALIASING_PPGTT:
      return I915_GEM_PPGTT_FULL;
    case I915_PARAM_HAS_BLT:
    case I915_PARAM_HAS_BSD:
    case I915_PARAM_HAS_BSD2:
    case I915_PARAM_HAS_EXECBUF2:
    case I915_PARAM_HAS_EXEC_ASYNC:
    case I915_PARAM_HAS_EXEC_CAPTURE:
    case I915_PARAM_HAS_EXEC_SOFTPIN:
    case I915_PARAM_HAS_RELAXED_FENCING:
    case I915_PARAM_HAS_VEBOX:
    case I915_PARAM_HAS_WAIT_TIMEOUT:
    case I915_PARAM_HUC_STATUS:  // The low-power encoders' rate control runs on the HuC.
    case I915_PARAM_MMAP_VERSION:
      return 1;
    default:
      return std::nullopt;
  }
}

std::vector<drm_i915_engine_info> GpuProfile::engines() const {
  constexpr uint64_t kScaler = I915_VIDEO_AND_ENHANCE_CLASS_CAPABILITY_SFC;
  constexpr uint64_t kHevc = I915_VIDEO_CLASS_CAPABILITY_HEVC;
  std::vector all{
      engine(I915_ENGINE_CLASS_RENDER),
      engine(I915_ENGINE_CLASS_COPY),
      engine(I915_ENGINE_CLASS_VIDEO, 0, kHevc | kScaler),
      engine(I915_ENGINE_CLASS_VIDEO, 1, kHevc | kScaler),
      engine(I915_ENGINE_CLASS_VIDEO_ENHANCE, 0, kScaler),
  };
  if (discrete) {
    // iHD 23.1 cannot create a video-processing context on DG2 unless there is one.
    all.push_back(engine(kComputeEngineClass));
  }
  return all;
}

std::vector<drm_i915_memory_region_info> GpuProfile::memory_regions() const {
  std::vector all{memory_region(I915_MEMORY_CLASS_SYSTEM)};
  if (discrete) {
    all.push_back(memory_region(I915_MEMORY_CLASS_DEVICE));
  }
  return all;
}

const GpuProfile* find_gpu_profile(std::string_view name) {
  const auto* found = std::ranges::find(kProfiles, name, &GpuProfile::name);
  return found == kProfiles.end() ? nullptr : found;
}

}  // namespace render_node
