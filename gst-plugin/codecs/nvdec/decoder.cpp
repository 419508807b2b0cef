#include "gst-plugin/codecs/nvdec/decoder.h"

#include <algorithm>
#include <array>

#include "gst-plugin/pool/memory/cuda.h"
#include "gst-plugin/support/messages.h"
#include "pool/backends/nvdec/context.h"

namespace tidepool::nvdec {
namespace {

const NvdecCodec* codec_of(const GstStructure* caps) {
  const std::string_view type = gst_structure_get_name(caps);
  if (gint version = 0; gst_structure_get_int(caps, "mpegversion", &version) != FALSE) {
    return codec_named(version == 1 ? "mpeg1" : "mpeg2");
  }
  return codec_named(type == "video/x-h265" ? "hevc" : type.substr(type.rfind('-') + 1));
}

/// Returns the format at the stream's full size, because unspecified colour is guessed from the size.
codecs::PictureFormat format_of(const CUVIDEOFORMAT& sequence, const GstCaps* coded) {
  // NVDEC's parser does not report the chroma site.
  const char* site = gst_structure_get_string(gst_caps_get_structure(coded, 0), "chroma-site");
  const Size size = display_size(sequence);
  const auto& signal = sequence.video_signal_description;
  codecs::PictureFormat format{
      .geometry = {sequence.bit_depth_luma_minus8 > 0 ? GST_VIDEO_FORMAT_P010_10LE : GST_VIDEO_FORMAT_NV12},
      .width = static_cast<int>(size.width),
      .height = static_cast<int>(size.height),
      // The parser reports zero, the code for RGB, if the stream specifies no matrix.
      .colour = {signal.video_full_range_flag != 0 ? GST_VIDEO_COLOR_RANGE_0_255
                                                   : GST_VIDEO_COLOR_RANGE_UNKNOWN,
                 signal.matrix_coefficients == 0
                     ? GST_VIDEO_COLOR_MATRIX_UNKNOWN
                     : gst_video_color_matrix_from_iso(signal.matrix_coefficients),
                 gst_video_transfer_function_from_iso(signal.transfer_characteristics),
                 gst_video_color_primaries_from_iso(signal.color_primaries)},
      .chroma_site = site == nullptr ? GST_VIDEO_CHROMA_SITE_MPEG2 : gst_video_chroma_site_from_string(site),
      .interlaced = sequence.progressive_sequence == 0};
  // For the other codecs, GStreamer's parsers put the exact aspect ratio in the caps.
  const auto& shape = sequence.display_aspect_ratio;
  if (sequence.codec <= cudaVideoCodec_MPEG2 && shape.x > 0 && shape.y > 0) {
    gst_util_fraction_multiply(shape.x, shape.y, format.height, format.width, &format.aspect_numerator,
                               &format.aspect_denominator);
  }
  return format;
}

/// Copies a picture into `buffer`. Returns true if the picture is damaged.
Result<bool> download(const NvdecPicture& picture, const GstVideoInfo& format, GstBuffer* buffer) {
  const auto mapped = gst::MappedVideoFrame::map(format, buffer, GST_MAP_WRITE);
  if (!mapped) {
    return fail(errc::internal, "a frame of the pool cannot be written");
  }
  const GstVideoFrame& frame = mapped->get();
  std::array<cuda::Plane, 2> planes;
  for (std::size_t plane = 0; plane < planes.size(); ++plane) {
    // Without a video meta, there is one mapping for the whole buffer.
    const GstMapInfo& memory = frame.map[frame.meta != nullptr ? plane : 0];
    planes.at(plane) = {cuda::Allocation::host(static_cast<void*>(memory.data), Bytes{memory.size}),
                        static_cast<std::uint64_t>(static_cast<guint8*>(frame.data[plane]) - memory.data),
                        static_cast<std::uint64_t>(frame.info.stride[plane])};
  }
  return picture.surfaces.download(picture.details, planes);
}

guint field_flags(const NvdecPicture& picture) {
  const CUVIDPARSERDISPINFO& details = picture.details;
  if (picture.sequence.progressive_sequence != 0 || details.progressive_frame != 0) {
    return 0;
  }
  return GST_VIDEO_BUFFER_FLAG_INTERLACED | (details.top_field_first != 0 ? GST_VIDEO_BUFFER_FLAG_TFF : 0) |
         (details.repeat_first_field == 1 ? GST_VIDEO_BUFFER_FLAG_RFF : 0);
}

}  // namespace

bool NvdecDecoderElement::answer(GstQuery* query) const {
  const char* type = nullptr;
  const std::optional<cuda::Context> own = context_.read();
  if (!own || GST_QUERY_TYPE(query) != GST_QUERY_CONTEXT ||
      gst_query_parse_context_type(query, &type) == FALSE ||
      g_strcmp0(type, gst::own_cuda_context_type) != 0) {
    return false;
  }
  gst_query_set_context(query, gst::offer_cuda_context(*own).get());
  return true;
}

bool NvdecDecoderElement::open() {
  auto opened =
      load_decoder()
          .and_then([&] { return find_gpus(device.read()); })
          .and_then([](const std::vector<cuda::NvidiaGpu>& gpus) { return shared_context(gpus.front()); });
  if (!opened) {
    gst::post_error(GST_ELEMENT_CAST(element_), opened.error());
    return false;
  }
  context_.update([&](auto& context) { context = std::move(*opened); });
  return true;
}

bool NvdecDecoderElement::set_format(GstVideoCodecState* state) {
  const NvdecCodec* codec = codec_of(gst_caps_get_structure(state->caps, 0));
  const std::optional<cuda::Context> own = context_.read();
  if (codec == nullptr || !own) {
    return false;
  }
  if (!session_ || &session_->codec() != codec) {
    (void)drain();  // If a push fails here, the next frame reports it.
    session_.emplace(*own, *codec, Size{least_width, least_height}, [this](const NvdecPicture& picture) {
      flow_ = flow_ == GST_FLOW_OK ? output(picture) : flow_;
    });
  }
  input_.reset(gst_video_codec_state_ref(state));
  return true;
}

bool NvdecDecoderElement::negotiate(const NvdecPicture& picture, GstVideoCodecState& input) {
  const bool caps_changed = negotiated_for_.get() != &input;
  negotiated_for_.reset(gst_video_codec_state_ref(&input));
  GstVideoInfo info = codecs::raw_format(format_of(picture.sequence, input.caps), input.caps, output_);
  GstVideoInfo layout;
  gst_video_info_set_format(&layout, GST_VIDEO_INFO_FORMAT(&info), picture.size.width, picture.size.height);
  info.width = layout.width;
  info.height = layout.height;
  info.size = layout.size;
  std::ranges::copy(layout.offset, info.offset);
  std::ranges::copy(layout.stride, info.stride);
  if (!caps_changed && output_ && gst_video_info_is_equal(&info, &*output_) != FALSE) {
    return true;
  }
  output_ = info;
  if (!base_.negotiate(info, input,
                       session_->codec().reorders ? std::optional<std::uint32_t>{picture.surfaces.count()}
                                                  : std::nullopt)) {
    output_.reset();
  }
  return output_.has_value();
}

GstFlowReturn NvdecDecoderElement::output(const NvdecPicture& picture) {
  gst::CodecFrame frame{gst_video_decoder_get_frame(element_, static_cast<int>(picture.number))};
  if (!frame) {
    return GST_FLOW_OK;
  }
  if (!negotiate(picture, codecs::input_state_of(*frame))) {
    return base_.negotiation_failure();
  }
  if (const GstFlowReturn flow = gst_video_decoder_allocate_output_frame(element_, frame.get());
      flow != GST_FLOW_OK) {
    return flow;
  }
  const Result<bool> damaged = download(picture, *output_, frame->output_buffer);
  if (!damaged) {
    return gst::post_flow_error(element_, damaged.error());
  }
  GST_BUFFER_FLAG_SET(frame->output_buffer,
                      field_flags(picture) | (*damaged ? GST_BUFFER_FLAG_CORRUPTED : 0));
  if (*damaged) {
    base_.report_damage("a picture was concealed");
  }
  return gst_video_decoder_finish_frame(element_, frame.release());
}

GstFlowReturn NvdecDecoderElement::decode(gst::CodecFrame frame) {
  if (!session_) {
    return GST_FLOW_NOT_NEGOTIATED;
  }
  const auto input = gst::retain(frame->input_buffer);
  const std::uint32_t number = frame->system_frame_number;
  codecs::set_input_state(*frame, *input_);
  frame.reset();  // The base class keeps the frame until its picture is output.
  const gst::MappedBuffer coded{input.get(), GST_MAP_READ};
  // A container may carry the MPEG-1 or MPEG-2 sequence header only in `codec_data`.
  std::optional<gst::MappedBuffer> record;
  if (input_->codec_data != nullptr && session_->codec().id <= cudaVideoCodec_MPEG2) {
    record.emplace(input_->codec_data, GST_MAP_READ);
  }
  const bool is_key = !GST_BUFFER_FLAG_IS_SET(input.get(), GST_BUFFER_FLAG_DELTA_UNIT);
  return flow_after(coded.bytes().empty()
                        ? Result<>{}
                        : session_->decode(coded.bytes(), number, is_key,
                                           record ? record->bytes() : NvdecSession::Coded{}));
}

GstFlowReturn NvdecDecoderElement::drain() { return session_ ? flow_after(session_->drain()) : GST_FLOW_OK; }

bool NvdecDecoderElement::sink_event(GstEvent* event) {
  const bool ends = GST_EVENT_TYPE(event) == GST_EVENT_EOS;
  const auto* base = static_cast<GstVideoDecoderClass*>(g_type_class_peek(GST_TYPE_VIDEO_DECODER));
  const bool handled = base->sink_event(element_, event) != FALSE;
  // The driver takes tens of milliseconds to destroy a decoder, which now pass while downstream drains.
  if (ends && session_) {
    session_->flush();
    session_->release_surfaces();
  }
  return handled;
}

GstFlowReturn NvdecDecoderElement::flow_after(const Result<>& decoded) {
  base_.release_frames(
      [&](const GstVideoCodecFrame& frame) { return !session_->is_pending(frame.system_frame_number); });
  if (const GstFlowReturn flow = std::exchange(flow_, GST_FLOW_OK); flow != GST_FLOW_OK || decoded) {
    return flow;
  }
  const Error& error = decoded.error();
  if (error.is(errc::damaged_frame)) {
    base_.report_damage(error.message);
    return GST_FLOW_OK;
  }
  return base_.post_failure(error);
}

void NvdecDecoderElement::flush() {
  if (session_) {
    session_->flush();
  }
  flow_ = GST_FLOW_OK;
}

void NvdecDecoderElement::stop() {
  session_.reset();
  flush();
  input_.reset();
  output_.reset();
  negotiated_for_.reset();
  base_.stop();
}

void NvdecDecoderElement::close() {
  std::optional<cuda::Context> last;  // Destroyed outside the lock, since that calls the driver.
  context_.update([&](auto& context) { std::swap(last, context); });
}

}  // namespace tidepool::nvdec
