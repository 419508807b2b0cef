#include "gst-plugin/codecs/lean/decoder.h"

#include <algorithm>
#include <cstring>

#include <gst/video/gstvideocodecalphameta.h>

#include "gst-plugin/codecs/lean/libavcodec_stream.h"
#include "gst-plugin/pool/budgeted_pool.h"
#include "gst-plugin/support/decoder_needs.h"
#include "gst-plugin/support/messages.h"
#include "pool/backends/host/system.h"

namespace tidepool::codecs {
namespace {

bool is_same_codec(const GstCaps* before, const GstCaps* after) {
  const GstStructure* first = gst_caps_get_structure(before, 0);
  const GstStructure* second = gst_caps_get_structure(after, 0);
  const auto same = [&](const char* field) {
    const GValue* one = gst_structure_get_value(first, field);
    const GValue* other = gst_structure_get_value(second, field);
    return one == nullptr || other == nullptr || gst_value_compare(one, other) == GST_VALUE_EQUAL;
  };
  // Most decoders behind `video/x-libavcodec` read these fields only when they are opened, so a change needs
  // a new decoder.
  constexpr std::array read_once{"codec",           "codec-tag",    "width",     "height",
                                 "bits-per-sample", "pixel-format", "codec_data"};
  return gst_structure_has_name(first, gst_structure_get_name(second)) != FALSE && same("mpegversion") &&
         same("stream-format") && (!is_copied(first) || std::ranges::all_of(read_once, same));
}

template <class Use>
auto with_bytes(GstBuffer* buffer, const Use& use) {
  if (buffer == nullptr) {
    return use(PictureDecoder::Coded{});
  }
  return use(gst::MappedBuffer{buffer, GST_MAP_READ}.bytes());
}

void copy_planes(const DecodedPicture& picture, guint8* to, const PlaneLayout& planes) {
  const GstVideoFormatInfo* info = gst_video_format_get_info(picture.format.geometry.format);
  for (guint component = 0; component < info->n_components; ++component) {
    const guint plane = info->plane[component];
    const auto length =
        static_cast<std::size_t>(GST_VIDEO_FORMAT_INFO_SCALE_WIDTH(info, component, picture.format.width)) *
        info->pixel_stride[component];
    const std::ptrdiff_t rows = GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(info, component, picture.format.height);
    for (std::ptrdiff_t row = 0; row < rows; ++row) {
      guint8* line = to + planes.offsets.at(plane) + row * planes.strides.at(plane);
      std::memcpy(line,
                  picture.frame_buffer.data + picture.planes.offsets.at(plane) +
                      row * picture.planes.strides.at(plane),
                  length);
      // GStreamer's default layout pads rows to four bytes. Clear the padding, or it would leak an earlier
      // picture.
      std::memset(line + length, 0, GST_ROUND_UP_4(length) - length);
    }
  }
}

void add_details(const DecodedPicture& picture, GstVideoCodecFrame& frame) {
  GstBuffer* buffer = frame.output_buffer;
  if (picture.format.interlaced) {
    GST_BUFFER_FLAG_SET(buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED |
                                    (picture.top_field_first ? GST_VIDEO_BUFFER_FLAG_TFF : 0) |
                                    (picture.repeats_field ? GST_VIDEO_BUFFER_FLAG_RFF : 0));
  }
  if (picture.damaged) {
    GST_BUFFER_FLAG_SET(buffer, GST_BUFFER_FLAG_CORRUPTED);
  }
  // If a parser has already attached the captions, the base class copies them.
  if (!picture.captions.empty() && gst_buffer_get_video_caption_meta(frame.input_buffer) == nullptr) {
    gst_buffer_add_video_caption_meta(buffer, GST_VIDEO_CAPTION_TYPE_CEA708_RAW, picture.captions.data(),
                                      picture.captions.size());
  }
}

}  // namespace

bool LeanDecoder::set_format(GstVideoCodecState* state) {
  if (library_ && !is_same_codec(input_->caps, state->caps)) {
    (void)drain();  // If a push fails here, the next frame reports it.
    library_.reset();
    negotiated_for_.reset();
  }
  input_.reset(gst_video_codec_state_ref(state));
  format_may_change_ = true;
  if (!library_) {
    return open();
  }
  with_bytes(input_->codec_data, [&](PictureDecoder::Coded record) {
    library_->configure(gst_caps_get_structure(input_->caps, 0), record);
  });
  return true;
}

bool LeanDecoder::open() {
  const GstStructure* caps = gst_caps_get_structure(input_->caps, 0);
  const bool is_av1 = gst_structure_has_name(caps, "video/x-av1") != FALSE;
  const DecoderThreads threads{gst::lean_decoder_threads(max_threads, host::usable_cpus()), slice_threads};
  frame_threads_ = threads.share_pictures && !is_av1 ? 1 : threads.count;
  auto opened = with_bytes(input_->codec_data, [&](PictureDecoder::Coded record) {
    return is_av1 ? open_dav1d(threads.count, allocator_)
                  : open_libavcodec(caps, record, threads, allocator_, [this](const PictureFormat& format) {
                      return prepare(format, negotiated_for_ ? *negotiated_for_ : *input_);
                    });
  });
  if (!opened) {
    gst::post_error(GST_ELEMENT_CAST(element_), opened.error());
    return false;
  }
  library_ = std::move(*opened);
  return true;
}

bool LeanDecoder::negotiate(PictureFormat format, GstVideoCodecState& input) {
  const bool caps_changed = negotiated_for_.get() != &input;
  negotiated_for_.reset(gst_video_codec_state_ref(&input));
  // Once a stream has had an interlaced picture it stays interlaced, to avoid renegotiating for each
  // progressive one.
  format.interlaced =
      format.interlaced || (output_ && !caps_changed && GST_VIDEO_INFO_IS_INTERLACED(&*output_));
  const GstVideoInfo info = raw_format(format, input.caps, output_);
  if (!caps_changed && output_ && gst_video_info_is_equal(&info, &*output_) != FALSE &&
      format.geometry == geometry_) {
    return true;
  }
  // Set these before negotiating, because `decide_allocation` reads them.
  output_ = info;
  geometry_ = format.geometry;
  if (!base_.negotiate(info, input, frame_threads_ - 1 + reordering_)) {
    output_.reset();
  }
  return output_.has_value();
}

bool LeanDecoder::decide_allocation(GstQuery* query) {
  GstBufferPool* offered = nullptr;
  if (gst_query_get_n_allocation_pools(query) > 0) {
    gst_query_parse_nth_allocation_pool(query, 0, &offered, nullptr, nullptr, nullptr);
  }
  auto pool = gst::adopt(offered);
  // Only our own host pool is safe to decode into. Another pool's memory may move, be slow to read back, or
  // run out.
  if (!output_ || !gst::is_budgeted_host_pool(pool.get())) {
    pool.reset();
  }
  while (gst_query_get_n_allocation_pools(query) > 0) {
    gst_query_remove_nth_allocation_pool(query, 0);
  }
  while (gst_query_get_n_allocation_params(query) > 0) {
    gst_query_remove_nth_allocation_param(query, 0);
  }
  has_video_meta_ = gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr) != FALSE;
  if (pool) {
    gst_query_add_allocation_pool(query, pool.get(), static_cast<guint>(geometry_.bytes().count()), 0, 0);
  }
  // The base class configures our pool. Without one it creates its own, which is never used.
  const auto* base = static_cast<GstVideoDecoderClass*>(g_type_class_peek(GST_TYPE_VIDEO_DECODER));
  if (base->decide_allocation(element_, query) == FALSE ||
      (pool && gst_buffer_pool_set_active(pool.get(), TRUE) == FALSE)) {
    return false;
  }
  allocator_.set_up(geometry_, std::move(pool));
  return true;
}

GstFlowReturn LeanDecoder::decode(gst::CodecFrame frame) {
  const auto input = gst::retain(frame->input_buffer);
  const gst::MappedBuffer coded{input.get(), GST_MAP_READ};
  const std::uint32_t number = frame->system_frame_number;
  if (!library_) {
    return GST_FLOW_NOT_NEGOTIATED;
  }
  set_input_state(*frame, *input_);
  frame.reset();  // The base class keeps the frame until its picture is output.
  const auto on_picture = [this](const DecodedPicture& picture) { output(picture); };
  if (coded.bytes().empty()) {
    return GST_FLOW_OK;
  }
  const bool is_key = !GST_BUFFER_FLAG_IS_SET(input.get(), GST_BUFFER_FLAG_DELTA_UNIT);
  const bool should_peek = !output_ || (std::exchange(format_may_change_, false) && is_key);
  if (const auto next = should_peek ? library_->peek(coded.bytes()) : std::nullopt;
      next && (!output_ || next->geometry != geometry_)) {
    if (output_) {
      library_->drain(on_picture);
    }
    format_may_change_ = false;
    (void)prepare(*next, *input_);  // A failure is recorded in `flow_`.
  }
  const GstVideoCodecAlphaMeta* alpha = gst_buffer_get_video_codec_alpha_meta(input.get());
  const Result<> decoded =
      with_bytes(alpha == nullptr ? nullptr : alpha->buffer, [&](PictureDecoder::Coded bytes) {
        return flow_ == GST_FLOW_OK ? library_->decode(coded.bytes(), bytes, number, is_key, on_picture)
                                    : Result<>{};
      });
  const GstFlowReturn flow = take_flow();
  if (flow != GST_FLOW_OK || decoded) {
    // Release old frames periodically, so that they do not pile up in the base class when nothing decodes.
    constexpr std::uint32_t max_delay = 256;
    if (number % max_delay == 0 && number > max_delay) {
      release_frames_without_output(number - max_delay);
    }
    return flow;
  }
  if (decoded.error().is(errc::unsupported_setting)) {
    return base_.post_failure(decoded.error());
  }
  base_.report_damage(decoded.error().message);
  return GST_FLOW_OK;
}

bool LeanDecoder::prepare(const PictureFormat& format, GstVideoCodecState& input) {
  if (flow_ == GST_FLOW_OK && !negotiate(format, input)) {
    flow_ = GST_FLOW_NOT_NEGOTIATED;
  }
  return flow_ == GST_FLOW_OK;
}

void LeanDecoder::output(const DecodedPicture& picture) {
  gst::CodecFrame frame{gst_video_decoder_get_frame(element_, static_cast<int>(picture.number))};
  if (!prepare(picture.format, frame ? input_state_of(*frame) : *input_)) {
    return;
  }
  if (picture.reordering > reordering_) {
    reordering_ = picture.reordering;
    base_.set_latency_frames(*output_, frame_threads_ - 1 + reordering_);
  }
  if (picture.flattened && !std::exchange(reported_transparency_, true)) {
    gst::post_warning(
        GST_ELEMENT_CAST(element_), "transparency_dropped",
        "left out of the output: the video's transparency; what is transparent is shown over black");
  }
  if (frame) {
    release_frames_without_output(picture.number);
  } else {
    // Packed MPEG-4 frames and the last MPEG-2 picture carry another frame's number, or none.
    frame.reset(gst_video_decoder_get_oldest_frame(element_));
  }
  auto buffer = frame ? buffer_for(picture) : nullptr;
  if (!buffer) {
    return;
  }
  frame->output_buffer = buffer.release();
  add_details(picture, *frame);
  if (picture.damaged) {
    base_.report_damage("a picture was concealed");
  }
  flow_ = gst_video_decoder_finish_frame(element_, frame.release());
}

gst::Owned<GstBuffer> LeanDecoder::buffer_for(const DecodedPicture& picture) {
  const GstVideoInfo& info = *output_;
  PlaneLayout planes = picture.planes;
  std::unique_ptr<FrameBuffer> copy;
  if (!has_video_meta_ || picture.frame_buffer.unpooled) {
    planes = geometry_.planes();
    if (!has_video_meta_) {
      std::ranges::copy(info.offset, planes.offsets.begin());
      std::ranges::copy(info.stride, planes.strides.begin());
    }
    if (copy = allocator_.take(geometry_, picture.number); !copy) {
      return nullptr;
    }
    copy_planes(picture, copy->data, planes);
  }
  auto buffer = gst::adopt(gst_buffer_copy_region((copy ? *copy : picture.frame_buffer).buffer.get(),
                                                  GST_BUFFER_COPY_MEMORY, 0,
                                                  has_video_meta_ ? static_cast<gsize>(-1) : info.size));
  if (has_video_meta_) {
    gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_INFO_FORMAT(&info),
                                   info.width, info.height, GST_VIDEO_INFO_N_PLANES(&info),
                                   planes.offsets.data(), planes.strides.data());
  }
  return buffer;
}

void LeanDecoder::release_frames_without_output(std::uint32_t number) {
  base_.release_frames([&](const GstVideoCodecFrame& frame) {
    return frame.system_frame_number < number && (GST_VIDEO_CODEC_FRAME_IS_DECODE_ONLY(&frame) ||
                                                  !allocator_.has_buffer_for(frame.system_frame_number));
  });
}

GstFlowReturn LeanDecoder::take_flow() {
  const GstFlowReturn allocation = allocator_.failure();
  const GstFlowReturn flow = std::exchange(flow_, GST_FLOW_OK);
  if (allocation == DecoderAllocator::out_of_memory) {
    return base_.post_failure(
        fail(errc::out_of_memory, "the kernel refused a frame of " + to_string(geometry_.bytes())).value());
  }
  if (flow == GST_FLOW_NOT_NEGOTIATED) {
    return base_.negotiation_failure();
  }
  return flow != GST_FLOW_OK ? flow : allocation;
}

GstFlowReturn LeanDecoder::drain() {
  if (library_) {
    library_->drain([this](const DecodedPicture& picture) { output(picture); });
    release_frames_without_output(G_MAXUINT32);
  }
  return take_flow();
}

void LeanDecoder::flush() {
  if (library_) {
    library_->flush();
  }
  (void)allocator_.failure();
  flow_ = GST_FLOW_OK;
}

void LeanDecoder::stop() {
  library_.reset();
  flush();
  allocator_.set_up({}, nullptr);
  input_.reset();
  output_.reset();
  negotiated_for_.reset();
  reordering_ = default_reordering;
  reported_transparency_ = false;
  base_.stop();
}

}  // namespace tidepool::codecs
