#include "gst-plugin/codecs/nvdec/session.h"

#include <algorithm>

#include "gst-plugin/codecs/nvdec/cropping.h"
#include "gst-plugin/support/guard.h"

namespace tidepool::nvdec {

template <auto Method, class Argument>
int Session::callback(void* self, Argument* argument) {
  Session& session = *static_cast<Session*>(self);
  return gst::guarded(0, [&] {
    if (!session.outcome_ || argument == nullptr) {
      return 0;
    }
    // This stays if the method throws.
    session.outcome_ = fail(errc::out_of_memory, "an allocation was refused while a frame was decoded");
    const Result<int> answer = (session.*Method)(*argument);
    session.outcome_ = answer.map([](int /*answer*/) {});
    return answer.value_or(0);
  });
}

Result<> Session::open_parser() {
  // The first sequence says how many surfaces there are. A codec that does not reorder gets no delay, so that
  // a picture belongs to the frame that is being parsed, even one that only shows an earlier picture again.
  CUVIDPARSERPARAMS settings{.CodecType = static_cast<cudaVideoCodec>(codec_.id),
                             .ulMaxNumDecodeSurfaces = 1,
                             .ulErrorThreshold = 100,
                             .ulMaxDisplayDelay = codec_.reorders ? pipelined_pictures : 0,
                             .pUserData = this,
                             .pfnSequenceCallback = callback<&Session::on_sequence>,
                             .pfnDecodePicture = callback<&Session::on_decode>,
                             .pfnDisplayPicture = callback<&Session::on_display>};
  return cuvid().and_then([&](const Cuvid* calls) {
    CUvideoparser parser = nullptr;
    return calls->parser_create(&parser, &settings).map([&] {
      parser_ = {parser, calls->parser_destroy.function};
    });
  });
}

Result<> Session::parse(Coded coded, unsigned flags) {
  CUVIDSOURCEDATAPACKET packet{.flags = flags, .payload_size = coded.size(), .payload = coded.data()};
  return cuvid().and_then([&](const Cuvid* calls) {
    const Result<> parsed = calls->parse(parser_.get(), &packet);
    Result<> called_back = std::exchange(outcome_, {});
    if (!called_back || parsed) {
      return called_back;
    }
    // Going on without memory or without a GPU would only lose frames.
    return parsed.error().is(errc::gpu_failed) ? fail(errc::damaged_frame, parsed.error().message) : parsed;
  });
}

Result<> Session::decode(Coded coded, std::uint32_t number, bool keyframe, Coded headers) {
  number_ = number;
  keyframe_ = keyframe || !parser_;
  if (keyframe_ && crops_at_corner(codec_, coded)) {
    return refuse_corner_crop();
  }
  const Result<> opened =
      parser_ ? Result<>{}
              : open_parser().and_then([&] { return headers.empty() ? Result<>{} : parse(headers, 0); });
  return opened.and_then([&] { return parse(coded, CUVID_PKT_ENDOFPICTURE); });
}

Result<> Session::drain() {
  const Result<> ended = parser_ ? parse({}, CUVID_PKT_ENDOFSTREAM) : Result<>{};
  flush();
  return ended;
}

void Session::flush() {
  parser_.reset();
  waiting_.clear();
}

bool Session::owes(std::uint32_t number) const {
  return std::ranges::any_of(waiting_, [&](const auto& entry) { return entry.second == number; });
}

/// The parser has shown all pictures of the sequence before.
Result<int> Session::on_sequence(const CUVIDEOFORMAT& sequence) {
  const Size size = download_size(shown_size(sequence), sequence.progressive_sequence != 0 ? least_ : Size{});
  Result<> ready;
  if (!surfaces_ || !surfaces_->suit(sequence, size)) {
    if (surfaces_ && !keyframe_ && !codec_.reorders) {
      // VP9 and AV1 can predict from pictures of another size.
      ready = surfaces_->resize(sequence, size);
    } else {
      surfaces_.reset();
      waiting_.clear();
      ready = Surfaces::create(context_, codec_, sequence, size).map([&](Surfaces made) {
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

Result<int> Session::on_decode(CUVIDPICPARAMS& picture) {
  if (!surfaces_) {
    return 1;
  }
  if (codec_.reorders && (picture.field_pic_flag == 0 || picture.second_field == 0)) {
    waiting_[picture.CurrPicIdx] = number_;
  }
  return surfaces_->decode(picture).map([] { return 1; });
}

Result<int> Session::on_display(const CUVIDPARSERDISPINFO& picture) {
  const auto waited = waiting_.extract(picture.picture_index);
  if (surfaces_ && (waited || !codec_.reorders)) {
    show_({sequence_, picture, *surfaces_, size_, waited ? waited.mapped() : number_});
  }
  return 1;
}

}  // namespace tidepool::nvdec
