#pragma once

#include <tidepool/pipeline/job.h>
#include <tidepool/pipeline/media.h>

#include "service/pipeline/probe_limit.h"
#include "service/pipeline/storage/root.h"

namespace tidepool::pipeline {

/// What one process has found out about an input, so that the next need not probe it again.
struct SavedProbe {
  /// Printable text, or empty. Findings that are damaged, or come from another build or another version of
  /// the input, are ignored.
  std::string findings;

  /// The rest is set when `findings` are replaced.
  std::optional<MediaInfo> media;
  /// The input's `file_stamp`. It is empty for a URL.
  std::string stamp;
};

/// Finds out all that planning needs to know about a job's input and side inputs. It takes from `saved` what
/// still holds, and leaves there what it had to read, unless a change of the input could go unnoticed.
/// `saved` may be null. It fails as `probe_in` does.
[[nodiscard]] Result<MediaInfo> probe_inputs(const Root& root, const Job& job, const std::stop_token& stop,
                                             const ProbeLimit& limit, SavedProbe* saved);

}  // namespace tidepool::pipeline
