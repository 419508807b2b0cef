#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "pool/backends/host/system.h"
#include "service/pipeline/input/coding.h"
#include "service/pipeline/input/details.h"
#include "service/pipeline/libav/times.h"
#include "service/pipeline/plan/measurements/calibration.h"
#include "service/pipeline/plan/measurements/loaded_libraries.h"

namespace tidepool::pipeline {
namespace {

/// The prefixes of the libraries that allocate memory for a job. This library links all of them.
constexpr std::array<std::string_view, 12> allocating_libraries{
    "libtidepool-pipeline", "libgstreamer-", "libavcodec", "libavformat", "libx264", "libx265",
    "libSvtAv1Enc",         "libvpx",        "libdav1d",   "libopus",     "libzimg", "libc."};

std::string describe_libraries() {
  std::set<std::string> builds;
  for (const std::string& path : loaded_libraries()) {
    const std::string_view name = std::string_view{path}.substr(path.rfind('/') + 1);
    if (std::ranges::any_of(allocating_libraries,
                            [&](std::string_view start) { return name.starts_with(start); })) {
      builds.insert(library_fingerprint(path));
    }
  }
  return fmt::format("{}", fmt::join(builds, ", "));
}

/// Each size class has pictures of 1.4 times the area of the class below it.
long size_class_of(std::uint32_t width, std::uint32_t height) {
  return std::lround(2 * std::log2(1.0 + 1.0 * width * height));
}

std::string kind_of_source(const VideoTrack& video) {
  return fmt::format("source {} {} {} {} {} {} {} {} {}\n", video.codec,
                     size_class_of(video.width, video.height), video.bit_depth, video.chroma,
                     video.decoder_frames, video.interlaced, coding_of(video).copied,
                     coding_of(video).separate_alpha, coding_of(video).wavefronts);
}

std::string kind_of_encoder(const VideoSettings& video) {
  const std::array counts{video.bit_depth.value_or(0),   video.lookahead.value_or(0),
                          video.async_depth.value_or(0), video.b_frames.value_or(0),
                          video.ref_frames.value_or(0),  video.threads.value_or(0)};
  // An encoder's buffers for coded frames follow the rate, which doubles with every six steps of quality.
  const long rate_class = video.bitrate_kbps ? std::lround(std::log2(*video.bitrate_kbps) / 2)
                                             : std::lround(video.quality.value_or(0) / 12);
  // An encoder with a short GOP never uses all of its reference frames.
  const std::uint32_t longest_group = std::min(video.keyframe_interval.value_or(UINT32_MAX), 40U);
  return fmt::format("video {} {} {} {} {} {} {} {}\n", name_of(video.codec),
                     size_class_of(video.width.value_or(0), video.height.value_or(0)),
                     name_of(video.speed.value_or(Speed::medium)), fmt::join(counts, " "),
                     video.rate_control ? name_of(*video.rate_control) : "quality", rate_class,
                     video.low_power.value_or(false), longest_group);
}

/// SVT-AV1 touches up to two fifths more of its buffers for a detailed picture than for a flat one. The
/// input's bits for each pixel tell them apart.
std::string kind_of_detail(const MediaInfo& input) {
  const VideoTrack& video = *input.video;
  const Fraction rate = video.frame_rate.value_or(default_frame_rate);
  const InputDetails& details = details_of(input);
  const double frames = details.max_frames ? *details.max_frames
                                           : in_seconds(details.content) * rate.numerator / rate.denominator;
  const double bits =
      8.0 * static_cast<double>(input.size.count()) / (1 + frames * video.width * video.height);
  return fmt::format("detail {}\n", std::lround(std::log2(bits) / 2));
}

std::string kind_of_images(const EffectiveImages& images) {
  return fmt::format("images {} {} {} {} {} {}\n", images.format, size_class_of(images.width, images.height),
                     size_class_of(images.columns.value_or(0), images.rows.value_or(0)),
                     images.at.has_value(), images.every.has_value(), images.frame_rate.has_value());
}

std::string kind_of_audio(const AudioTrack& source, const EffectiveAudio& audio) {
  return fmt::format("audio {} {} {} {} {}\n", source.codec, source.channels, source.sample_rate,
                     name_of(audio.codec), audio.channels);
}

}  // namespace

const std::string& media_library_builds() {
  static const std::string builds = describe_libraries();
  return builds;
}

std::string job_kind(const JobPlan& plan, std::span<const StageOverhead> overheads, const std::string& driver,
                     const Domain& domain) {
  std::string kind = fmt::format("{}\n{} {}\n{} {} CPUs {}\n", media_library_builds(),
                                 name_of(plan.effective.engine), driver, domain.is_host() ? "host" : "device",
                                 host::usable_cpus(), host::huge_pages_everywhere());
  if (!plan.effective.decoder.empty()) {
    kind += kind_of_source(*plan.input.video);
  }
  if (std::ranges::any_of(overheads,
                          [](const StageOverhead& held) { return held.stage.starts_with("leanav1enc"); })) {
    kind += kind_of_detail(plan.input);
  }
  for (const EffectiveOutput& output : plan.effective.outputs) {
    for (const VideoSettings& video : output.renditions) {
      kind += kind_of_encoder(video);
    }
    kind += output.video && output.renditions.empty() ? kind_of_encoder(*output.video) : "";
    kind += output.images ? kind_of_images(*output.images) : "";
    for (const EffectiveAudio& audio : output.audio) {
      kind += domain.is_host() ? kind_of_audio(plan.input.audio.at(audio.track), audio) : "";
    }
  }
  // The overheads tell which stages the job has, and whether its input has unusually large frames.
  for (const StageOverhead& held : overheads) {
    if (held.domain == domain) {
      kind += fmt::format("{} {} {}\n", held.stage, held.reason, held.frames);
    }
  }
  return kind;
}

}  // namespace tidepool::pipeline
