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
    clock_.skipped(start);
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
  clock_.sent(start, Time{packet.duration}, stream.time_base);
  damage_.sent(Bytes{static_cast<std::uint64_t>(packet.size)});
  return decode(&packet);
}

Result<> AudioDecoder::decode(const AVPacket* packet) {
  const auto frame = allocated(av_frame_alloc());
  const int sent = avcodec_send_packet(decoder_.get(), packet);
  int status = 0;
  while ((status = avcodec_receive_frame(decoder_.get(), frame.get())) == 0) {
    const std::optional<Time> start =
        clock_.decoded(time_of(frame->best_effort_timestamp), frame->nb_samples, frame->sample_rate);
    damage_.decoded();
    for (AudioEncoder& encoder : encoders_) {
      if (auto taken = encoder.take(*frame, start); !taken) {
        return taken;
      }
    }
  }
  if (sent < 0 || (status != AVERROR(EAGAIN) && status != AVERROR_EOF)) {
    damage_.refused();
  }
  return {};
}

bool AudioDecoder::satisfied() const { return clock_.end() >= window_.until + margin; }

Result<> AudioDecoder::finish(Time input_end) {
  Result<> finished = decoder_ ? decode(nullptr) : Result<>{};
  for (AudioEncoder& encoder : encoders_) {
    finished = finished.and_then([&] { return encoder.finish(input_end); });
  }
  return finished;
}

}  // namespace tidepool::pipeline
