#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include <tidepool/pipeline/job.h>

// Finds outputs that would be written to the same place. These paths are for comparing, not for opening.
namespace tidepool::pipeline {

/// Each of a job's outputs in canonical form. Relative paths start at `from`, which has no links in it. A
/// commit replaces a link at the end of a path, so only the links among its folders are followed. A series
/// is given as its pattern.
[[nodiscard]] std::vector<std::filesystem::path> resolved_outputs(const Job& job,
                                                                  const std::filesystem::path& from);
/// The same from the job's text alone, without looking at the filesystem.
[[nodiscard]] std::vector<std::filesystem::path> normalized_outputs(const Job& job);

/// Whether two canonical paths are the same file, or one would have to be a folder of the other. A pattern
/// stands for all of its names.
[[nodiscard]] bool clash(const std::filesystem::path& a, const std::filesystem::path& b);

/// A text that an output holds besides its path. Two claims to one text conflict if either is exclusive.
struct SeriesClaim {
  std::string text;
  bool is_exclusive = false;
};

/// For finding by lookup the clashes that involve a series. A series has an exclusive claim to its pattern,
/// and a picture has a shared claim to each pattern that gives its name.
[[nodiscard]] std::vector<SeriesClaim> series_claims(const std::filesystem::path& output);

/// Fails with `invalid_job` for the first output that clashes with an earlier one.
[[nodiscard]] Result<> check_distinct(std::span<const std::filesystem::path> outputs);

}  // namespace tidepool::pipeline
