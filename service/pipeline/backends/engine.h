#pragma once

#include <span>
#include <string>
#include <vector>

#include <tidepool/pipeline/job.h>
#include <tidepool/pipeline/media.h>
#include <tidepool/pool/plan.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/graph/element_spec.h"
#include "service/pipeline/plan/picture.h"

namespace tidepool::pipeline {

/// One video to be encoded: an output's, or one of its renditions.
struct Rendition {
  Place place;
  /// With a codec chosen.
  VideoSettings settings;
  Picture picture;
  /// It is cut into segments, so its keyframes must fall on the same frames as those of its fellows.
  bool segmented = false;

  /// The settings, with the picture's size and depth filled in.
  [[nodiscard]] VideoSettings sized_settings() const;
};

struct VideoRequest {
  const VideoTrack& source;
  /// At least one.
  std::span<const Rendition> renditions;
  /// About how many are decoded.
  double frames = 0;
  /// Any number that differs from job to job, and is the same each time that one is planned.
  std::size_t spread = 0;
  /// For a short input: no more frames than this reach an encoder.
  std::optional<std::uint32_t> most_frames;

  /// The name in a plan of an element that works for one rendition. Among several, its size tells it apart.
  [[nodiscard]] std::string stage_of(const std::string& factory, const Rendition& rendition) const;

  /// Eight bits cannot carry HDR.
  [[nodiscard]] bool tone_maps(const Rendition& rendition) const {
    return source.hdr && rendition.picture.bit_depth == 8;
  }
};

/// The elements of one rendition, from decoded frames to coded ones. One has the role of encoder.
struct Branch {
  std::vector<ElementSpec> chain;
  VideoSettings effective;
};

/// An `Overhead`, with the number of frames that it is made of, if it is.
struct Holding {
  Domain domain;
  std::string stage;
  std::string reason;
  Bytes bytes;
  std::uint32_t frames = 0;
  /// How much of it is used depends on the input's data, so no measurement of another job replaces it.
  bool follows_data = false;
};

/// Factors on the modelled overheads of one domain.
struct Margins {
  /// Until a job of the same kind has been measured.
  double estimated = 1;
  /// On a measurement, for other pictures and other timing. It never takes a plan above the estimate.
  double measured = 1.1;
};

/// What a GPU's driver takes on the host varies more between its versions than what the codecs take.
inline constexpr double gpu_host_margin = 1.15;

/// As `make_plan`.
[[nodiscard]] Result<Plan> plan_of(std::span<const PoolNeeds> pools, std::span<const Holding> overheads);

/// How an engine would do a job.
struct VideoDesign {
  /// From parsed input to decoded, progressive frames. One element has the role of decoder.
  std::vector<ElementSpec> decode_chain;
  /// One for each rendition.
  std::vector<Branch> branches;
  /// One for each element that writes frames.
  std::vector<PoolNeeds> pools;
  std::vector<Holding> overheads;
  /// The GPU's name; empty when no GPU is used.
  std::string device;
  /// What else the user should know of how the job is done.
  std::string remark;
  /// Frames reach the GPU without its help.
  bool copies_slowly = false;
  /// The GPU's model and its driver's version. Measurements hold only for the same text.
  std::string driver;
  Margins host_margins;
  Margins device_margins;
  /// Memory climbs for this many frames. Zero leaves it to the longest queue of frames in the plan.
  std::uint32_t warm_up_frames = 0;
};

[[nodiscard]] std::string factory_in(const std::vector<ElementSpec>& chain, ElementSpec::Role role);

/// The name, the size and the time of a library's file. They tell its builds apart, which the version that it
/// states does not always do.
[[nodiscard]] std::string build_of_library(const std::filesystem::path& library);

inline constexpr std::uint32_t default_keyframe_interval = 250;

/// Fails with `unsupported_setting` for that video setting.
[[nodiscard]] tl::unexpected<Error> refuse(const char* setting, const std::string& why);

}  // namespace tidepool::pipeline
