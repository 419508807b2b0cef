#include "api/cli/options/habits.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include <fmt/format.h>

#include "api/cli/options/flag_values.h"
#include "service/pipeline/output/container.h"

namespace tidepool::cli {
namespace {

struct OptionHabit {
  /// The options' names without their dashes, with spaces between them.
  std::string_view names;
  std::string_view advice;
};

constexpr auto option_habits = std::to_array<OptionHabit>({
    {"i input in", "name the input first, with no flag before it"},
    {"o output out", "name each output after the input, with no flag before it"},
    {"crf cq qp qscale q:v qscale:v global_quality", "give --quality, which is on the codec's CRF scale"},
    {"q", "give --quality for the video's quality, or --quiet to print less"},
    {"ss seek from", "give --start"},
    {"to", "give --end"},
    {"t duration length", "give --end, which is the time to stop at: the value of --start plus the duration"},
    {"c", "give --codec for the video and --audio-codec for the audio; each takes copy"},
    {"c:v codec:v vcodec video-codec encoder", "give --codec with h264, hevc, av1, vp9 or copy"},
    {"c:a codec:a acodec", "give --audio-codec"},
    {"c:s codec:s scodec",
     "subtitles are converted as the container needs, and --subtitle-tracks chooses them"},
    {"copy remux", "give --codec copy and --audio-codec copy, or --copy-if-possible"},
    {"b b:v vb bitrate video-bitrate", "give --bitrate-kbps, such as 5000 for 5M"},
    {"b:a ab audio-bitrate", "give --audio-bitrate-kbps, such as 128 for 128k"},
    {"maxrate maxrate:v bufsize max-bitrate", "give --max-bitrate-kbps"},
    {"preset preset:v", "give --speed for an encoder's preset, such as fast"},
    {"profile:v vprofile", "give --profile"},
    {"vf filter filter:v filter_complex lavfi",
     "filters have flags of their own: --resolution, --height, --crop, --max-frame-rate, --overlay and "
     "--burn-subtitles"},
    {"af filter:a loudnorm loudness normalize lufs", "give --loudness-lufs to set the loudness, such as -16"},
    {"s s:v size scale", "give --resolution, such as 720p, or --width and --height"},
    {"r r:v fps fpsmax framerate frame-rate", "give --max-frame-rate"},
    {"pix_fmt pix-fmt", "give --bit-depth with 8 or 10"},
    {"g gop keyint", "give --keyframe-interval"},
    {"bf", "give --b-frames"},
    {"refs", "give --ref-frames"},
    {"rc-lookahead", "give --lookahead"},
    {"an mute", "give --no-audio"},
    {"sn", "give --no-subtitles"},
    {"vn no-video", "name an output that holds only audio, such as .m4a or .mp3"},
    {"ac channels", "give --audio-channels"},
    {"map", "give --audio-tracks or --subtitle-tracks"},
    {"map_metadata map_chapters", "give --metadata none to leave tags and chapters out"},
    {"vframes frames:v", "name a .jpg or .png output for one picture, and give --at-seconds to choose it"},
    {"watermark logo", "give --overlay"},
    {"hls_time seg_duration", "give --segment-seconds"},
    {"hwaccel gpu", "give --engine, or leave it out to use a GPU where there is one"},
    {"movflags faststart", "leave it out, since an MP4 file always has its index at the start"},
    {"f", "an output's extension chooses its container"},
    {"y yes force", "give --overwrite"},
    {"n", "leave it out, since nothing is replaced without --overwrite"},
    {"v loglevel nostats hide_banner silent", "give --quiet to print less"},
    {"j jobs parallel", "give --max-jobs"},
    {"recursive", "leave it out, since folders are always searched, and --output-dir gets the same tree"},
    {"of print_format show_format show_streams show_entries", "give --json"},
});

struct ValueHabit {
  std::string_view flag;
  /// In lower case, with spaces between them.
  std::string_view values;
  std::string_view advice;
};

constexpr auto value_habits = std::to_array<ValueHabit>({
    {"--codec", "h265 h.265 x265 libx265 hvc1 hevc", "--codec hevc"},
    {"--codec", "h.264 x264 libx264 avc avc1 libopenh264 h264", "--codec h264"},
    {"--codec", "libsvtav1 libaom-av1 librav1e av01 av1", "--codec av1"},
    {"--codec", "libvpx-vp9 vp09 vp9", "--codec vp9"},
    {"--audio-codec", "libopus", "--audio-codec opus"},
    {"--audio-codec", "libfdk_aac", "--audio-codec aac"},
    {"--audio-codec", "libmp3lame lame", "--audio-codec mp3"},
    {"--audio-codec", "pcm_s16le pcm_s24le wav", "--audio-codec pcm"},
    {"--engine", "nvenc cuda", "--engine nvidia"},
    {"--engine", "qsv", "--engine vpl"},
    {"--engine", "vaapi", "--engine va"},
    {"--engine", "cpu", "--engine software"},
    {"--resolution", "4k uhd", "--resolution 2160p"},
    {"--height", "4k uhd", "--height 2160p"},
});

/// The flags for the encoder that FFmpeg calls, for example, `hevc_nvenc`.
std::string hardware_encoder_flags(std::string_view name) {
  const std::vector<std::string_view> parts = split_list(name, '_');
  const std::string_view engine = parts.back() == "nvenc"   ? "nvidia"
                                  : parts.back() == "qsv"   ? "vpl"
                                  : parts.back() == "vaapi" ? "va"
                                                            : "";
  return engine.empty() || !from_name<Codec>(parts.front())
             ? ""
             : fmt::format("--codec {} --engine {}", parts.front(), engine);
}

/// The flag with the number of kilobits in `5m` or `128k`.
std::string bitrate_flag(std::string_view flag, std::string_view text) {
  double count = 0;
  const auto [unit, error] = std::from_chars(text.begin(), text.end(), count);
  const std::string_view rest{unit, text.end()};
  return error == std::errc{} && (rest == "k" || rest == "m")
             ? fmt::format("{} {:.0f}", flag, count * (rest == "m" ? 1000 : 1))
             : "";
}

std::string flags_meant_by(std::string_view flag, const std::string& text) {
  for (const ValueHabit& habit : value_habits) {
    if (habit.flag == flag && pipeline::lists(habit.values, text)) {
      return std::string{habit.advice};
    }
  }
  if (flag == "--codec") {
    return hardware_encoder_flags(text);
  }
  if (flag.ends_with("-kbps")) {
    return bitrate_flag(flag, text);
  }
  if (flag == "--preset") {
    return from_name<Speed>(text) ? "--speed " + text : parse_lines(text) ? "--resolution " + text : "";
  }
  if (flag == "--resolution" || flag == "--height" || flag == "--width") {
    const std::vector<std::string_view> sides =
        split_list(text, text.find('x') == std::string::npos ? ':' : 'x');
    if (sides.size() == 2 && parse_lines(sides.front()) && parse_lines(sides.back())) {
      return fmt::format("--width {} --height {}", sides.front(), sides.back());
    }
    return resolutions_from(text) && text.find(',') != std::string::npos
               ? "--resolutions " + text + " for a ladder"
               : "";
  }
  return "";
}

}  // namespace

std::string_view advice_on_option(std::string_view option) {
  option.remove_prefix(std::min(option.find_first_not_of('-'), option.size()));
  // A stream's index may follow, as in `-c:v:0`.
  if (const std::size_t last = option.find_last_not_of("0123456789");
      last != std::string_view::npos && option[last] == ':') {
    option = option.substr(0, last);
  }
  const auto* const found = std::ranges::find_if(
      option_habits, [&](const OptionHabit& habit) { return pipeline::lists(habit.names, option); });
  return found == option_habits.end() ? "" : found->advice;
}

std::string advice_on_value(std::string_view flag, std::string_view text) {
  std::string lower{text};
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const std::string meant = flags_meant_by(flag, lower);
  return meant.empty() ? "" : "; give " + meant;
}

}  // namespace tidepool::cli
