#pragma once

#include <optional>
#include <string>
#include <vector>

#include "service/pipeline/storage/folder.h"
#include "service/pipeline/storage/package.h"

namespace tidepool::pipeline {

/// Identifies an output that is complete and staged, so that any process can commit it or recognise it.
struct ReceiptEntry {
  struct SegmentFolder {
    /// Zero in a bucket, and for a partner's folder.
    std::uint64_t inode = 0;
    std::string suffix;
    /// The suffixes of the earlier folders that are removed once this package is published.
    std::vector<std::string> expired_suffixes;
    FolderPartners partners;
  };

  /// For an output on a local disk.
  FileIdentity file;
  std::optional<SegmentFolder> folder;
  /// For an output in a bucket: one word of ASCII that describes its multipart upload.
  std::string upload;
  /// For a series: how many pictures it has. `file` or `upload` is then its first picture.
  std::uint32_t pictures = 0;
};

/// One entry for each output.
using Receipt = std::vector<ReceiptEntry>;

/// One line of ASCII. It is stored, so later releases must still read it. The number in a keyword
/// such as `series-1` is the version of what follows it, and of how that is staged.
[[nodiscard]] std::string print_receipt(const Receipt& receipt);
/// Returns an empty receipt for any text that `print_receipt` did not make.
[[nodiscard]] Receipt parse_receipt(const std::string& text);

}  // namespace tidepool::pipeline
