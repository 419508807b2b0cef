#include "service/pipeline/tracks/audio_decoder.h"

#include <fmt/core.h>

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

// Decoders and resamplers need a little of what lies on either side of the window.
constexpr Time margin = 500ms;

}  // namespace

Result<> AudioDecoder::take(const AVStream& stream, const AVPacket& packet) {
  const std::optional<Time> start = time_of(packet.pts);
  if (packet.size == 0 || (start && *start + Time{packet.duration} + margin < window_.from)) {
    reached_ = start.value_or(reached_);
    return {};
  }
  if (!decoder_) {
    decoder_ = open_decoder(*stream.codecpar);
  }
  if (!decoder_) {
    return fail(errc::input_corrupt,
                fmt::format("the {} sound cannot be decoded", avcodec_get_name(stream.codecpar->codec_id)),
                "/input");
  }
  reached_ = first_sent_ ? reached_ : start.value_or(reached_);
  first_sent_ = true;
  sent_end_ = start.value_or(sent_end_) + Time{packet.duration};
  counted_rate_ = stream.time_base.num == 1 ? stream.time_base.den : 0;
  undecoded_ += Bytes{static_cast<std::uint64_t>(packet.size)};
  return decode(&packet);
}

Result<> AudioDecoder::decode(const AVPacket* packet) {
  const auto frame = allocated(av_frame_alloc());
  const int sent = avcodec_send_packet(decoder_.get(), packet);
  int status = 0;
  while ((status = avcodec_receive_frame(decoder_.get(), frame.get())) == 0) {
    // A decoder that holds a frame back, as WMA's does, gives the first ones no time.
    if (!decoded_any_ && frame->best_effort_timestamp == AV_NOPTS_VALUE) {
      frame->best_effort_timestamp = reached_.count();
    }
    // Where the times count samples, as in Ogg, libavformat goes on counting at the first rate after a
    // change.
    first_rate_ = decoded_any_ ? first_rate_ : frame->sample_rate;
    times_are_wrong_ =
        times_are_wrong_ || (first_rate_ == counted_rate_ && frame->sample_rate != first_rate_);
    if (times_are_wrong_) {
      frame->best_effort_timestamp = AV_NOPTS_VALUE;
    }
    met_damage_ = met_damage_ || (decoded_any_ && skipped_);
    decoded_any_ = true;
    skipped_ = false;
    undecoded_ = {};
    reached_ = time_of(frame->best_effort_timestamp).value_or(reached_) +
               time_of(frame->nb_samples, {1, frame->sample_rate}).value_or(0ns);
    for (AudioEncoder& encoder : encoders_) {
      if (auto taken = encoder.take(*frame); !taken) {
        return taken;
      }
    }
  }
  skipped_ = skipped_ || sent < 0 || (status != AVERROR(EAGAIN) && status != AVERROR_EOF);
  return {};
}

bool AudioDecoder::satisfied() const { return reached_ >= window_.until + margin; }

Result<> AudioDecoder::finish(Time input_end) {
  Result<> finished = decoder_ ? decode(nullptr) : Result<>{};
  for (AudioEncoder& encoder : encoders_) {
    finished = finished.and_then([&] { return encoder.finish(input_end); });
  }
  return finished;
}

}  // namespace tidepool::pipeline
