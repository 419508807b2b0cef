#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include <tidepool/pipeline/job.h>

namespace tidepool::pipeline {

/// Where each of a job's outputs would be, in one spelling, for comparing and not for opening. Paths start at
/// `from`, which has no links in it. Publishing replaces a link at the end of a path, so only those of its
/// folders are followed.
[[nodiscard]] std::vector<std::filesystem::path> places_of(const Job& job, const std::filesystem::path& from);
/// The same as far as the job's text tells, without a look at any folder.
[[nodiscard]] std::vector<std::filesystem::path> places_as_written(const Job& job);

/// Whether two places are one file, or one would have to be the other's folder.
[[nodiscard]] bool clash(const std::filesystem::path& a, const std::filesystem::path& b);

/// Fails with `invalid_job` for the first of a job's places that clashes with an earlier one.
[[nodiscard]] Result<> check_distinct(std::span<const std::filesystem::path> places);

}  // namespace tidepool::pipeline
