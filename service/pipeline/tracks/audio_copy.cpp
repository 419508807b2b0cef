#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/tracks/sink.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

class AudioCopy final : public TrackSink {
 public:
  AudioCopy(OutputWriter::Port port, TrimWindow window) : port_(port), window_(window) {}

  Result<> take(const AVStream& stream, const AVPacket& packet) override {
    const AVCodecID codec = stream.codecpar->codec_id;
    if (const auto [index, first_codec] = first_stream_.value_or(std::pair{stream.index, codec});
        index != stream.index && first_codec != codec) {
      return fail(
          errc::unsupported_setting,
          fmt::format("the audio changes from {} to {} at {:.1f} s, so it cannot be copied; encode it",
                      avcodec_get_name(first_codec), avcodec_get_name(codec), in_seconds(end_)),
          port_.field("audio/codec"));
    }
    first_stream_ = first_stream_.value_or(std::pair{stream.index, codec});
    // Packets that an edit list hides are dropped, except those just before the start, which prime the
    // decoder.
    constexpr Time priming = 100ms;
    const Time start = presentation_time(packet).value_or(end_);
    const bool hidden = (packet.flags & AV_PKT_FLAG_DISCARD) != 0 && (start >= 0ns || start < -priming);
    end_ = start + Time{packet.duration};
    if (hidden || end_ <= window_.from || start >= window_.until) {
      return {};
    }
    Packet copy = allocated(av_packet_clone(&packet));
    copy->pts = copy->dts = start.count();
    copy->flags = AV_PKT_FLAG_KEY;
    return port_.write(std::move(copy));
  }

  [[nodiscard]] bool passed_trim_end() const override { return end_ >= window_.until; }
  Result<> finish(Time /*input_end*/) override { return port_.end(); }

 private:
  OutputWriter::Port port_;
  TrimWindow window_;
  Time end_{};
  std::optional<std::pair<int, AVCodecID>> first_stream_;
};

}  // namespace

std::unique_ptr<TrackSink> copy_audio(const AudioTrack& source, const TrackRoute& route) {
  OutputTrack track = route.copied_track(source.language, source.codec);
  AVCodecParameters& codec = *track.codec;
  if (codec.sample_rate == 0 || codec.ch_layout.nb_channels == 0) {
    codec.sample_rate = static_cast<int>(source.sample_rate);
    av_channel_layout_default(&codec.ch_layout, static_cast<int>(source.channels));
  }
  return std::make_unique<AudioCopy>(route.writer.add(std::move(track)), route.window);
}

}  // namespace tidepool::pipeline
