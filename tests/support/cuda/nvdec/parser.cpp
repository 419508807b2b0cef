// The parser of the fake libnvcuvid.so.1, built on libavcodec. It makes its callbacks in the same order as
// driver 580, and passes the decoder an AVFrame in place of each picture's bitstream.

#include <algorithm>
#include <deque>
#include <vector>

#include "gst-plugin/support/ffmpeg_versions.h"
#include "tests/support/cuda/nvdec/handles.h"

namespace tidepool::test {
namespace {

constexpr unsigned char surfaces = 20;

AVCodecID libavcodec_id(cudaVideoCodec codec) {
  switch (codec) {
    case cudaVideoCodec_H264:
      return AV_CODEC_ID_H264;
    case cudaVideoCodec_HEVC:
      return AV_CODEC_ID_HEVC;
    case cudaVideoCodec_VP9:
      return AV_CODEC_ID_VP9;
    default:
      return AV_CODEC_ID_MPEG2VIDEO;
  }
}

class Parser {
 public:
  explicit Parser(const CUVIDPARSERPARAMS& settings)
      : settings_(settings),
        context_(avcodec_alloc_context3(avcodec_find_decoder(libavcodec_id(settings.CodecType)))),
        header_context_(avcodec_alloc_context3(context_->codec)),
        header_parser_(av_parser_init(context_->codec_id)) {
    header_parser_->flags |= PARSER_FLAG_COMPLETE_FRAMES;
    context_->opaque = this;
    context_->log_level_offset = header_context_->log_level_offset = AV_LOG_TRACE;
    context_->get_buffer2 = [](AVCodecContext* context, AVFrame* frame, int flags) {
      const int status = avcodec_default_get_buffer2(context, frame, flags);
      return status < 0 ? status : static_cast<Parser*>(context->opaque)->begin(*frame);
    };
    require(avcodec_open2(context_.get(), nullptr, nullptr) == 0, "libavcodec does not start");
  }

  void parse(const CUVIDSOURCEDATAPACKET& source) {
    if (source.payload_size > 0) {
      const Av<AVPacket> packet{av_packet_alloc()};
      av_new_packet(packet.get(), static_cast<int>(source.payload_size));
      std::copy_n(source.payload, source.payload_size, packet->data);
      if (changes_size(*packet)) {
        drain();
      }
      avcodec_send_packet(context_.get(), packet.get());
      display(settings_.ulMaxDisplayDelay);
    }
    if ((source.flags & CUVID_PKT_ENDOFSTREAM) != 0) {
      drain();
    }
  }

 private:
  bool changes_size(const AVPacket& packet) {
    const std::pair before{header_parser_->width, header_parser_->height};
    std::uint8_t* frame = nullptr;
    int size = 0;
    av_parser_parse2(header_parser_.get(), header_context_.get(), &frame, &size, packet.data, packet.size, 0,
                     0, 0);
    return before.first > 0 && before != std::pair{header_parser_->width, header_parser_->height};
  }

  [[nodiscard]] CUVIDEOFORMAT format_of(const AVFrame& frame) const {
    const AVPixFmtDescriptor& layout = *av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format));
    CUVIDEOFORMAT format{.codec = settings_.CodecType};
    format.progressive_sequence = header_parser_->field_order > AV_FIELD_PROGRESSIVE ? 0 : 1;
    format.bit_depth_luma_minus8 = format.bit_depth_chroma_minus8 = layout.comp[0].depth - 8;
    format.min_num_decode_surfaces = surfaces;
    format.coded_width = frame.width;
    format.coded_height = frame.height;
    format.display_area = {0, 0, context_->width, context_->height};
    format.chroma_format = layout.log2_chroma_h > 0 ? cudaVideoChromaFormat_420 : cudaVideoChromaFormat_422;
    format.video_signal_description.video_full_range_flag = frame.color_range == AVCOL_RANGE_JPEG ? 1 : 0;
    format.video_signal_description.color_primaries = frame.color_primaries;
    format.video_signal_description.transfer_characteristics = frame.color_trc;
    format.video_signal_description.matrix_coefficients = frame.colorspace;
    return format;
  }

  /// A surface is free once no frame refers to its slot.
  int begin(AVFrame& frame) {
    if (const std::array shape{context_->width, context_->height, frame.format}; shape != shape_) {
      CUVIDEOFORMAT format = format_of(frame);
      const int count = settings_.pfnSequenceCallback(settings_.pUserData, &format);
      if (count == 0) {
        return AVERROR_EXIT;
      }
      require(count == surfaces, "the sequence callback does not give the number of surfaces");
      shape_ = shape;
    }
    auto slot = std::ranges::find_if(
        slots_, [](const auto& held) { return av_buffer_get_ref_count(held.get()) == 1; });
    if (slot == slots_.end()) {
      slots_.emplace_back(av_buffer_alloc(1));
      slot = slots_.end() - 1;
    }
    CUVIDPICPARAMS picture{.CurrPicIdx = static_cast<int>(slot - slots_.begin()),
                           .pBitstreamData = reinterpret_cast<const unsigned char*>(&frame)};
    if (settings_.pfnDecodePicture(settings_.pUserData, &picture) == 0) {
      return AVERROR_EXIT;
    }
    (*slot)->data[0] = picture.CurrPicIdx;
    frame.opaque_ref = av_buffer_ref(slot->get());
    return 0;
  }

  void display(std::size_t delay) {
    for (Av<AVFrame> frame{av_frame_alloc()}; avcodec_receive_frame(context_.get(), frame.get()) == 0;
         frame.reset(av_frame_alloc())) {
      ready_.push_back(std::move(frame));
    }
    for (; ready_.size() > delay; ready_.pop_front()) {
      const AVFrame& frame = *ready_.front();
      CUVIDPARSERDISPINFO shown{frame.opaque_ref->data[0],
                                tidepool::ffmpeg::fields_of(frame).interlaced ? 0 : 1,
                                tidepool::ffmpeg::fields_of(frame).top_first ? 1 : 0};
      settings_.pfnDisplayPicture(settings_.pUserData, &shown);
    }
  }

  void drain() {
    avcodec_send_packet(context_.get(), nullptr);
    display(0);
    avcodec_flush_buffers(context_.get());
  }

  CUVIDPARSERPARAMS settings_;
  Av<AVCodecContext> context_;
  Av<AVCodecContext> header_context_;
  Av<AVCodecParserContext> header_parser_;
  std::array<int, 3> shape_{};
  std::vector<Av<AVBufferRef>> slots_;
  std::deque<Av<AVFrame>> ready_;
};

}  // namespace
}  // namespace tidepool::test

using tidepool::test::Parser;

extern "C" {

CUresult cuvidCreateVideoParser(CUvideoparser* parser, CUVIDPARSERPARAMS* settings) {
  *parser = new Parser{*settings};
  return CUDA_SUCCESS;
}

CUresult cuvidParseVideoData(CUvideoparser parser, CUVIDSOURCEDATAPACKET* packet) {
  // The callbacks enter the driver, so they run outside its lock.
  const CUresult status = tidepool::test::perform(__func__, [](tidepool::test::DriverState& /*state*/) {});
  if (status == CUDA_SUCCESS) {
    static_cast<Parser*>(parser)->parse(*packet);
  }
  return status;
}

CUresult cuvidDestroyVideoParser(CUvideoparser parser) {
  delete static_cast<Parser*>(parser);
  return CUDA_SUCCESS;
}
}
