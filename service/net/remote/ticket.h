#pragma once

#include <string>
#include <vector>

namespace tidepool::remote {

/// All that it takes to complete or abort a multipart upload.
struct Ticket {
  std::string upload_id;
  /// The `ETag` of each part.
  std::vector<std::string> tags;

  /// One word of ASCII. It is stored, so later versions must still read it.
  [[nodiscard]] std::string print() const;
  [[nodiscard]] static Ticket parse(const std::string& word);
};

}  // namespace tidepool::remote
