#include "gst-plugin/codecs/nvdec/session.h"

#include <algorithm>

#define GST_USE_UNSTABLE_API
#include <gst/codecparsers/gsth264parser.h>
#include <gst/codecparsers/gsth265parser.h>

#include "gst-plugin/support/guard.h"

namespace tidepool::nvdec {
namespace {

// Both functions stop at the first slice. The `_unchecked` calls do not look for the end of a NAL unit, so
// slice data is never scanned.

bool crops_h264(std::span<const std::uint8_t> frame) {
  const std::unique_ptr<GstH264NalParser, decltype(&gst_h264_nal_parser_free)> parser{
      gst_h264_nal_parser_new(), gst_h264_nal_parser_free};
  GstH264NalUnit unit{};
  while (gst_h264_parser_identify_nalu_unchecked(parser.get(), frame.data(), unit.offset, frame.size(),
                                                 &unit) == GST_H264_PARSER_OK &&
         unit.type > GST_H264_NAL_SLICE_IDR) {
    if (GstH264SPS sps{};
        unit.type == GST_H264_NAL_SPS && gst_h264_parse_sps(&unit, &sps) == GST_H264_PARSER_OK) {
      const std::unique_ptr<GstH264SPS, decltype(&gst_h264_sps_clear)> cleared{&sps, gst_h264_sps_clear};
      if (sps.frame_crop_left_offset != 0 || sps.frame_crop_top_offset != 0) {
        return true;
      }
    }
  }
  return false;
}

bool crops_hevc(std::span<const std::uint8_t> frame) {
  const std::unique_ptr<GstH265Parser, decltype(&gst_h265_parser_free)> parser{gst_h265_parser_new(),
                                                                               gst_h265_parser_free};
  GstH265NalUnit unit{};
  while (gst_h265_parser_identify_nalu_unchecked(parser.get(), frame.data(), unit.offset, frame.size(),
                                                 &unit) == GST_H265_PARSER_OK &&
         unit.type >= GST_H265_NAL_VPS) {
    if (unit.type == GST_H265_NAL_VPS) {
      gst_h265_parser_parse_nal(parser.get(), &unit);
    } else if (GstH265SPS sps{}; unit.type == GST_H265_NAL_SPS && unit.layer_id == 0 &&
                                 gst_h265_parse_sps(parser.get(), &unit, &sps, TRUE) == GST_H265_PARSER_OK &&
                                 (sps.conf_win_left_offset != 0 || sps.conf_win_top_offset != 0)) {
      return true;
    }
  }
  return false;
}

/// Whether a coded frame starts with an SPS that crops at the left or the top. NVDEC's parser does not report
/// this: with driver 580, such pictures come out uncropped.
bool crops_left_or_top(const NvdecCodec& codec, std::span<const std::uint8_t> frame) {
  return codec.name == "h264" ? crops_h264(frame) : codec.name == "hevc" && crops_hevc(frame);
}

}  // namespace

template <auto Method, class Argument>
int NvdecSession::callback(void* self, Argument* argument) {
  NvdecSession& session = *static_cast<NvdecSession*>(self);
  return gst::guarded(0, [&] {
    if (!session.outcome_ || argument == nullptr) {
      return 0;
    }
    // This error remains if the method throws.
    session.outcome_ = fail(errc::out_of_memory, "an allocation was refused while a frame was decoded");
    const Result<int> answer = (session.*Method)(*argument);
    session.outcome_ = answer.map([](int /*answer*/) {});
    return answer.value_or(0);
  });
}

Result<> NvdecSession::open_parser() {
  // The sequence callback sets the real number of surfaces. A codec without reordering gets no display delay,
  // so that each picture belongs to the frame being parsed, even if that frame only repeats an earlier
  // picture.
  CUVIDPARSERPARAMS settings{.CodecType = static_cast<cudaVideoCodec>(codec_.id),
                             .ulMaxNumDecodeSurfaces = 1,
                             .ulErrorThreshold = 100,
                             .ulMaxDisplayDelay = codec_.reorders ? pipelined_pictures : 0,
                             .pUserData = this,
                             .pfnSequenceCallback = callback<&NvdecSession::on_sequence>,
                             .pfnDecodePicture = callback<&NvdecSession::on_decode>,
                             .pfnDisplayPicture = callback<&NvdecSession::on_display>};
  return cuvid().and_then([&](const Cuvid* calls) {
    CUvideoparser parser = nullptr;
    return calls->parser_create(&parser, &settings).map([&] {
      parser_ = {parser, calls->parser_destroy.function};
    });
  });
}

Result<> NvdecSession::parse(Coded coded, unsigned flags) {
  CUVIDSOURCEDATAPACKET packet{.flags = flags, .payload_size = coded.size(), .payload = coded.data()};
  return cuvid().and_then([&](const Cuvid* calls) {
    const Result<> parsed = calls->parse(parser_.get(), &packet);
    Result<> called_back = std::exchange(outcome_, {});
    if (!called_back || parsed) {
      return called_back;
    }
    // Only a parsing failure counts as damage. Continuing without memory or without a GPU would just lose
    // frames.
    return parsed.error().is(errc::gpu_failed) ? fail(errc::damaged_frame, parsed.error().message) : parsed;
  });
}

Result<> NvdecSession::decode(Coded coded, std::uint32_t number, bool keyframe, Coded headers) {
  number_ = number;
  keyframe_ = keyframe || !parser_;
  if (keyframe_ && crops_left_or_top(codec_, coded)) {
    return unsupported_crop_error();
  }
  const Result<> opened =
      parser_ ? Result<>{}
              : open_parser().and_then([&] { return headers.empty() ? Result<>{} : parse(headers, 0); });
  return opened.and_then([&] { return parse(coded, CUVID_PKT_ENDOFPICTURE); });
}

Result<> NvdecSession::drain() {
  const Result<> ended = parser_ ? parse({}, CUVID_PKT_ENDOFSTREAM) : Result<>{};
  flush();
  return ended;
}

void NvdecSession::flush() {
  parser_.reset();
  waiting_.clear();
}

bool NvdecSession::is_pending(std::uint32_t number) const {
  return std::ranges::any_of(waiting_, [&](const auto& entry) { return entry.second == number; });
}

/// By the time of this callback, the parser has output every picture of the previous sequence.
Result<int> NvdecSession::on_sequence(const CUVIDEOFORMAT& sequence) {
  const Size size =
      download_size(display_size(sequence), sequence.progressive_sequence != 0 ? min_size_ : Size{});
  Result<> ready;
  if (!surfaces_ || !surfaces_->matches(sequence, size)) {
    if (surfaces_ && !keyframe_ && !codec_.reorders) {
      // VP9 and AV1 can predict from pictures of another size, so the surfaces must be kept.
      ready = surfaces_->resize(sequence, size);
    } else {
      surfaces_.reset();
      waiting_.clear();
      ready = NvdecSurfaces::create(context_, codec_, sequence, size).map([&](NvdecSurfaces made) {
        surfaces_.emplace(std::move(made));
      });
    }
  }
  return ready.map([&] {
    sequence_ = sequence;
    size_ = size;
    return surfaces_->count();
  });
}

Result<int> NvdecSession::on_decode(CUVIDPICPARAMS& picture) {
  if (!surfaces_) {
    return 1;
  }
  if (codec_.reorders && (picture.field_pic_flag == 0 || picture.second_field == 0)) {
    waiting_[picture.CurrPicIdx] = number_;
  }
  return surfaces_->decode(picture).map([] { return 1; });
}

Result<int> NvdecSession::on_display(const CUVIDPARSERDISPINFO& picture) {
  const auto waited = waiting_.extract(picture.picture_index);
  if (surfaces_ && (waited || !codec_.reorders)) {
    on_picture_({sequence_, picture, *surfaces_, size_, waited ? waited.mapped() : number_});
  }
  return 1;
}

}  // namespace tidepool::nvdec
