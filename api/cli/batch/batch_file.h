#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <tidepool/pipeline/run.h>

namespace tidepool::errc {
/// Some of a batch's files have failed. Each has an error of its own.
inline constexpr ErrorKind batch_failed{"batch_failed"};
}  // namespace tidepool::errc

namespace tidepool::cli {

/// One file that a batch has found, and what became of it.
struct BatchFile {
  /// A file that is `skipped` needs no work, and one that is `ignored` is not a source. One that is still
  /// `pending` at the end was cancelled.
  enum class BatchState { succeeded, skipped, ignored, failed, pending };

  std::filesystem::path input;
  /// Empty for a file that was never a candidate.
  std::filesystem::path output;
  /// It was named on the command line or has a media file's extension, so it fails if it is not media.
  bool should_be_media = false;
  /// Its job may replace a file at `output`.
  bool replaces = false;

  BatchState state = BatchState::pending;
  /// Why it was skipped or ignored, and whether that may surprise the user.
  std::string reason;
  bool is_notable = false;
  std::optional<Error> error;
  std::vector<Report::File> results;
  std::vector<Warning> warnings;

  void leave_out(BatchState how, std::string why, bool notable = false) {
    state = how;
    reason = std::move(why);
    is_notable = notable;
  }
  void fail_with(Error why) {
    state = BatchState::failed;
    error = std::move(why);
  }
};

}  // namespace tidepool::cli
