#pragma once

#include <string>
#include <vector>

namespace tidepool::remote {

/// Everything that is needed to complete or abort a multipart upload.
struct MultipartUpload {
  std::string id;
  /// One for each part.
  std::vector<std::string> etags;

  /// One word of ASCII. It is stored in receipts, so later releases must still read it.
  [[nodiscard]] std::string print() const;
  [[nodiscard]] static MultipartUpload parse(const std::string& word);
};

}  // namespace tidepool::remote
