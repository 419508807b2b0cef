#pragma once

#include <memory>
#include <span>

#include <tidepool/pipeline/job.h>

#include "service/pipeline/output/metadata.h"
#include "service/pipeline/output/track.h"
#include "service/pipeline/storage/staged_file.h"

namespace tidepool::pipeline {

/// One kind of output: a file, a series or a package. It takes the packets of all its tracks in decoding
/// order, whether they were encoded or copied. Errors name the fields of the first output.
class OutputTarget {
 public:
  virtual ~OutputTarget() = default;

  /// The tracks must outlive the target. `zero` is the packet time at which the output starts.
  [[nodiscard]] virtual Result<> begin(std::span<const OutputTrack> tracks, const FileMetadata& metadata,
                                       Time zero) = 0;
  [[nodiscard]] virtual Result<> write(std::size_t track, Packet packet) = 0;
  /// Completes the output, verifies it, and returns its size.
  [[nodiscard]] virtual Result<Bytes> finish() = 0;
  /// Hands the finished output to its storage. The target must exist until the output is committed.
  [[nodiscard]] virtual Result<ReceiptEntry> stage() = 0;
};

/// `file` becomes the output, or the package's manifest.
[[nodiscard]] std::unique_ptr<OutputTarget> file_target(StagedFile file, const std::stop_token& stop);
/// Takes one track, each of whose packets is a whole image file. `first` becomes the first picture.
[[nodiscard]] std::unique_ptr<OutputTarget> series_target(StagedFile first, const std::stop_token& stop);
/// An HLS or DASH package.
[[nodiscard]] std::unique_ptr<OutputTarget> cmaf_target(StagedFile file, const Output& output,
                                                        const std::stop_token& stop);
/// An MPD for the segments of `owner`, which is a `cmaf_target`. It takes no tracks, so it is never begun,
/// and it must be finished after its owner.
[[nodiscard]] std::unique_ptr<OutputTarget> sharing_target(StagedFile file, const OutputTarget& owner,
                                                           const std::stop_token& stop);

}  // namespace tidepool::pipeline
