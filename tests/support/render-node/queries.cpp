#include "tests/support/render-node/queries.h"

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

#include "tests/support/render-node/address_space.h"

namespace render_node {
namespace {

constexpr uint64_t kApertureBytes = uint64_t{4} << 30;

// Callers ask twice: without a buffer to learn the length, then with one.
void answer_text(std::string_view text, char* buffer, __kernel_size_t& length) {
  if (buffer != nullptr) {
    text.copy(buffer, length);
  }
  length = text.size();
}

// As above, a length of zero asks for the size of the list. An item's error is returned in its length.
template <typename Element>
void answer_list(const std::vector<Element>& elements, drm_i915_query_item& item) {
  struct Header {
    uint32_t count;
    uint32_t reserved[3];
  };
  const Header header{.count = static_cast<uint32_t>(elements.size())};
  const auto body = std::as_bytes(std::span(elements));
  const auto needed = static_cast<int32_t>(sizeof header + body.size());
  if (item.length >= needed) {
    auto* reply = reinterpret_cast<std::byte*>(item.data_ptr);
    std::memcpy(reply, &header, sizeof header);
    std::memcpy(reply + sizeof header, body.data(), body.size());
  }
  item.length = item.length == 0 || item.length >= needed ? needed : -EINVAL;
}

void describe_execution_units(const GpuProfile& gpu, drm_i915_gem_context_param_sseu& units) {
  units.slice_mask = 1;
  units.subslice_mask = (uint64_t{1} << gpu.subslices) - 1;
  units.min_eus_per_subslice = static_cast<uint16_t>(gpu.execution_units / gpu.subslices);
  units.max_eus_per_subslice = units.min_eus_per_subslice;
}

}  // namespace

int get_version(drm_version& version) {
  version.version_major = 1;
  version.version_minor = 6;
  version.version_patchlevel = 0;
  answer_text("i915", version.name, version.name_len);
  // libdrm expects text in both of these.
  answer_text("0", version.date, version.date_len);
  answer_text("Emulated render node", version.desc, version.desc_len);
  return 0;
}

int get_aperture(drm_i915_gem_get_aperture& aperture) {
  aperture = {.aper_size = kApertureBytes, .aper_available_size = kApertureBytes};
  return 0;
}

int get_reset_statistics(drm_i915_reset_stats& statistics) {
  statistics = {.ctx_id = statistics.ctx_id};
  return 0;
}

int get_parameter(const GpuProfile& gpu, drm_i915_getparam& parameter) {
  const std::optional<int> value = gpu.parameter(parameter.param);
  if (!value) {
    return EINVAL;
  }
  *parameter.value = *value;
  return 0;
}

int get_context_parameter(const GpuProfile& gpu, drm_i915_gem_context_param& parameter) {
  if (parameter.param == I915_CONTEXT_PARAM_SSEU) {
    describe_execution_units(gpu, *reinterpret_cast<drm_i915_gem_context_param_sseu*>(parameter.value));
  } else {
    parameter.value = parameter.param == I915_CONTEXT_PARAM_GTT_SIZE ? AddressSpace::kSize : 0;
  }
  return 0;
}

int answer_query(const GpuProfile& gpu, drm_i915_query& query) {
  for (auto& item : std::span(reinterpret_cast<drm_i915_query_item*>(query.items_ptr), query.num_items)) {
    if (item.query_id == DRM_I915_QUERY_ENGINE_INFO) {
      answer_list(gpu.engines(), item);
    } else if (item.query_id == DRM_I915_QUERY_MEMORY_REGIONS) {
      answer_list(gpu.memory_regions(), item);
    } else {
      item.length = -EINVAL;
    }
  }
  return 0;
}

}  // namespace render_node
