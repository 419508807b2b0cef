#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include <tidepool/pipeline/job.h>

#include "service/pipeline/storage/series.h"

// Finds outputs that would be written to the same place. These paths are for comparing, not for opening.
namespace tidepool::pipeline {

/// The series that a path stands for, if it is a pattern with a picture's extension.
[[nodiscard]] std::optional<SeriesNames> series_at(const std::filesystem::path& path);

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

/// The texts of which any series that could write this very file has claimed one. There are about a hundred
/// at most, and none unless the path has a picture's extension.
[[nodiscard]] std::vector<std::string> picture_claims(const std::filesystem::path& path);

/// For finding by lookup the clashes that involve a series. A picture shares its `picture_claims`, and a
/// series has an exclusive claim to its pattern. A pattern that `SeriesNames::all_with` cannot find, such as
/// `a%d0.png`, claims every name that differs from its own only in digits.
[[nodiscard]] std::vector<SeriesClaim> series_claims(const std::filesystem::path& output);

/// Fails with `invalid_job` for the first output that clashes with an earlier one.
[[nodiscard]] Result<> check_distinct(std::span<const std::filesystem::path> outputs);

}  // namespace tidepool::pipeline
