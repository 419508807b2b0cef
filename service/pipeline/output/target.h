#pragma once

#include <memory>
#include <span>

#include <tidepool/pipeline/job.h>

#include "service/pipeline/output/labels.h"
#include "service/pipeline/output/track.h"
#include "service/pipeline/storage/destination.h"
#include "service/pipeline/storage/receipt.h"

namespace tidepool::pipeline {

/// Where one output's packets go, in the order of their decoding times. Nothing can be seen of it until it
/// is published. Errors name the fields of the first output.
class Target {
 public:
  virtual ~Target() = default;

  /// The tracks must outlive the target. `zero` is the packets' time at which the output starts.
  [[nodiscard]] virtual Result<> begin(std::span<const OutputTrack> tracks, const Labels& labels,
                                       Time zero) = 0;
  [[nodiscard]] virtual Result<> write(std::size_t track, Packet packet) = 0;
  /// Completes the output, and checks it. The result is its size.
  [[nodiscard]] virtual Result<Bytes> finish() = 0;

  /// Puts the finished output on the disk under its hidden names, which last as long as the target, or sends
  /// it to its bucket.
  [[nodiscard]] virtual Result<Staged> stage() = 0;
};

/// The destination must outlive the target.
[[nodiscard]] Result<std::unique_ptr<Target>> file_target(const Destination& destination,
                                                          const std::stop_token& stop);
[[nodiscard]] Result<std::unique_ptr<Target>> hls_target(const Destination& destination, const Output& output,
                                                         const std::stop_token& stop);

}  // namespace tidepool::pipeline
