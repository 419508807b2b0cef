#include "service/pipeline/input/probe/track_probe.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "service/pipeline/input/bitstream/telemetry.h"
#include "service/pipeline/input/probe/video_probe.h"
#include "service/pipeline/input/video_caps.h"

namespace tidepool::pipeline {
namespace {

// A track with no packet in this many bytes counts as absent, unless the header describes it.
constexpr std::int64_t max_bytes_read = mib(64).count();

std::string language_of(const AVStream& stream) {
  const std::string language = entry_of(stream.metadata, "language");
  return language == "und" ? "" : language;
}

AudioTrack audio_track(const AVStream& stream, const AVChannelLayout& channels, int sample_rate) {
  std::array<char, 256> layout{};
  av_channel_layout_describe(&channels, layout.data(), layout.size());
  return {avcodec_get_name(stream.codecpar->codec_id),
          static_cast<std::uint32_t>(channels.nb_channels),
          static_cast<std::uint32_t>(sample_rate),
          language_of(stream),
          layout.data(),
          static_cast<std::uint32_t>(stream.index)};
}

/// Takes the audio format from the first decoded frame, because headers often omit it or get it wrong.
struct AudioProbe {
  int stream = -1;
  AvOwned<AVCodecContext> decoder;
  std::optional<AudioTrack> track;
  double frames_per_second = 0;
  std::optional<AudioCoding> coding;

  /// A null packet drains a frame that the decoder has delayed.
  void take(const AVStream& first, const AVPacket* packet) {
    const auto frame = allocated(av_frame_alloc());
    if (decoder && avcodec_send_packet(decoder.get(), packet) == 0 &&
        avcodec_receive_frame(decoder.get(), frame.get()) == 0) {
      track = audio_track(first, frame->ch_layout, frame->sample_rate);
      coding = AudioCoding::of(first, decoder.get());
      const int samples = decoder->frame_size > 0 ? decoder->frame_size : frame->nb_samples;
      frames_per_second = 1.0 * frame->sample_rate / std::max(samples, 1);
      // The first frame can be shorter than the rest, so the packet's duration limits the rate if it is
      // known.
      if (const auto length = packet == nullptr ? std::nullopt : time_of(packet->duration, first.time_base);
          length > Time{}) {
        frames_per_second = std::min(frames_per_second, 1.1 / in_seconds(*length));
      }
      decoder.reset();
    }
  }
};

class TrackProbe {
 public:
  TrackProbe(ContainerReader& reader, Bytes memory_used, LayoutsByPid widest_layouts)
      : reader_(reader), memory_used_(memory_used), widest_layouts_(std::move(widest_layouts)) {}

  [[nodiscard]] Result<> run() {
    const auto is_done = [&] {
      return !reader_.streams().empty() &&
             std::ranges::all_of(reader_.streams(),
                                 [&](const AVStream* stream) { return is_identified(*stream); });
    };
    const std::int64_t before = reader_.context().pb->bytes_read;
    std::int64_t packet_bytes = 0;
    while (!is_done() &&
           std::max(reader_.context().pb->bytes_read - before, packet_bytes) <= max_bytes_read) {
      const auto packet = reader_.next();
      if (!packet || !*packet) {
        read_all_ = true;
        return packet.map([](const Packet& /*none*/) {});
      }
      if (av_packet_get_side_data(packet->get(), AV_PKT_DATA_ENCRYPTION_INFO, nullptr) != nullptr) {
        return fail(errc::input_unsupported, "the input is encrypted", "/input");
      }
      packet_bytes += (*packet)->size;
      if (Result<> taken = take(**packet); !taken) {
        return taken;
      }
    }
    return {};
  }

  void finish(MediaInfo& info, InputDetails& details) {
    info.video = main_video();
    for (const AVStream* stream : reader_.streams()) {
      // Without video, the first audio track selects the program, and that track is known only once it has
      // been added.
      reader_.choose_program(info);
      if (reader_.track_of(*stream) == stream->index) {
        add_track(*stream, info, details);
      }
    }
    if (const std::string files = describe_attachments(details.attachments, false); !files.empty()) {
      info.other_tracks.push_back(files);
      details.metadata_tracks.insert(files);
    }
  }

  [[nodiscard]] Result<> check_tracks(const MediaInfo& info, const std::string& name) const {
    // Unreadable video must fail the job. Otherwise it would succeed with audio only.
    const auto video =
        std::ranges::find_if(video_, [](const auto& entry) { return entry.second.packets() > 1; });
    if (!info.video && video != video_.end()) {
      const AVCodecID codec = reader_.streams()[video->first]->codecpar->codec_id;
      return avcodec_find_decoder(codec) == nullptr
                 ? fail(errc::input_unsupported,
                        fmt::format("nothing here decodes the video of '{}' ({})", name,
                                    video_codec_name(codec)),
                        "/input")
                 : fail(errc::input_corrupt,
                        fmt::format("not one frame of the {} video of '{}' can be read",
                                    video_codec_name(codec), name),
                        "/input");
    }
    if (!info.video && info.audio.empty()) {
      return fail(
          errc::input_corrupt,
          fmt::format("'{}' starts like {} but has no video or audio that can be read{}", name, info.format,
                      info.other_tracks.empty() ? "" : ", only " + info.other_tracks.front()),
          "/input");
    }
    return {};
  }

 private:
  struct CueCount {
    int cues = 0;
    int positions = 0;
  };

  [[nodiscard]] Result<> take(const AVPacket& packet) {
    AVStream& stream = *reader_.streams()[packet.stream_index];
    const AVStream& first = *reader_.streams()[reader_.track_of(stream)];
    Result<> taken;
    if (is_video(stream) && &stream == &first) {
      taken = video_.try_emplace(stream.index, stream, reader_, memory_used_).first->second.take(packet);
    } else if (is_audio(stream)) {
      AudioProbe& probe = audio_[first.index];
      if (!probe.track && std::exchange(probe.stream, stream.index) != stream.index) {
        probe.decoder = open_decoder(*stream.codecpar);
      }
      probe.take(first, &packet);
    } else if (is_subtitle(stream) && packet.size > 2) {
      CueCount& count = subtitles_[first.index];
      ++count.cues;
      count.positions += contains_gps_position(bytes_of(packet)) ? 1 : 0;
    }
    // Discarding a stream lets the demuxer skip its bytes. If there are several video streams they are all
    // read on, since `main_video` compares their packet counts.
    const auto videos =
        std::ranges::count_if(reader_.streams(), [](const AVStream* other) { return is_video(*other); });
    if (is_identified(stream) && !is_subtitle(stream) && (!is_video(stream) || videos == 1)) {
      stream.discard = AVDISCARD_ALL;
    }
    return taken;
  }

  [[nodiscard]] bool is_identified(const AVStream& stream) const {
    const int track = reader_.track_of(stream);
    if (is_video(stream)) {
      const auto probe = video_.find(track);
      return track != stream.index || (probe != video_.end() && probe->second.is_complete());
    }
    const auto probe = audio_.find(track);
    return !is_audio(stream) || (probe != audio_.end() && !probe->second.decoder);
  }

  [[nodiscard]] std::optional<AudioTrack> audio_in(const AVStream& stream) {
    if (const auto probe = audio_.find(stream.index); probe != audio_.end()) {
      probe->second.take(stream, nullptr);
      const std::optional<AudioTrack>& first = probe->second.track;
      const AVChannelLayout& widest = widest_layouts_[stream.id];
      const bool widens = first && std::cmp_greater(widest.nb_channels, first->channels);
      return widens ? audio_track(stream, widest, static_cast<int>(first->sample_rate)) : first;
    }
    const AVCodecParameters& codec = *stream.codecpar;
    const bool may_appear_later = !read_all_ && codec.ch_layout.nb_channels > 0 && codec.sample_rate > 0 &&
                                  avcodec_find_decoder(codec.codec_id) != nullptr;
    return may_appear_later ? std::optional{audio_track(stream, codec.ch_layout, codec.sample_rate)}
                            : std::nullopt;
  }

  /// Picks the largest moving video. A track with a tenth of another's frames or fewer counts as a still
  /// picture or a slide show.
  [[nodiscard]] std::optional<VideoTrack> main_video() {
    std::vector<std::pair<VideoTrack, std::uint64_t>> tracks;
    std::uint64_t max_frames = 0;
    for (auto& [index, probe] : video_) {
      if (auto track = probe.finish()) {
        tracks.emplace_back(std::move(*track), probe.packets());
        max_frames = std::max(max_frames, probe.packets());
      }
    }
    const auto best = std::ranges::max_element(tracks, {}, [&](const auto& entry) {
      const auto& [track, frames] = entry;
      return std::pair{frames > 1 && frames * 10 > max_frames, std::uint64_t{track.width} * track.height};
    });
    return best == tracks.end() ? std::nullopt : std::optional{best->first};
  }

  void add_track(const AVStream& stream, MediaInfo& info, InputDetails& details) {
    // A variable frame rate may rise well above that of the first frames.
    constexpr double usual_highest_frame_rate = 60;
    constexpr double usual_audio_packet_rate = 50;
    const AVCodecID codec = stream.codecpar->codec_id;
    const auto index = static_cast<std::uint32_t>(stream.index);
    details.dispositions[index] = stream.disposition;
    if (!reader_.is_in_program(stream)) {
      info.other_tracks.push_back(fmt::format("a track of another program ({})", avcodec_get_name(codec)));
    } else if (info.video && info.video->stream == index) {
      const Fraction rate = info.video->frame_rate.value_or(Fraction{});
      details.packets[index] =
          packets_of(stream, std::max(value_of(rate), usual_highest_frame_rate), details);
    } else if (auto track = is_audio(stream) ? audio_in(stream) : std::nullopt) {
      info.audio.push_back(std::move(*track));
      details.audio[index] = audio_[stream.index].coding.value_or(AudioCoding::of(stream, nullptr));
      details.packets[index] = packets_of(
          stream, std::max(audio_[stream.index].frames_per_second, usual_audio_packet_rate), details);
      if (reader_.header_of(stream).ambisonic ||
          stream.codecpar->ch_layout.order == AV_CHANNEL_ORDER_AMBISONIC) {
        details.ambisonic.insert(index);
      }
    } else if (is_subtitle(stream)) {
      const bool text = avcodec_find_decoder(codec) != nullptr &&
                        (avcodec_descriptor_get(codec)->props & AV_CODEC_PROP_TEXT_SUB) != 0;
      info.subtitles.push_back({avcodec_get_name(codec), language_of(stream), text, index});
      // A single position can be a line of dialogue, so it counts as telemetry only if the whole file has
      // been read.
      const CueCount count = subtitles_[stream.index];
      if (text && 2 * count.positions > count.cues && (count.positions > 1 || read_all_)) {
        details.telemetry.insert(index);
      }
    } else if (!is_metadata_track(stream)) {
      info.other_tracks.push_back(describe_other(stream));
      if (!is_video(stream) && !is_audio(stream)) {
        details.metadata_tracks.insert(info.other_tracks.back());
      }
      if (audio_.contains(stream.index)) {
        details.undecodable_audio = avcodec_get_name(codec);
      }
    }
  }

  [[nodiscard]] InputDetails::PacketEstimate packets_of(const AVStream& stream, double rate,
                                                        const InputDetails& details) const {
    if (!reader_.format().has_sample_tables() || reader_.player_of(stream) != nullptr) {
      return {in_seconds(details.content) * rate, rate};
    }
    // If a file has a segment index, libavformat's index covers only the first fragments.
    const double listed = std::max<double>(avformat_index_get_entries_count(&stream),
                                           static_cast<double>(reader_.header_of(stream).fragment_samples));
    return {listed, std::max(rate, 2 * listed / std::max(in_seconds(details.span), 1.0))};
  }

  /// Whether a stream is QuickTime's track of chapter names or its timecode track.
  [[nodiscard]] bool is_metadata_track(const AVStream& stream) const {
    return stream.codecpar->codec_type == AVMEDIA_TYPE_DATA &&
           ((reader_.context().nb_chapters > 0 && stream.codecpar->codec_id == AV_CODEC_ID_BIN_DATA) ||
            stream.codecpar->codec_tag == MKTAG('t', 'm', 'c', 'd'));
  }

  [[nodiscard]] std::string describe_other(const AVStream& stream) const {
    const AVCodecParameters& codec = *stream.codecpar;
    const char* kind = "data";
    if (is_video(stream)) {
      kind = video_.contains(stream.index) ? "further video" : "an empty video track";
    } else if (is_audio(stream)) {
      kind = audio_.contains(stream.index) ? "audio that cannot be decoded" : "an empty audio track";
    } else if (codec.codec_type == AVMEDIA_TYPE_VIDEO) {
      kind = "cover art";
    }
    std::array<char, AV_FOURCC_MAX_STRING_SIZE> tag{};
    return fmt::format("{} ({})", kind,
                       codec.codec_id != AV_CODEC_ID_NONE || codec.codec_tag == 0
                           ? avcodec_get_name(codec.codec_id)
                           : av_fourcc_make_string(tag.data(), codec.codec_tag));
  }

  ContainerReader& reader_;
  const Bytes memory_used_;
  LayoutsByPid widest_layouts_;
  /// The key of these maps is the index of the track's first stream.
  std::map<int, VideoProbe> video_;
  std::map<int, AudioProbe> audio_;
  std::map<int, CueCount> subtitles_;
  bool read_all_ = false;
};

}  // namespace

Result<> probe_tracks(ContainerReader& reader, const LayoutsByPid& widest_layouts, const std::string& name,
                      MediaInfo& info, InputDetails& details) {
  TrackProbe probe{reader, details.memory.kept, widest_layouts};
  const AvLog log;
  return probe.run().and_then([&] {
    probe.finish(info, details);
    return probe.check_tracks(info, name);
  });
}

}  // namespace tidepool::pipeline
