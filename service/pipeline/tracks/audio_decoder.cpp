#include "service/pipeline/tracks/audio_decoder.h"

#include <algorithm>
#include <array>

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

// Decoders and resamplers need some audio from either side of the trim window.
constexpr Time margin = 500ms;

/// Whether a packet has been overwritten with zeros. The decoders of these codecs accept such a packet and
/// output noise or silence.
bool is_zeroed(AVCodecID codec, const AVPacket& packet) {
  constexpr std::array codecs{AV_CODEC_ID_AAC, AV_CODEC_ID_OPUS, AV_CODEC_ID_VORBIS, AV_CODEC_ID_ALAC};
  constexpr int min_size = 4;
  return packet.size >= min_size && std::ranges::count(codecs, codec) > 0 &&
         is_all_zeros({packet.data, static_cast<std::size_t>(packet.size)});
}

Bytes size_of(const AVFrame& frame) {
  constexpr Bytes bookkeeping = kib(1);
  return bookkeeping + Bytes{static_cast<std::uint64_t>(frame.nb_samples)} * frame.ch_layout.nb_channels *
                           av_get_bytes_per_sample(static_cast<AVSampleFormat>(frame.format));
}

}  // namespace

std::map<std::uint32_t, Bytes> waiting_audio_limits(const MediaInfo& input,
                                                    std::span<const EffectiveOutput> outputs) {
  // A track may buffer three seconds of up to 5.1 at 48 kHz, and a job may buffer two such tracks. Audio with
  // a higher data rate is smoothed over a shorter time.
  constexpr Bytes max_per_track = kib(3584);
  constexpr Bytes bookkeeping = kib(256);
  std::map<std::uint32_t, Bytes> limits;
  for (const EffectiveOutput& output : outputs) {
    for (const EffectiveAudio& audio : output.audio) {
      if (const AudioTrack& track = input.audio.at(audio.track); audio.codec != AudioCodec::copy) {
        limits[audio.track] = bookkeeping + Bytes{track.sample_rate} * track.channels * sizeof(float) * 3;
      }
    }
  }
  for (auto& [track, limit] : limits) {
    limit = std::min({limit, max_per_track, max_per_track * 2 / limits.size()});
  }
  return limits;
}

Result<> AudioDecoder::take(const AVStream& stream, const AVPacket& packet) {
  const std::optional<Time> start = time_of(packet.pts);
  const Span span{start.value_or(sent_end_), start.value_or(sent_end_) + Time{packet.duration}};
  sent_end_ = span.end;
  const bool hidden = (packet.flags & AV_PKT_FLAG_DISCARD) != 0;
  // The frames of a PES packet share one timestamp, and libavformat may not know their durations.
  constexpr int pes_timestamp_bits = 33;
  constexpr int most_frames_in_pes = 64;
  constexpr Time longest_pes = 1500ms;
  frames_left_in_pes_ = start && stream.pts_wrap_bits == pes_timestamp_bits
                            ? most_frames_in_pes
                            : std::max(frames_left_in_pes_ - 1, 0);
  const bool is_early = start ? span.end + margin < window_.from
                              : frames_left_in_pes_ > 0 && span.end + longest_pes + margin < window_.from;
  if (packet.size == 0 || is_early) {
    clock_.skipped(start);
    return {};
  }
  if (std::exchange(stream_, stream.index) != stream.index) {
    if (const Result<bool> drained = decoder_ ? decode(nullptr) : true; !drained) {
      return fail(drained.error());
    }
    decoder_ = open_decoder(*stream.codecpar);
  }
  clock_.sent(start, stream.time_base);
  const bool usable = decoder_ && !is_zeroed(decoder_->codec_id, packet);
  return (usable ? decode(&packet) : false).map([&](bool good) {
    if (good) {
      loss_counter_.accepted(packet.size);
    } else if (!hidden) {
      loss_counter_.rejected(span, bytes_of(packet));
    }
  });
}

Result<bool> AudioDecoder::decode(const AVPacket* packet) {
  const int sent = avcodec_send_packet(decoder_.get(), packet);
  auto frame = allocated(av_frame_alloc());
  int status = 0;
  while ((status = avcodec_receive_frame(decoder_.get(), frame.get())) == 0) {
    const std::optional<Time> start =
        clock_.decoded(time_of(frame->best_effort_timestamp), frame->nb_samples, frame->sample_rate);
    const Time length = time_of(frame->nb_samples, {1, frame->sample_rate}).value_or(0ns);
    loss_counter_.decoded({clock_.end() - length, clock_.end()});
    if (!encoders_.empty()) {
      jitter_.push(start, length);
      waiting_bytes_ += size_of(*frame);
      waiting_.push_back(std::exchange(frame, allocated(av_frame_alloc())));
    }
    if (const Result<> encoded = encode_waiting(false); !encoded) {
      return fail(encoded.error());
    }
  }
  return sent >= 0 && (status == AVERROR(EAGAIN) || status == AVERROR_EOF);
}

Result<> AudioDecoder::encode_waiting(bool all) {
  Result<> encoded;
  while (encoded && !waiting_.empty() && (all || jitter_.is_ready() || waiting_bytes_ > max_waiting_)) {
    const AvOwned<AVFrame> frame = std::move(waiting_.front());
    waiting_.pop_front();
    waiting_bytes_ = waiting_bytes_ - size_of(*frame);
    const std::optional<Time> start = jitter_.pop(all);
    for (AudioEncoder& encoder : encoders_) {
      encoded = encoded.and_then([&] { return encoder.take(*frame, start); });
    }
  }
  return encoded;
}

bool AudioDecoder::passed_trim_end() const { return clock_.end() >= window_.until + margin; }

Result<> AudioDecoder::finish(Time input_end) {
  Result<> finished =
      (decoder_ ? decode(nullptr) : true).and_then([&](bool /*good*/) { return encode_waiting(true); });
  for (AudioEncoder& encoder : encoders_) {
    finished = finished.and_then([&] { return encoder.finish(input_end); });
  }
  return finished;
}

std::vector<Warning> AudioDecoder::warnings() const {
  std::vector<Warning> warnings;
  for (const AudioEncoder& encoder : encoders_) {
    if (const std::optional<Warning>& warning = encoder.warning()) {
      warnings.push_back(*warning);
    }
  }
  return warnings;
}

}  // namespace tidepool::pipeline
