#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/input/bitstream/telemetry.h"
#include "service/pipeline/tracks/cue_flattener.h"
#include "service/pipeline/tracks/sink.h"
#include "service/pipeline/tracks/subtitle_converter.h"

namespace tidepool::pipeline {
namespace {

class SubtitleSink final : public TrackSink {
 public:
  SubtitleSink(const SubtitleTrack& source, OutputWriter::Port port, AVCodecID codec, TrimWindow window,
               std::optional<SubtitleConverter> converter)
      : source_(source), port_(port), codec_(codec), window_(window), converter_(std::move(converter)) {}

  /// Telemetry is also detected here, because a camera may get its GPS fix long after the part that the probe
  /// read. A single cue with a position can be a line of dialogue, so it is held until the next cue. Two in a
  /// row are telemetry.
  Result<> take(const AVStream& /*stream*/, const AVPacket& packet) override {
    // MP4 fills the gaps between cues with empty ones.
    const bool filler = packet.size <= 2 && held_cue_;
    if (packet.pts == AV_NOPTS_VALUE || (packet.flags & AV_PKT_FLAG_DISCARD) != 0 || filler) {
      return {};
    }
    if (!source_.text || !contains_gps_position(bytes_of(packet))) {
      return release_held_cue().and_then([&] { return write_cue(packet); });
    }
    is_telemetry_ = is_telemetry_ || held_cue_;
    held_cue_ = is_telemetry_ ? nullptr : allocated(av_packet_clone(&packet));
    return {};
  }

  /// The next cue may be arbitrarily far away, so the feeder does not wait for subtitle sinks.
  [[nodiscard]] bool passed_trim_end() const override { return false; }
  Result<> finish(Time /*input_end*/) override {
    return release_held_cue().and_then([&] { return write_flattened(nullptr); }).and_then([&] {
      return port_.end();
    });
  }

  [[nodiscard]] std::vector<Loss> losses() override { return losses_; }

  [[nodiscard]] std::vector<Warning> warnings() const override {
    std::vector<Warning> warnings;
    const auto drop = [&](const char* what) {
      warnings.push_back(
          {warning::subtitles_dropped, fmt::format("left out of '{}': {}", port_.shown_path(), what)});
    };
    if (is_telemetry_) {
      drop("the subtitles that are a camera's telemetry, with its positions");
    }
    if (converter_ && converter_->dropped_drawings()) {
      drop("the drawings in the ASS subtitles, which only Matroska can hold");
    }
    return warnings;
  }

 private:
  Result<> release_held_cue() {
    const Packet cue = std::move(held_cue_);
    return cue ? write_cue(*cue) : Result<>{};
  }

  Result<> write_cue(const AVPacket& packet) {
    Packet cue = allocated(av_packet_clone(&packet));
    if (converter_) {
      std::optional<Packet> converted = converter_->convert(*cue);
      if (!converted) {
        // The loss has zero length, so it does not count towards the job's limit: video and audio are
        // unaffected.
        add_loss(losses_, {Loss::Cause::undecodable,
                           static_cast<int>(source_.stream),
                           {Time{packet.pts}, Time{packet.pts}},
                           1});
      }
      cue = converted ? std::move(*converted) : nullptr;
    }
    if (!cue) {
      return {};
    }
    const Time start = std::max(Time{cue->pts}, window_.from);
    const Time end = std::min(Time{cue->pts + cue->duration}, window_.until);
    // Bitmap subtitles have no duration, and stay on screen until the next one.
    if (end < start || (end == start && cue->duration > 0)) {
      return {};
    }
    cue->pts = cue->dts = start.count();
    cue->duration = (end - start).count();
    cue->flags = AV_PKT_FLAG_KEY;

    return codec_ == AV_CODEC_ID_MOV_TEXT ? write_flattened(std::move(cue)) : port_.write(std::move(cue));
  }

  Result<> write_flattened(Packet cue) {
    Result<> written;
    for (Packet& part : flattener_.take(std::move(cue))) {
      written = written.and_then([&] { return port_.write(std::move(part)); });
    }
    return written;
  }

  const SubtitleTrack& source_;
  OutputWriter::Port port_;
  AVCodecID codec_;
  TrimWindow window_;
  std::optional<SubtitleConverter> converter_;

  CueFlattener flattener_;
  Packet held_cue_;
  bool is_telemetry_ = false;
  std::vector<Loss> losses_;
};

AVCodecID codec_named(std::string_view name) {
  return avcodec_descriptor_get_by_name(std::string{name}.c_str())->id;
}

}  // namespace

Result<std::unique_ptr<TrackSink>> make_subtitle_sink(const SubtitleTrack& source, const TrackRoute& route) {
  OutputTrack track = route.copied_track(source.language, source.codec);
  AVCodecParameters& codec = *track.codec;
  std::optional<SubtitleConverter> converter;
  if (!lists(route.container.subtitles, source.codec)) {
    converter = SubtitleConverter::open(codec, codec_named(first_in(route.container.subtitles)));
    if (!converter || avcodec_parameters_from_context(&codec, converter->encoder()) < 0) {
      return fail(
          errc::input_corrupt,
          fmt::format("the {} subtitles cannot be converted; leave subtitles out to transcode the rest",
                      source.codec),
          "/input");
    }
  }
  const AVCodecID written = codec.codec_id;
  return std::make_unique<SubtitleSink>(source, route.writer.add(std::move(track)), written, route.window,
                                        std::move(converter));
}

}  // namespace tidepool::pipeline
