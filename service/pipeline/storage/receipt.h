#pragma once

#include <optional>
#include <string>
#include <vector>

#include "service/pipeline/storage/folder.h"

namespace tidepool::pipeline {

/// Identifies an output that is complete and staged, so that any process can commit it or recognise it.
struct ReceiptEntry {
  struct SegmentFolder {
    /// Zero in a bucket.
    std::uint64_t inode = 0;
    std::string suffix;
    /// The suffixes of the earlier folders that are removed once this package is published.
    std::vector<std::string> expired_suffixes;
  };

  /// For an output on a local disk.
  FileIdentity file;
  std::optional<SegmentFolder> folder;
  /// For an output in a bucket: one word of ASCII that describes its multipart upload.
  std::string upload;
};

/// One entry for each output.
using Receipt = std::vector<ReceiptEntry>;

/// One line of ASCII. It is stored, so later releases must still read it.
[[nodiscard]] std::string print_receipt(const Receipt& receipt);
/// Returns an empty receipt for any text that `print_receipt` did not make.
[[nodiscard]] Receipt parse_receipt(const std::string& text);

}  // namespace tidepool::pipeline
