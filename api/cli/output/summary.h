#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "service/queue/status.h"

/// Text that says what a job makes, for both local and remote jobs.
namespace tidepool::cli {

/// A line such as `film.mp4: 50 frames, 1.2 MiB`. The name is not made printable.
[[nodiscard]] std::string file_text(const Report::File& file);

/// What is notable about an output, one phrase each: what is copied and why, the loudness, and whose segments
/// it shares. `paths` has all of the job's outputs.
[[nodiscard]] std::vector<std::string> notes_on(const EffectiveOutput& output,
                                                const std::vector<std::string>& paths);

/// Printable lines that describe the outputs of a job that has succeeded.
[[nodiscard]] std::string outputs_summary(const jobs::Status& status);
/// `outputs_summary`, and then the job's time and memory.
[[nodiscard]] std::string summary_of(const jobs::Status& status, std::string_view engine);

}  // namespace tidepool::cli
