#include "service/pipeline/plan/selection.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "service/pipeline/input/bitstream/dynamic_hdr.h"
#include "service/pipeline/input/details.h"
#include "service/pipeline/input/input_format.h"
#include "service/pipeline/output/container.h"
#include "service/pipeline/output/segmenter.h"
#include "service/pipeline/plan/channel_layouts.h"
#include "service/pipeline/spec/location.h"

namespace tidepool::pipeline {
namespace {

constexpr std::uint32_t kbps_per_channel = 64;

std::uint32_t sample_rate_for(AudioCodec codec, std::uint32_t source) {
  constexpr std::array aac_rates{8000U,  11025U, 12000U, 16000U, 22050U, 24000U,
                                 32000U, 44100U, 48000U, 64000U, 88200U, 96000U};
  const auto* rate = std::ranges::lower_bound(aac_rates, source);
  return codec == AudioCodec::opus ? 48000 : *std::min(rate, aac_rates.end() - 1);
}

/// Adds one output's tracks to a selection.
class OutputSelector {
 public:
  OutputSelector(const Output& output, std::uint32_t index, const MediaInfo& input, TrackSelection& selection)
      : output_(output),
        container_(*container_of(output.path)),
        index_(index),
        input_(input),
        selection_(selection),
        effective_(selection.outputs.emplace_back()) {}

  Result<> select() {
    const std::size_t before = selection_.renditions.size();
    return select_video().and_then([&] { return select_audio(); }).and_then([&]() -> Result<> {
      select_subtitles();
      selection_.metadata.push_back(select_metadata(
          output_, effective_, selection_.renditions.size() > before, input_, selection_.warnings));
      if (selection_.renditions.size() == before && effective_.audio.empty()) {
        return fail(errc::invalid_job,
                    fmt::format("'{}' would be empty: the input has no track that it takes", name()),
                    output_field("path", index_));
      }
      return {};
    });
  }

 private:
  [[nodiscard]] std::string name() const { return shown(output_.path); }

  void drop(const char* code, const std::string& what) {
    selection_.warnings.push_back({code, fmt::format("left out of '{}': {}", name(), what)});
  }

  Result<> select_video() {
    if (!input_.video) {
      if (output_.video != VideoSettings{} || !output_.renditions.empty()) {
        selection_.warnings.push_back(
            {warning::no_video,
             fmt::format("the input has no video, so the video settings of '{}' do not apply", name())});
      }
      return {};
    }
    if (container_.video.empty()) {
      drop(warning::track_dropped, fmt::format("the video, which {} does not hold", container_.name()));
      return {};
    }
    if (const std::optional<unsigned> profile = coding_of(*input_.video).dolby_only_profile) {
      return fail(
          errc::input_unsupported,
          fmt::format("the video is Dolby Vision profile {}, which has no base layer in ordinary colours and "
                      "would come out purple and green; use a version in HDR10, HLG or SDR",
                      *profile),
          "/input");
    }
    std::vector<Rendition> renditions;
    for (const VideoSettings& settings : videos_of(output_)) {
      const OutputIndex place{index_, output_.renditions.empty()
                                          ? std::nullopt
                                          : std::optional{static_cast<std::uint32_t>(renditions.size())}};
      const auto picture = picture_for(*input_.video, settings);
      if (!picture) {
        return fail(place.locate(picture.error()));
      }
      renditions.push_back({place, settings, *picture, container_.is_package()});
    }
    if (container_.is_package()) {
      make_ladder(renditions);
    }
    selection_.renditions.insert(selection_.renditions.end(), renditions.begin(), renditions.end());
    return {};
  }

  /// Drops the renditions that would be scaled up. If all of them would be, the smallest is made at the
  /// source's size.
  void make_ladder(std::vector<Rendition>& renditions) {
    const auto has_size = [](const VideoSettings& video) { return video.width || video.height; };
    if (has_size(output_.video) && !output_.renditions.empty() &&
        std::ranges::all_of(output_.renditions, has_size)) {
      selection_.warnings.push_back(
          {warning::size_unused,
           fmt::format("each rendition of '{}' has a size of its own, so that of its video has no effect",
                       name())});
    }
    const Picture source = picture_for(*input_.video, {}).value_or(renditions.front().picture);
    const auto is_enlarged = [&](const Rendition& rendition) {
      // When both sides are given, the picture is fitted within them.
      const bool wider = rendition.picture.width > source.width;
      const bool taller = rendition.picture.height > source.height;
      return rendition.settings.width && rendition.settings.height ? wider && taller : wider || taller;
    };
    if (std::ranges::all_of(renditions, is_enlarged)) {
      Picture& smallest = std::ranges::min_element(renditions, {}, [](const Rendition& rendition) {
                            return rendition.picture.height;
                          })->picture;
      drop(warning::rendition_dropped,
           fmt::format("{}x{}, which is made at the source's {}x{} instead", smallest.width, smallest.height,
                       source.width, source.height));
      smallest.width = source.width;
      smallest.height = source.height;
    }
    const double frames = in_seconds(output_.segment_length.value_or(default_segment_length)) *
                          source.frame_rate.numerator / source.frame_rate.denominator;
    for (Rendition& rendition : renditions) {
      rendition.settings.keyframe_interval = rendition.settings.keyframe_interval.value_or(
          static_cast<std::uint32_t>(std::max(std::lround(frames), 1L)));
      if (is_enlarged(rendition)) {
        drop(warning::rendition_dropped, fmt::format("{}x{}, which is larger than the source",
                                                     rendition.picture.width, rendition.picture.height));
      }
    }
    std::erase_if(renditions, is_enlarged);
  }

  Result<> select_audio() {
    const AudioSettings& audio = output_.audio;
    std::vector<std::uint32_t> tracks(audio.codec == AudioCodec::none ? 0 : input_.audio.size());
    std::iota(tracks.begin(), tracks.end(), 0);
    for (const std::uint32_t track : audio.tracks.value_or(tracks)) {
      if (track >= input_.audio.size()) {
        return fail(errc::invalid_job,
                    fmt::format("there is no audio track {}: the input has {}, counted from 0", track,
                                input_.audio.size()),
                    output_field("audio/tracks", index_));
      }
      if (container_.audio.empty() || (container_.one_track && !effective_.audio.empty())) {
        drop(warning::track_dropped,
             fmt::format("audio track {}, for which {} has no place", track, container_.name()));
        continue;
      }
      const auto settled = audio.codec == AudioCodec::copy ? copy_of(track) : encoding_of(track);
      if (!settled) {
        return fail(settled.error());
      }
      effective_.audio.push_back(*settled);
    }
    return {};
  }

  [[nodiscard]] Result<EffectiveAudio> copy_of(std::uint32_t track) const {
    const AudioTrack& source = input_.audio[track];
    if (!lists(container_.audio, source.codec)) {
      return refuse_audio("codec", fmt::format("audio track {} is {}, which cannot be copied into {}", track,
                                               source.codec, container_.name()));
    }
    return EffectiveAudio{track, AudioCodec::copy, source.channels, source.sample_rate};
  }

  [[nodiscard]] Result<EffectiveAudio> encoding_of(std::uint32_t track) const {
    const AudioSettings& audio = output_.audio;
    const AudioTrack& source = input_.audio[track];
    const AudioCodec codec =
        audio.codec == AudioCodec::automatic ? container_.usual_audio_codec() : audio.codec;
    const std::uint32_t channels = layout_for(codec, source, audio.channels.value_or(UINT32_MAX)).channels;
    if (channels == 0) {
      return refuse_audio(
          "channels",
          fmt::format(
              "audio track {} has {} channels, which {} cannot hold; mix it down, copy it or leave it out",
              track, source.channels, name_of(codec)));
    }
    const std::uint32_t rate = sample_rate_for(codec, source.sample_rate);
    // AAC allows at most six bits for each sample of a channel.
    const std::uint32_t most_kbps = channels * (codec == AudioCodec::opus ? 256 : 6 * rate / 1000);
    if (audio.bitrate_kbps > most_kbps) {
      return refuse_audio("bitrate_kbps", fmt::format("{} takes at most {} kbit/s for audio track {}",
                                                      name_of(codec), most_kbps, track));
    }
    return EffectiveAudio{track, codec, channels, rate,
                          audio.bitrate_kbps.value_or(std::min(kbps_per_channel * channels, most_kbps))};
  }

  [[nodiscard]] tl::unexpected<Error> refuse_audio(const std::string& setting, const std::string& why) const {
    return fail(errc::unsupported_setting, why, output_field("audio/" + setting, index_));
  }

  void select_subtitles() {
    for (std::uint32_t track = 0; output_.subtitles && track < input_.subtitles.size(); ++track) {
      const SubtitleTrack& source = input_.subtitles[track];
      if (details_of(input_).telemetry.contains(source.stream)) {
        drop(warning::subtitles_dropped,
             fmt::format("subtitle track {}, which is a camera's telemetry, with its positions", track));
      } else if (lists(container_.subtitles, source.codec) || (source.text && container_.holds_text())) {
        effective_.subtitles.push_back(track);
      } else {
        drop(warning::subtitles_dropped, fmt::format("subtitle track {} ({}), which {} cannot hold", track,
                                                     source.codec, container_.name()));
      }
    }
  }

  const Output& output_;
  const Container& container_;
  std::uint32_t index_;
  const MediaInfo& input_;
  TrackSelection& selection_;
  EffectiveOutput& effective_;
};

/// If the only audio cannot be decoded, a silent output would look like a success, so the job is refused.
Result<> check_audio_is_decodable(const Job& job, const MediaInfo& input) {
  const std::string& codec = details_of(input).undecodable_audio;
  const auto takes_audio = [](const Output& output) {
    return output.audio.codec != AudioCodec::none && !container_of(output.path)->audio.empty() &&
           !(output.audio.tracks && output.audio.tracks->empty());
  };
  if (codec.empty() || !input.audio.empty() || job.allow_damaged ||
      std::ranges::none_of(job.outputs, takes_audio)) {
    return {};
  }
  return fail(
      errc::input_corrupt,
      fmt::format(
          "the input's only audio ({}) cannot be decoded. Set allow_damaged, or the audio codec none, "
          "to transcode the video alone",
          codec),
      "/input");
}

}  // namespace

Result<TrackSelection> select_tracks(const Job& job, const MediaInfo& input) {
  if (input.duration && declares_duration(input) && job.trim.start >= input.duration) {
    return fail(errc::invalid_job,
                fmt::format("the trim starts at {:g} s, and the input ends at {:g} s",
                            in_seconds(*job.trim.start), in_seconds(*input.duration)),
                "/trim/start_seconds");
  }
  if (const Result<> decodable = check_audio_is_decodable(job, input); !decodable) {
    return fail(decodable.error());
  }
  TrackSelection selection;
  for (const std::string& track : input.other_tracks) {
    selection.warnings.push_back({warning::track_dropped, "left out of the output: " + track});
  }
  for (std::uint32_t index = 0; index < job.outputs.size(); ++index) {
    if (auto selected = OutputSelector{job.outputs[index], index, input, selection}.select(); !selected) {
      return fail(std::move(selected.error()));
    }
  }
  if (!selection.renditions.empty()) {
    for (const std::string& kind : coding_of(*input.video).dynamic_hdr) {
      selection.warnings.push_back({warning::metadata_dropped, describe_dropped_hdr(kind)});
    }
  }
  if (!selection.renditions.empty() && !input.video->timed && !input.video->frame_rate) {
    selection.warnings.push_back(
        {warning::frame_rate_assumed, "the stream has no timing, so it is given 25 frames a second"});
  }
  return selection;
}

}  // namespace tidepool::pipeline
