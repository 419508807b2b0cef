#include "api/cli/options/output_flags.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "api/cli/options/field_values.h"
#include "api/cli/options/flag_values.h"
#include "service/pipeline/output/container.h"
#include "service/pipeline/spec/video_fields.h"
#include "service/queue/errors.h"

namespace tidepool::cli {
namespace {

namespace json = wire::json;
using pipeline::lists;

/// Bits that say what an output holds.
namespace holds {
constexpr unsigned video = 1U << 0U;
constexpr unsigned audio = 1U << 1U;
constexpr unsigned subtitles = 1U << 2U;
constexpr unsigned ladder = 1U << 3U;
constexpr unsigned still = 1U << 4U;
constexpr unsigned animation = 1U << 5U;
constexpr unsigned storyboard = 1U << 6U;
/// Audio in a container that is not named for one codec, as an `.mp3` is.
constexpr unsigned any_audio_codec = 1U << 7U;
constexpr unsigned lossy_audio = 1U << 8U;
constexpr unsigned pictures = still | animation;
}  // namespace holds

std::string lower_extension(const std::filesystem::path& path) {
  std::string extension = path.extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  return extension;
}

unsigned contents_of_path(const std::filesystem::path& path) {
  const std::string extension = lower_extension(path);
  if (lists(".jpg .jpeg .png", extension)) {
    return holds::still;
  }
  if (lists(".gif .webp", extension)) {
    return holds::animation;
  }
  if (lists(".vtt .srt", extension)) {
    return holds::subtitles;
  }
  const pipeline::Container* container = pipeline::container_of(path);
  if (container == nullptr) {
    return holds::video | holds::audio;
  }
  const unsigned audio = holds::audio | (container->is_extract() ? 0 : holds::any_audio_codec) |
                         (lists(".flac .wav", extension) ? 0 : holds::lossy_audio);
  return (container->video.empty() ? 0 : holds::video) | (container->audio.empty() ? 0 : audio) |
         (container->subtitles.empty() ? 0 : holds::subtitles) |
         (container->is_package() ? holds::ladder : 0);
}

/// Chooses the outputs that a flag applies to.
class FlagRouter {
 public:
  FlagRouter(const JobOptions& options, const std::vector<Output>& outputs)
      : copies_video_(options.video.contains("codec") && options.video.at("codec") == name_of(Codec::copy)) {
    for (const Output& output : outputs) {
      contents_.push_back(contents_of_path(output.path));
    }
    const bool asks_for_storyboard = options.images.contains("columns") || options.images.contains("rows") ||
                                     (options.images.contains("every_seconds") &&
                                      (!any(holds::pictures) || options.images.contains("at_seconds")));
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      if (lower_extension(outputs[index].path) == ".vtt" && (asks_for_storyboard || outputs[index].images)) {
        contents_[index] = holds::storyboard;
      }
    }
  }

  [[nodiscard]] bool has(std::size_t output, unsigned contents) const {
    return (contents_[output] & contents) != 0;
  }
  [[nodiscard]] bool any(unsigned contents) const {
    return std::ranges::any_of(contents_, [&](unsigned held) { return (held & contents) != 0; });
  }

  /// The flag is for the first of `choices` that some output holds, or else for every output.
  [[nodiscard]] bool takes(std::size_t output, std::initializer_list<unsigned> choices) const {
    const auto* const first = std::ranges::find_if(choices, [&](unsigned choice) { return any(choice); });
    return first == choices.end() || has(output, *first);
  }

  [[nodiscard]] bool takes_video_field(std::size_t output, std::string_view field) const {
    using namespace holds;
    if (lists("width height resolution", field)) {
      // A video's size is far too large for a tile.
      return takes(output, {copies_video_ ? pictures : video | pictures, storyboard});
    }
    if (lists("crop overlays burn_subtitles", field)) {
      return takes(output, {video | pictures | storyboard});
    }
    return field == "max_frame_rate" ? takes(output, {video | animation})
                                     : takes(output, {video, pictures | storyboard});
  }

  [[nodiscard]] bool takes_audio_field(std::size_t output, std::string_view field) const {
    using namespace holds;
    return takes(output, {field == "codec"          ? any_audio_codec
                          : field == "bitrate_kbps" ? lossy_audio
                                                    : audio,
                          audio});
  }

 private:
  bool copies_video_;
  std::vector<unsigned> contents_;
};

/// Adds a flag's value to `fields`, once the decoder has accepted it as a member of `Settings`.
template <class Settings>
Result<> add_field(json::object& fields, const std::string& flag, const std::string& field,
                   std::string_view text, const Result<json::value>& given) {
  return given.and_then([&](const json::value& value) {
    json::object alone;
    alone[field] = fields[field] = value;
    return wire::decode<Settings>(alone)
        .map([](const Settings& /*valid*/) {})
        .map_error([&](const Error& error) { return flag_error(flag, text, '/' + field, error); });
  });
}

template <class Settings, class FlagFor>
Result<> add_fields(json::object& fields, const std::map<std::string, std::string>& texts,
                    const FlagFor& name) {
  Result<> added;
  for (auto next = texts.begin(); added && next != texts.end(); ++next) {
    const auto& [field, text] = *next;
    added = add_field<Settings>(fields, name(field), field, text, field_value(name(field), field, text));
  }
  return added;
}

tl::unexpected<Error> refuse_both(std::string_view first, std::string_view second) {
  return fail(errc::invalid_setting, fmt::format("give {} or {}, not both", first, second));
}

Result<> check_flags_agree(const JobOptions& options) {
  if (options.no_audio && !options.audio.empty()) {
    return refuse_both("--no-audio", audio_flag_for(options.audio.begin()->first));
  }
  if (options.no_subtitles && options.subtitle_tracks) {
    return refuse_both("--no-subtitles", "--subtitle-tracks");
  }
  return options.renditions && options.resolutions ? refuse_both("--renditions", "--resolutions")
                                                   : Result<>{};
}

/// Applies the flags of a job to one of its outputs.
class OutputFlags {
 public:
  OutputFlags(const JobOptions& options, const FlagRouter& router, std::size_t index, Output& output)
      : options_(options), router_(router), index_(index), output_(output) {}

  Result<> apply() {
    output_.overwrite |= options_.overwrite;
    return apply_audio()
        .and_then([&] { return apply_video(); })
        .and_then([&] { return takes({holds::ladder}) ? apply_ladder() : Result<>{}; })
        .and_then([&] { return apply_images(); })
        .and_then([&] { return apply_subtitles(); })
        .and_then([&] { return read_flag("--metadata", options_.metadata, output_.metadata); });
  }

 private:
  [[nodiscard]] bool takes(std::initializer_list<unsigned> choices) const {
    return router_.takes(index_, choices);
  }

  Result<> apply_audio() {
    json::object fields;
    if (options_.no_audio) {
      fields["codec"] = wire::to_json(AudioCodec::none);
    }
    AudioSettings& audio = output_.audio;
    return add_fields<AudioSettings>(fields, options_.audio, audio_flag_for)
        .and_then([&] {
          json::object own;
          for (const json::key_value_pair& field : fields) {
            if (router_.takes_audio_field(index_, field.key())) {
              own[field.key()] = field.value();
            }
          }
          return wire::decode(own, audio);
        })
        .map([&](const AudioSettings& changed) {
          audio = changed;
          if (options_.copy_if_possible && router_.has(index_, holds::audio) &&
              audio.codec != AudioCodec::copy && audio.codec != AudioCodec::none) {
            audio.copy_if_possible = true;
          }
        });
  }

  Result<> apply_video() {
    json::object fields;
    return add_fields<VideoSettings>(fields, options_.video, flag_for)
        .and_then([&] {
          return options_.overlays.empty() ? Result<>{}
                                           : add_field<VideoSettings>(fields, "--overlay", "overlays", "",
                                                                      overlays_value(options_.overlays));
        })
        .and_then([&] { return change_video(fields); })
        .and_then([&] {
          const bool may_copy =
              router_.any(holds::video | holds::audio) ? router_.has(index_, holds::video) : true;
          return options_.copy_if_possible && may_copy && output_.video.codec != Codec::copy
                     ? change_video({{"copy_if_possible", true}})
                     : Result<>{};
        });
  }

  /// The fields are decoded together, as a job file's are, because some of them replace others.
  Result<> change_video(const json::object& fields) {
    json::object video;
    for (const json::key_value_pair& field : fields) {
      if (router_.takes_video_field(index_, field.key())) {
        video[field.key()] = field.value();
      }
    }
    return wire::decode(json::object{{"path", output_.path.native()}, {"video", std::move(video)}}, output_)
        .map([&](const Output& changed) { output_ = changed; });
  }

  Result<> apply_ladder() {
    const Result<std::vector<VideoSettings>> renditions =
        options_.renditions    ? renditions_from(*options_.renditions)
        : options_.resolutions ? resolutions_from(*options_.resolutions)
                               : output_.renditions;
    return renditions.and_then([&](const std::vector<VideoSettings>& given) {
      output_.renditions = given;
      return read_time_flag("--segment-seconds", options_.segment_seconds, output_.segment_length);
    });
  }

  Result<> apply_images() {
    using namespace holds;
    const auto given = [&](const char* field, std::initializer_list<unsigned> choices) {
      const auto found = options_.images.find(field);
      return found != options_.images.end() && takes(choices) ? std::optional{found->second} : std::nullopt;
    };
    const std::optional<std::string> at = given("at_seconds", {still, animation});
    const std::optional<std::string> every = given("every_seconds", {storyboard, still, animation});
    Images images = output_.images.value_or(Images{});
    if (at || every) {
      images.at = images.every = std::nullopt;  // Either flag replaces a preset's choice of pictures.
    }
    return read_time_flag("--at-seconds", at, images.at)
        .and_then([&] { return read_time_flag("--every-seconds", every, images.every); })
        .and_then([&] { return read_flag("--columns", given("columns", {storyboard}), images.columns); })
        .and_then([&] { return read_flag("--rows", given("rows", {storyboard}), images.rows); })
        .map([&] { output_.images = images == Images{} ? output_.images : images; });
  }

  Result<> apply_subtitles() {
    if (options_.no_subtitles && takes({holds::video | holds::audio})) {
      output_.subtitles = false;
      output_.subtitle_tracks.reset();
    }
    if (!options_.subtitle_tracks || !takes({holds::subtitles})) {
      return {};
    }
    return tracks_from("--subtitle-tracks", *options_.subtitle_tracks).map([&](const auto& tracks) {
      output_.subtitles = true;
      output_.subtitle_tracks = tracks;
    });
  }

  const JobOptions& options_;
  const FlagRouter& router_;
  const std::size_t index_;
  Output& output_;
};

}  // namespace

std::vector<Output> split_preset(const Output& preset, const JobOptions& options,
                                 const std::vector<Output>& outputs) {
  const FlagRouter router{options, outputs};
  std::vector<Output> parts(outputs.size(), preset);
  for (std::size_t index = 0; index < parts.size(); ++index) {
    Output& part = parts[index];
    if (!router.takes(index, {holds::ladder})) {
      // Beside a ladder, a file or a picture is like the ladder's first rendition.
      part.video =
          preset.renditions.empty() ? preset.video : overlaid(preset.video, preset.renditions.front());
      part.renditions.clear();
      part.segment_length.reset();
    }
    pipeline::for_each_video_setting([&](const char* field, auto member) {
      if (!router.takes_video_field(index, field)) {
        (part.video.*member).reset();
      }
    });
    part.video.codec = router.takes_video_field(index, "codec") ? part.video.codec : Codec::automatic;
    part.audio = router.takes(index, {holds::audio}) ? part.audio : AudioSettings{};
    part.audio.codec = router.takes_audio_field(index, "codec") ? part.audio.codec : AudioCodec::automatic;
    if (!router.takes_audio_field(index, "bitrate_kbps")) {
      part.audio.bitrate_kbps.reset();
    }
    if (!router.takes(index, {holds::pictures | holds::storyboard})) {
      part.images.reset();
    }
    if (!router.takes(index, {holds::video | holds::audio})) {
      part.subtitles = true;
      part.subtitle_tracks.reset();
    }
  }
  return parts;
}

Result<> apply_output_flags(const JobOptions& options, std::vector<Output>& outputs) {
  const FlagRouter router{options, outputs};
  Result<> applied = check_flags_agree(options);
  for (std::size_t index = 0; applied && index < outputs.size(); ++index) {
    applied = OutputFlags{options, router, index, outputs[index]}.apply();
  }
  return applied;
}

std::string audio_flag_for(std::string_view field) {
  return flag_for((lists("loudness_lufs true_peak_dbtp", field) ? "" : "audio_") + std::string{field});
}

}  // namespace tidepool::cli
