#pragma once

#include <memory>
#include <span>

#include <tidepool/pipeline/job.h>

#include "service/pipeline/output/labels.h"
#include "service/pipeline/output/track.h"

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
  /// Completes the output, checks it, and writes it through to the disk. The result is its size.
  [[nodiscard]] virtual Result<Bytes> finish() = 0;

  [[nodiscard]] virtual Result<> publish() = 0;
  /// Takes back what `publish` did, except that it cannot bring back what that replaced.
  virtual void withdraw() = 0;
};

[[nodiscard]] Result<std::unique_ptr<Target>> file_target(const Output& output, const std::stop_token& stop);
[[nodiscard]] Result<std::unique_ptr<Target>> hls_target(const Output& output, const std::stop_token& stop);

}  // namespace tidepool::pipeline
