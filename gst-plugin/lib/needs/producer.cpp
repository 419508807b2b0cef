#include "gst-plugin/lib/needs/producer.h"

#include <algorithm>
#include <cstdlib>

#include "gst-plugin/lib/introspect.h"

namespace tidepool::gst {
namespace {

// What the va decoders ask for on top of the pictures that H.264 and HEVC keep.
constexpr std::uint32_t va_spare_surfaces = 4;
constexpr std::uint32_t most_pictures = 16;

/// MaxDpbSize of H.265, annex A.4.2. GStreamer 1.22 asks for 16 pictures whatever the level.
std::uint32_t hevc_pictures(const char* level, const StreamFacts& stream) {
  const long major = level == nullptr ? 0 : std::strtol(level, nullptr, 10);
  if (major < 4 || major > 6) {
    return most_pictures;
  }
  const std::uint64_t most_samples = std::uint64_t{2'228'224} << (2 * (major - 4));
  const std::uint64_t samples = std::uint64_t{stream.width} * stream.height;
  if (samples <= most_samples / 4) {
    return most_pictures;
  }
  if (samples <= most_samples / 2) {
    return 12;
  }
  return samples <= most_samples * 3 / 4 ? 8 : 6;
}

}  // namespace

Producer::Producer(GstElement* element, const StreamFacts& stream) {
  if (element == nullptr) {
    return;
  }
  name_ = name_of(element);
  plugin_ = plugin_of(element);
  decoder_ = is_classed(element, "Decoder");
  const auto input = adopt(gst_element_get_static_pad(element, "sink"));
  if (const auto caps = input ? adopt(gst_pad_get_current_caps(input.get())) : nullptr) {
    const GstStructure* coded = gst_caps_get_structure(caps.get(), 0);
    codec_ = gst_structure_get_name(coded);
    hevc_pictures_ = hevc_pictures(gst_structure_get_string(coded, "level"), stream);
  }
}

std::vector<Need> Producer::needs(std::uint32_t declared) const {
  if (!decoder_ || !is_va()) {
    return {Need{name_, reason::declared, declared}};
  }
  std::uint32_t pictures = declared - std::min(declared, va_spare_surfaces);
  if (codec_ == "video/x-h265") {
    pictures = std::min(pictures, hevc_pictures_);
  } else if (codec_ == "video/x-vp9" || codec_ == "video/x-av1") {
    pictures = 8;
  }
  return {Need{name_, reason::references, pictures}};
}

}  // namespace tidepool::gst
