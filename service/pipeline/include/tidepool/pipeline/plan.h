#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <tidepool/pipeline/errors.h>
#include <tidepool/pipeline/job.h>
#include <tidepool/pipeline/media.h>
#include <tidepool/pool/budget.h>
#include <tidepool/pool/plan.h>

namespace tidepool {

namespace pipeline {
struct ExecutionPlan;
}  // namespace pipeline

/// A video setting that was lowered so that a job fits its budget.
struct Adjustment {
  /// `async_depth`, `threads` or `lookahead`.
  std::string setting;
  /// What the job asked for, or the encoder's default.
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  /// The index into `Job::outputs`, and into that output's `renditions` if it has any.
  std::uint32_t output = 0;
  std::optional<std::uint32_t> rendition;

  /// Does nothing to a job that has no such output or rendition.
  void apply_to(Job& job) const;
  bool operator==(const Adjustment&) const = default;
};

/// An audio track of an output, with the defaults filled in.
struct EffectiveAudio {
  /// The index into `MediaInfo::audio`.
  std::uint32_t track = 0;
  /// Never `automatic` or `none`.
  AudioCodec codec = AudioCodec::aac;
  std::uint32_t channels = 0;
  /// In hertz.
  std::uint32_t sample_rate = 0;
  /// Empty for a copy, and for a lossless codec.
  std::optional<std::uint32_t> bitrate_kbps;
  /// With `copy_if_possible`: why the track is copied or encoded, in words for people.
  std::string reason;
  /// Both are empty unless the loudness is normalised.
  std::optional<double> loudness_lufs;
  std::optional<double> true_peak_dbtp;
};

/// The pictures of an image output, with the defaults filled in.
struct EffectiveImages {
  /// `jpeg`, `png`, `webp` or `gif`.
  std::string format;
  /// The size of one picture, which in a sprite sheet is one tile.
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  /// As in `Images`. A poster that is the first frame that is not blank has neither.
  std::optional<std::chrono::nanoseconds> at;
  std::optional<std::chrono::nanoseconds> every;
  std::optional<std::uint32_t> columns;
  std::optional<std::uint32_t> rows;
  /// Empty unless the output is an animation.
  std::optional<double> frame_rate;
};

/// An output with the defaults filled in. A setting that the encoder lacks stays empty.
struct EffectiveOutput {
  /// Empty when the output has no video. For HLS and DASH, the first of `renditions`. A copy has the codec
  /// `copy`.
  std::optional<VideoSettings> video;
  /// For HLS and DASH: the renditions that are made, which are those no larger than the source.
  std::vector<VideoSettings> renditions;
  std::vector<EffectiveAudio> audio;
  /// The indexes into `MediaInfo::subtitles` of the tracks that are carried over.
  std::vector<std::uint32_t> subtitles;
  /// With `copy_if_possible`: why the video is copied or encoded, in words for people.
  std::string video_reason;
  std::optional<EffectiveImages> images;
  /// The index of the output whose CMAF segments this one's manifest refers to, if it has none of its own.
  std::optional<std::uint32_t> segments_of;
};

/// What a job will do, with every choice made.
struct Effective {
  /// Never `automatic`.
  Engine engine = Engine::software;
  /// Why that engine was chosen, in words for people.
  std::string reason;
  /// As in `Device::path`; empty when no GPU is used.
  std::string device;
  /// The names of the GStreamer elements, which are empty when no video is made. The encoder is the first
  /// output's.
  std::string decoder;
  std::string encoder;
  /// One for each of the job's outputs.
  std::vector<EffectiveOutput> outputs;
  /// What `fit_plan` changed, in order.
  std::vector<Adjustment> adjustments;
};

/// The source of a plan's figures for the memory that codecs, drivers and the process allocate themselves.
enum class Basis {
  /// From models, which err on the large side.
  estimated,
  /// From what earlier jobs of the same kind used on this machine, with the same libraries and driver.
  measured
};
[[nodiscard]] std::span<const std::string_view> names_of(Basis);

/// What a job will do and what it needs. A plan owns no file, device or reservation, and is valid for as long
/// as the input stays the same.
struct JobPlan {
  Job job;
  MediaInfo input;
  Effective effective;
  /// `memory.total()` is the most that the job will use, and `memory.floor()` the least that it can run in.
  /// An overhead that is made of frames which a codec or a driver allocates gives their number too.
  Plan memory;
  std::vector<Warning> warnings;
  /// The basis of the overheads on the host, and of those on the GPU.
  Basis host_basis = Basis::estimated;
  Basis device_basis = Basis::estimated;
  /// The elements that this plan describes, for the library's own use. `run_job` runs exactly these, unless
  /// you have changed `job`, `input` or the engine or device of `effective`; then it plans again.
  std::shared_ptr<const pipeline::ExecutionPlan> execution;
};

/// What a term of a job's plan is for, as a phrase for people: `earlier pictures that later ones are decoded
/// from`. The wording may change. The text lasts as long as the program, and is never empty.
[[nodiscard]] std::string_view explanation_of(const Term& term);

/// Validates the job, probes its input, chooses an engine and works out the memory. It writes nothing and
/// does not look at the output paths. Fails as `validate` and `probe` do, and with `unsupported_setting`,
/// `engine_unavailable` or `device_unavailable`. Blocks, for a few seconds at most; thread-safe.
[[nodiscard]] Result<JobPlan> plan_job(const Job& job, const std::stop_token& stop = {});

/// For a job with `fit` whose floor exceeds a limit: lowers async depth, then threads, then lookahead, each
/// only as far as needed. The new plan's `job` has the lowered settings, and keeps to the engine and the GPU
/// that were chosen. Any other plan comes back as it is, and so does one that this cannot bring within
/// `limits`. Blocks as `plan_job` does.
[[nodiscard]] JobPlan fit_plan(JobPlan plan, const Limits& limits);

/// Fails with `budget_too_small` when the plan's floor exceeds a limit. The message gives the bytes, the
/// largest terms and, where there are any, settings that would fit. Blocks as `plan_job` does.
[[nodiscard]] Result<> check_fit(const JobPlan& plan, const Limits& limits);

/// Fails when an output exists and may not be replaced, is the input itself, or cannot be created. `run_job`
/// checks the same; this lets a caller refuse a job before it waits its turn. It leaves nothing behind.
[[nodiscard]] Result<> check_outputs(const Job& job);

}  // namespace tidepool
