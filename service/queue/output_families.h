#pragma once

#include <string>
#include <vector>

#include <tidepool/pipeline/job.h>

// A package also writes a folder, and a series its pictures, under names that are not known until the job
// runs. A family stands for all the names that one such output could write beside its path.
namespace tidepool::jobs {

/// Empty for an output that writes only its path.
[[nodiscard]] std::string family_written_by(const Output& output);
/// The families that a file or folder of this name would belong to.
[[nodiscard]] std::vector<std::string> families_of_name(const std::string& name);

}  // namespace tidepool::jobs
