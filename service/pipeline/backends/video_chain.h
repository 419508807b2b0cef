#pragma once

#include <span>
#include <string>
#include <vector>

#include <tidepool/pipeline/job.h>
#include <tidepool/pipeline/media.h>
#include <tidepool/pool/plan.h>

#include "pool/backends/host/system.h"
#include "service/pipeline/fields.h"
#include "service/pipeline/graph/element_spec.h"
#include "service/pipeline/plan/image_plan.h"
#include "service/pipeline/plan/picture.h"

namespace tidepool::pipeline {

/// One video to encode: an output's video, one rung of its ladder, or the pictures of an image output.
struct Rendition {
  OutputIndex place;
  /// The codec is `automatic` only for pictures.
  VideoSettings settings;
  Picture picture;
  /// The video is cut into segments, so its keyframes must fall on the same frames as those of the other
  /// rungs.
  bool segmented = false;
  /// Set for an image output.
  std::optional<ImagePlan> images;
};

/// The video that a job needs from an engine.
struct VideoRequest {
  const VideoTrack& source;
  /// Never empty.
  std::span<const Rendition> renditions;
  /// An estimate of how many frames the job decodes.
  double frames = 0;
  /// Spreads jobs over equal GPUs. It differs between jobs, and is the same each time one job is planned.
  std::size_t spread = 0;
  /// For a short input, an upper bound on the frames that reach an encoder.
  std::optional<std::uint32_t> max_frames;
  std::uint32_t cpus = host::usable_cpus();
};

/// A `tee` within a branch, as indices into `VideoChain::branches` and that branch's `chain`.
struct BranchTee {
  std::size_t branch = 0;
  std::size_t element = 0;
};

/// The elements of one rendition, from decoded frames to coded ones. Exactly one is the encoder.
struct Branch {
  std::vector<ElementSpec> chain;
  VideoSettings effective;
  /// For pictures: the index of the first element whose input the CPU can read.
  std::size_t first_readable = 0;
  /// Where the frames come from, if not from the decode chain. That branch has applied `max_frame_rate`.
  std::optional<BranchTee> source;
};

/// Memory that a stage holds outside the pools.
struct StageOverhead {
  Domain domain;
  std::string stage;
  std::string reason;
  Bytes bytes;
  /// How many frames the memory consists of, or zero if it is not made of frames.
  std::uint32_t frames = 0;
  /// The amount in use depends on the input's content, so a measurement of another job never replaces it.
  bool follows_data = false;
};

/// Safety factors on the modelled overheads of one domain.
struct Margins {
  /// Applies until a job of the same kind has been measured.
  double estimated = 1;
  /// Applies to a measurement, to allow for other content and timing. It never takes a plan above the
  /// estimate.
  double measured = 1.1;
};

/// The host memory of a GPU's driver varies more between versions than that of the software codecs.
inline constexpr double gpu_host_margin = 1.15;

/// The GStreamer elements that make a job's video, and the memory that they need.
struct VideoChain {
  /// From parsed input to decoded, progressive frames. Exactly one element is the decoder.
  std::vector<ElementSpec> decode_chain;
  /// The decoder may put out smaller pictures than the stream's. Such a decoder must have a parser before it.
  bool decoder_may_scale = false;
  /// One for each rendition.
  std::vector<Branch> branches;
  /// One for each element that writes frames.
  std::vector<PoolNeeds> pools;
  std::vector<StageOverhead> overheads;
  /// The GPU's name; empty when no GPU is used.
  std::string device;
  /// A note for the user, such as why the CPU decodes.
  std::string remark;
  /// The CPU writes frames into the GPU's surfaces, which is slower than a copy by the GPU.
  bool copies_slowly = false;
  /// The GPU's model and its driver's version. A measurement applies only to jobs with the same text.
  std::string driver;
  Margins host_margins;
  Margins device_margins;
  /// Memory use rises for this many frames. With zero, the plan's longest queue of frames decides.
  std::uint32_t warm_up_frames = 0;
};

/// Like `make_plan`, but the terms of the overheads keep their counts of frames.
[[nodiscard]] Result<Plan> plan_of(std::span<const PoolNeeds> pools,
                                   std::span<const StageOverhead> overheads);

/// The name, size and modification time of a library's file. These tell two builds apart even when both
/// state the same version.
[[nodiscard]] std::string library_fingerprint(const std::filesystem::path& library);

}  // namespace tidepool::pipeline
