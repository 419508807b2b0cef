#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>
#include <tidepool/pipeline/media.h>

#include "service/pipeline/custody.h"
#include "service/pipeline/files/address.h"
#include "service/pipeline/input/promise.h"
#include "service/pipeline/input/video_caps.h"
#include "service/pipeline/input/video_survey.h"

namespace tidepool {
namespace {

using namespace pipeline;

// A track that has shown nothing by then is absent, unless the header describes it.
constexpr std::int64_t most_bytes_read = mib(64).count();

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

/// Headers misstate the sound, or leave it out, so it is learnt from the first frame.
struct AudioSurvey {
  AvOwned<AVCodecContext> decoder;
  std::optional<AudioTrack> track;

  /// Null asks for a frame that the decoder has held back.
  void take(const AVStream& stream, const AVPacket* packet) {
    const auto frame = allocated(av_frame_alloc());
    if (decoder && avcodec_send_packet(decoder.get(), packet) == 0 &&
        avcodec_receive_frame(decoder.get(), frame.get()) == 0) {
      track = audio_track(stream, frame->ch_layout, frame->sample_rate);
      decoder.reset();
    }
  }
};

/// Reads until every track has shown what it is.
class Survey {
 public:
  explicit Survey(Reader& reader) : reader_(reader) {}

  Result<> run() {
    const std::int64_t before = reader_.context().pb->bytes_read;
    while (!std::ranges::all_of(reader_.streams(), [&](const AVStream* stream) {
      return is_settled(*stream);
    }) || reader_.streams().empty()) {
      if (reader_.context().pb->bytes_read - before > most_bytes_read) {
        return {};
      }
      const auto packet = reader_.next();
      if (!packet || !*packet) {
        read_all_ = true;
        return packet.map([](const Packet& /*none*/) {});
      }
      if (av_packet_get_side_data(packet->get(), AV_PKT_DATA_ENCRYPTION_INFO, nullptr) != nullptr) {
        return fail(errc::input_unsupported, "the input is encrypted", "/input");
      }
      take(**packet);
    }
    return {};
  }

  void conclude(MediaInfo& info) {
    info.video = main_video();
    for (AVStream* stream : reader_.streams()) {
      const AVCodecID codec = stream->codecpar->codec_id;
      reader_.choose_program(info);
      if (!reader_.is_in_program(*stream)) {
        info.other_tracks.push_back(fmt::format("a track of another program ({})", avcodec_get_name(codec)));
      } else if (auto track = is_audio(*stream) ? audio_in(*stream) : std::nullopt) {
        info.audio.push_back(std::move(*track));
      } else if (stream->codecpar->codec_type == AVMEDIA_TYPE_SUBTITLE) {
        const bool text = avcodec_find_decoder(codec) != nullptr &&
                          (avcodec_descriptor_get(codec)->props & AV_CODEC_PROP_TEXT_SUB) != 0;
        info.subtitles.push_back(
            {avcodec_get_name(codec), language_of(*stream), text, static_cast<std::uint32_t>(stream->index)});
      } else if (!is_chapter_list(*stream) &&
                 (!info.video || std::cmp_not_equal(info.video->stream, stream->index))) {
        info.other_tracks.push_back(describe_other(*stream));
      }
    }
  }

  /// The codec of a video track that has frames. Where there is no main video, none of them can be read.
  [[nodiscard]] std::optional<AVCodecID> unreadable_video() const {
    const auto found =
        std::ranges::find_if(video_, [](const auto& entry) { return entry.second.packets() > 1; });
    return found == video_.end() ? std::nullopt
                                 : std::optional{reader_.streams()[found->first]->codecpar->codec_id};
  }

 private:
  void take(const AVPacket& packet) {
    const AvLog log;
    AVStream& stream = *reader_.streams()[packet.stream_index];
    if (is_video(stream)) {
      video_.try_emplace(stream.index, stream, reader_.format()).first->second.take(packet);
    } else if (is_audio(stream)) {
      if (!audio_.contains(stream.index)) {
        audio_[stream.index].decoder = open_decoder(*stream.codecpar);
      }
      audio_[stream.index].take(stream, &packet);
    }
    // The demuxer then skips its bytes, if it can. The video goes on being counted against any other.
    if (is_settled(stream) &&
        (!is_video(stream) || std::ranges::count_if(reader_.streams(), [](const AVStream* other) {
                                return is_video(*other);
                              }) == 1)) {
      stream.discard = AVDISCARD_ALL;
    }
  }

  [[nodiscard]] bool is_settled(const AVStream& stream) const {
    if (is_video(stream)) {
      const auto survey = video_.find(stream.index);
      return survey != video_.end() && survey->second.settled();
    }
    const auto survey = audio_.find(stream.index);
    return !is_audio(stream) || (survey != audio_.end() && !survey->second.decoder);
  }

  [[nodiscard]] std::optional<AudioTrack> audio_in(const AVStream& stream) {
    if (const auto survey = audio_.find(stream.index); survey != audio_.end()) {
      survey->second.take(stream, nullptr);
      return survey->second.track;
    }
    const AVCodecParameters& codec = *stream.codecpar;
    const bool may_come = !read_all_ && codec.ch_layout.nb_channels > 0 && codec.sample_rate > 0 &&
                          avcodec_find_decoder(codec.codec_id) != nullptr;
    return may_come ? std::optional{audio_track(stream, codec.ch_layout, codec.sample_rate)} : std::nullopt;
  }

  /// The largest of those that move. One with a tenth of another's frames is a still picture or a slide show.
  [[nodiscard]] std::optional<VideoTrack> main_video() {
    std::vector<std::pair<VideoTrack, std::uint64_t>> tracks;
    std::uint64_t most_frames = 0;
    for (auto& [index, survey] : video_) {
      if (auto track = survey.conclude()) {
        tracks.emplace_back(std::move(*track), survey.packets());
        most_frames = std::max(most_frames, survey.packets());
      }
    }
    const auto best = std::ranges::max_element(tracks, {}, [&](const auto& entry) {
      const auto& [track, frames] = entry;
      return std::pair{frames > 1 && frames * 10 > most_frames, std::uint64_t{track.width} * track.height};
    });
    return best == tracks.end() ? std::nullopt : std::optional{best->first};
  }

  /// QuickTime keeps the names of chapters in a track.
  [[nodiscard]] bool is_chapter_list(const AVStream& stream) const {
    return reader_.context().nb_chapters > 0 && stream.codecpar->codec_id == AV_CODEC_ID_BIN_DATA;
  }

  [[nodiscard]] std::string describe_other(const AVStream& stream) const {
    const AVCodecParameters& codec = *stream.codecpar;
    const char* kind = codec.codec_type == AVMEDIA_TYPE_ATTACHMENT ? "an attachment" : "data";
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

  Reader& reader_;
  std::map<int, VideoSurvey> video_;
  std::map<int, AudioSurvey> audio_;
  bool read_all_ = false;
};

Result<MediaInfo> describe(Reader& reader, const std::string& name, Bytes size) {
  Survey survey{reader};
  MediaInfo info{reader.format().name, size};
  if (const auto read = reader.study().and_then([&] { return survey.run(); }); !read) {
    return fail(read.error());
  }
  info.duration = length_of(reader);
  const AvLog log;
  survey.conclude(info);
  // Sound alone would pass for a success.
  if (const auto codec = info.video ? std::nullopt : survey.unreadable_video()) {
    return avcodec_find_decoder(*codec) == nullptr
               ? fail(errc::input_unsupported,
                      fmt::format("nothing here decodes the video of '{}' ({})", name,
                                  video_codec_name(*codec)),
                      "/input")
               : fail(errc::input_corrupt,
                      fmt::format("not one frame of the {} video of '{}' can be read",
                                  video_codec_name(*codec), name),
                      "/input");
  }
  if (!info.video && info.audio.empty()) {
    return fail(
        errc::input_corrupt,
        fmt::format("'{}' starts like {} but has no picture or sound that can be read{}", name, info.format,
                    info.other_tracks.empty() ? "" : ", only " + info.other_tracks.front()),
        "/input");
  }
  return info;
}

}  // namespace

Result<MediaInfo> probe(const std::filesystem::path& input, const std::stop_token& stop) {
  return probe_in({}, input, stop);
}

Result<MediaInfo> pipeline::probe_in(const Root& root, const std::filesystem::path& input,
                                     const std::stop_token& stop) {
  const std::string name = shown(input);
  return initialise()
      .and_then([&] { return open_input(root, input, stop); })
      .and_then([&](const std::shared_ptr<Source>& file) {
        return Reader::open(*file, name, stop)
            .and_then([&](Reader reader) { return describe(reader, name, file->size()); })
            .map_error([&](Error error) {
              const Bytes declared =
                  error.is(errc::input_corrupt) ? declared_size(*file, stop).value_or(Bytes{}) : Bytes{};
              if (declared <= file->size() || declared.overflowed()) {
                return error;
              }
              return fail(errc::input_truncated,
                          fmt::format(
                              "'{}' is truncated: it has {} of {} bytes, and no track can be read from them",
                              name, file->size().count(), declared.count()),
                          "/input")
                  .value();
            });
      });
}

}  // namespace tidepool
