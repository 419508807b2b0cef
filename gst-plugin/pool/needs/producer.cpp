#include "gst-plugin/pool/needs/producer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "gst-plugin/support/decoder_needs.h"
#include "gst-plugin/support/introspect.h"

namespace tidepool::gst {
namespace {

// The surfaces that the va H.264 decoder requests in addition to the DPB.
constexpr std::uint32_t va_spare_surfaces = 4;
constexpr std::uint32_t max_libav_threads = 16;

std::uint32_t pictures_for(const GstStructure* coded, const RawStreamInfo& stream) {
  const std::string_view codec = gst_structure_get_name(coded);
  const char* text = gst_structure_get_string(coded, "level");
  const auto level =
      static_cast<std::uint32_t>(text == nullptr ? 0 : std::lround(g_ascii_strtod(text, nullptr) * 10));
  const std::uint64_t samples = std::uint64_t{stream.width} * stream.height;
  if (codec == "video/x-h264") {
    return h264_pictures(level, samples);
  }
  if (codec == "video/x-h265") {
    return hevc_pictures(level, samples);
  }
  if (codec == "video/x-vp9" || codec == "video/x-av1") {
    return 8;
  }
  return codec == "video/x-vp8" ? 3 : 2;
}

GQuark kept_quark() {
  static const GQuark quark = g_quark_from_static_string("tidepool-kept-frames");
  return quark;
}

}  // namespace

// H.264, table A-1: MaxDpbMbs.
std::uint32_t h264_pictures(std::uint32_t level, std::uint64_t samples) {
  constexpr std::array<std::pair<std::uint32_t, std::uint64_t>, 12> limits{{{10, 396},
                                                                            {11, 900},
                                                                            {20, 2376},
                                                                            {21, 4752},
                                                                            {30, 8100},
                                                                            {31, 18000},
                                                                            {32, 20480},
                                                                            {41, 32768},
                                                                            {42, 34816},
                                                                            {50, 110400},
                                                                            {52, 184320},
                                                                            {62, 696320}}};
  const auto* limit = std::ranges::find_if(limits, [&](const auto& entry) { return entry.first >= level; });
  if (level == 0 || samples == 0 || limit == limits.end()) {
    return max_dpb_pictures;
  }
  return static_cast<std::uint32_t>(
      std::clamp<std::uint64_t>(limit->second * 256 / samples, 1, max_dpb_pictures));
}

// H.265, annex A.4.2: MaxDpbSize. Below level 4, frames are small enough to assume the worst case.
std::uint32_t hevc_pictures(std::uint32_t level, std::uint64_t samples) {
  const std::uint32_t major = level / 10;
  if (major < 4 || major > 6) {
    return max_dpb_pictures;
  }
  const std::uint64_t max_samples = std::uint64_t{2'228'224} << (2 * (major - 4));
  if (samples <= max_samples / 4) {
    return max_dpb_pictures;
  }
  if (samples <= max_samples / 2) {
    return 12;
  }
  return samples <= max_samples * 3 / 4 ? 8 : 6;
}

// The count is stored plus one, because null qdata means that nothing was declared.
void declare_kept_frames(GstElement* element, std::uint32_t frames) {
  g_object_set_qdata(G_OBJECT(element), kept_quark(), GUINT_TO_POINTER(frames + 1));
}

std::optional<std::uint32_t> declared_kept_frames(GstElement* element) {
  const guint stored = GPOINTER_TO_UINT(g_object_get_qdata(G_OBJECT(element), kept_quark()));
  return stored > 0 ? std::optional{stored - 1} : std::nullopt;
}

std::uint32_t lean_decoder_threads(std::uint32_t chosen, std::uint32_t cpus) {
  constexpr std::uint32_t max_automatic = 8;
  return chosen > 0 ? chosen : std::min(cpus, max_automatic);
}

// Each thread after the first holds the picture that it decodes, and keeps alive one reference that the
// others have dropped.
std::uint32_t lean_decoder_thread_frames(std::uint32_t threads) { return 2 * threads - 1; }

FrameProducer::FrameProducer(GstElement* element, const RawStreamInfo& stream) {
  if (element == nullptr) {
    return;
  }
  name_ = name_of(element);
  plugin_ = plugin_of(element);
  decoder_ = is_classed(element, "Decoder");
  cuda_ = is_cuda_element(element);
  const std::uint32_t threads = count_property(element, "max-threads");
  lean_ = factory_of(element) == "leandec";
  threads_ = lean_         ? lean_decoder_threads(threads, stream.cpus)
             : threads > 0 ? threads
                           : std::min(stream.cpus, max_libav_threads);
  declared_kept_ = declared_kept_frames(element);
  if (const auto caps = input_caps_of(element)) {
    const GstStructure* coded = gst_caps_get_structure(caps.get(), 0);
    h264_ = gst_structure_has_name(coded, "video/x-h264") != FALSE;
    pictures_ = pictures_for(coded, stream);
  }
}

std::vector<Need> FrameProducer::needs(std::uint32_t declared) const {
  if (declared_kept_) {
    return {Need{name_, reason::references, *declared_kept_}};
  }
  if (lean_) {
    return {Need{name_, reason::references, pictures_},
            Need{name_, reason::threads, lean_decoder_thread_frames(threads_)}};
  }
  if (decoder_ && is_va()) {
    // For H.264 the decoder's request is based on the stream's DPB size. For HEVC, GStreamer 1.22 requests 16
    // at every level.
    return {Need{name_, reason::references,
                 h264_ ? declared - std::min(declared, va_spare_surfaces) : std::min(declared, pictures_)}};
  }
  if (decoder_ && plugin_ == "libav") {
    // A libav decoder decodes into its own memory, but keeps the pooled copy of a picture for as long as it
    // keeps the picture.
    return {Need{name_, reason::references, pictures_},
            Need{name_, reason::threads, threads_, Lever{"max-threads", threads_, 1}}};
  }
  // Any other producer keeps what it declares. NVDEC, for one, has its own reference surfaces and keeps no
  // pooled frame.
  return {Need{name_, reason::declared, declared}};
}

}  // namespace tidepool::gst
