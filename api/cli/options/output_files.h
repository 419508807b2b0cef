#pragma once

#include <tidepool/pool/error.h>

#include "api/cli/options/job_options.h"

// A wildcard, as in `tidepool transcode *.mp4`, makes the first file IN and the other originals OUT. These
// functions keep such a command from destroying those files. They do not apply to job files.
namespace tidepool::cli {

/// Fails with `invalid_job` if two OUT files have the same container. Flags apply to every output, so the two
/// would be identical. S3 outputs are exempt, because a wildcard cannot expand to one.
[[nodiscard]] Result<> check_outputs_differ(const JobOptions& options);

/// Rewords `output_exists` for the command line. It advises `--overwrite` only where the files do not look
/// like a list of inputs. Any other error is returned as it is.
[[nodiscard]] Error explain_existing_output(Error error, const JobOptions& options);

}  // namespace tidepool::cli
