#pragma once

#include <optional>
#include <string>
#include <vector>

#include "service/pipeline/storage/folder.h"

namespace tidepool::pipeline {

/// An output that is complete, and waits under its hidden names.
struct Staged {
  struct Ladder {
    /// Of the folder of segments.
    std::uint64_t inode = 0;
    std::string suffix;
    /// The suffixes of the earlier folders that are removed once this ladder is published.
    std::vector<std::string> expired_suffixes;
  };

  FileIdentity file;
  std::optional<Ladder> ladder;
  /// For an output in a bucket, which has no inodes: what `Remote::stage` gave.
  std::string ticket;
};

/// One for each of a job's outputs.
using Receipt = std::vector<Staged>;

/// One line of ASCII. It is stored, so later versions must still read it.
[[nodiscard]] std::string print_receipt(const Receipt& receipt);
/// Empty for anything that `print_receipt` did not make.
[[nodiscard]] Receipt parse_receipt(const std::string& text);

}  // namespace tidepool::pipeline
