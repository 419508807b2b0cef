#include "gst-plugin/codecs/vpl/encoder_element.h"

#include <algorithm>
#include <array>
#include <bit>

#include <fmt/format.h>

#include "gst-plugin/codecs/encoding.h"
#include "gst-plugin/support/introspect.h"
#include "gst-plugin/support/messages.h"
#include "pool/backends/drm/render_node.h"

namespace tidepool::gst::vpl {
namespace {

GstClockTime frame_duration(const GstVideoInfo& format) {
  return format.fps_n > 0 ? gst_util_uint64_scale(GST_SECOND, format.fps_d, format.fps_n) : GST_SECOND / 25;
}

/// The most frames by which display order can lag coding order. It is zero for AV1 and VP9, which reorder
/// with hidden frames.
std::uint32_t reorder_depth(const VplSettings& settings) {
  const bool reorders = settings.codec == VplCodec::h264 || settings.codec == VplCodec::hevc;
  return reorders ? std::bit_width(settings.b_frames.value_or(0)) : 0;
}

std::string first_intel_node() {
  const std::vector<drm::RenderNode> nodes = drm::render_nodes();
  const auto intel = std::ranges::find(nodes, drm::intel_vendor, &drm::RenderNode::vendor);
  return intel == nodes.end() ? "" : intel->path;
}

}  // namespace

const char* coded_caps(VplCodec codec) {
  constexpr std::array caps{h264_caps, hevc_caps, av1_caps, "video/x-vp9,alignment=super-frame"};
  return caps.at(static_cast<std::size_t>(codec));
}

bool VplEncoderElement::answer_context_query(GstQuery* query) const {
  std::unique_lock lock{mutex_};
  const std::optional<VaDisplay> display = display_;
  lock.unlock();
  return display && display->answer_context_query(element(), query);
}

bool VplEncoderElement::open() {
  const std::string chosen = properties.read().device_path;
  const std::string path = chosen.empty() ? first_intel_node() : chosen;
  auto display = path.empty() ? fail(errc::engine_unavailable, "no Intel GPU was found")
                              : VaDisplay::share(element(), path);
  if (!display) {
    post_error(element(), display.error());
    return false;
  }
  stats.update([](VplEncoderStats& counted) { counted = {}; });
  const std::scoped_lock lock{mutex_};
  display_ = std::move(*display);
  return true;
}

void VplEncoderElement::close() {
  const std::scoped_lock lock{mutex_};
  display_.reset();
}

bool VplEncoderElement::set_format(GstVideoCodecState* state) {
  if (encoder_ && gst_video_info_is_equal(&format_, &state->info) != FALSE) {
    return true;
  }
  if (finish() == GST_FLOW_ERROR) {
    return false;
  }
  format_ = state->info;
  if (const Result<> opened = open_encoder(); !opened) {
    post_error(element(), opened.error());
    return false;
  }
  const VplSettings& settings = encoder_->settings();
  // Call this only once, because each call makes the base class recompute its time offset from the next
  // frame.
  if (reorder_depth(settings) > 0 && !std::exchange(min_pts_set_, true)) {
    gst_video_encoder_set_min_pts(element_, earliest_time);
  }
  gst_video_encoder_set_latency(element_, surfaces_ * frame_duration(format_),
                                surfaces_ * frame_duration(format_));
  gst_video_codec_state_unref(
      gst_video_encoder_set_output_state(element_, gst_caps_from_string(coded_caps(settings.codec)), state));
  return true;
}

Result<> VplEncoderElement::open_encoder() {
  return VplEncoder::open(*display_, properties.read().settings, format_)
      .map([&](std::unique_ptr<VplEncoder> opened) {
        encoder_ = std::move(opened);
        surfaces_ = encoder_->surfaces();
        stats.update([&](VplEncoderStats& counted) { counted.chosen = encoder_->settings(); });
      });
}

bool VplEncoderElement::propose_allocation(GstQuery* query) const {
  GstCaps* caps = nullptr;
  GstVideoInfo format;
  gst_query_parse_allocation(query, &caps, nullptr);
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
  if (caps == nullptr || gst_caps_is_fixed(caps) == FALSE ||
      gst_video_info_from_caps(&format, caps) == FALSE) {
    return true;
  }
  if (!has_feature(caps, GST_CAPS_FEATURE_MEMORY_SYSTEM_MEMORY)) {
    gst_query_add_allocation_pool(query, nullptr, static_cast<guint>(format.size), surfaces_, 0);
    return true;
  }
  // A frame in system memory is released as soon as it has been uploaded, so the pool needs no minimum.
  const auto pool = adopt(gst_video_buffer_pool_new());
  GstVideoAlignment alignment = SurfaceUploader::alignment(format);
  gst_video_info_align(&format, &alignment);
  auto config = adopt(gst_buffer_pool_get_config(pool.get()));
  gst_buffer_pool_config_set_params(config.get(), caps, static_cast<guint>(format.size), 0, 0);
  gst_buffer_pool_config_add_option(config.get(), GST_BUFFER_POOL_OPTION_VIDEO_META);
  gst_buffer_pool_config_add_option(config.get(), GST_BUFFER_POOL_OPTION_VIDEO_ALIGNMENT);
  gst_buffer_pool_config_set_video_alignment(config.get(), &alignment);
  gst_buffer_pool_set_config(pool.get(), config.release());
  gst_query_add_allocation_pool(query, pool.get(), static_cast<guint>(format.size), 0, 0);
  return true;
}

Result<Owned<GstBuffer>> VplEncoderElement::surface_for(GstBuffer* input) {
  if (display_->owns(input)) {
    return retain(input);
  }
  if (!uploader_) {
    auto opened = SurfaceUploader::open(*display_, format_);
    if (!opened) {
      return fail(std::move(opened.error()));
    }
    uploader_.emplace(std::move(*opened));
  }
  const std::uint64_t before = uploader_->copies_by_gpu();
  auto surface = uploader_->upload(input);
  const bool by_gpu = uploader_->copies_by_gpu() > before;
  stats.update([&](VplEncoderStats& counted) { ++(by_gpu ? counted.gpu_copies : counted.cpu_copies); });
  return surface;
}

GstFlowReturn VplEncoderElement::encode(CodecFrame frame) {
  if (const Result<> opened = encoder_ ? Result<>{} : open_encoder(); !opened) {
    return post_flow_error(element_, opened.error());
  }
  if (frames_in_flight_++ == 0 && decode_times_.empty()) {
    for (std::uint32_t late = reorder_depth(encoder_->settings()); late > 0; --late) {
      const GstClockTime early = late * frame_duration(format_);
      decode_times_.push_back(GST_CLOCK_TIME_IS_VALID(frame->pts) && frame->pts >= early
                                  ? frame->pts - early
                                  : GST_CLOCK_TIME_NONE);
    }
  }
  decode_times_.push_back(frame->pts);

  auto surface = surface_for(take_pixels(*frame).get());
  const Result<> submitted = surface ? encoder_->submit(std::move(*surface), frame->system_frame_number,
                                                        GST_VIDEO_CODEC_FRAME_IS_FORCE_KEYFRAME(frame.get()))
                                     : fail(std::move(surface.error()));
  return submitted ? push_coded() : post_flow_error(element_, submitted.error());
}

GstFlowReturn VplEncoderElement::push_coded() {
  GstFlowReturn flow = GST_FLOW_OK;
  for (VplPacket& coded : encoder_->take_coded()) {
    CodecFrame frame{gst_video_encoder_get_frame(element_, static_cast<int>(coded.tag))};
    if (!frame) {
      return post_flow_error(
          element_, fail(errc::gpu_failed, "the encoder put out a frame that it was not given").value());
    }
    --frames_in_flight_;
    frame->dts = decode_times_.front();
    decode_times_.pop_front();
    frame->output_buffer = coded.data.release();
    if (coded.keyframe) {
      GST_VIDEO_CODEC_FRAME_SET_SYNC_POINT(frame.get());
    }
    const GstFlowReturn pushed = gst_video_encoder_finish_frame(element_, frame.release());
    flow = flow == GST_FLOW_OK ? pushed : flow;
  }
  return flow;
}

GstFlowReturn VplEncoderElement::finish() {
  GstFlowReturn flow = GST_FLOW_OK;
  if (encoder_) {
    const Result<> drained = encoder_->drain();
    flow = drained ? push_coded() : post_flow_error(element_, drained.error());
  }
  if (flow == GST_FLOW_OK && frames_in_flight_ > 0) {
    flow = post_flow_error(
        element_,
        fail(errc::frames_lost,
             fmt::format("the GPU's encoder ended with {} frames that it never put out", frames_in_flight_))
            .value());
  }
  flush();
  return flow;
}

void VplEncoderElement::flush() {
  encoder_.reset();
  uploader_.reset();
  frames_in_flight_ = 0;
  decode_times_.clear();
}

}  // namespace tidepool::gst::vpl
