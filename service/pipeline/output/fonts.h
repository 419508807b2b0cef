#pragma once

#include <memory>
#include <vector>

#include "service/pipeline/input/containers/attachment.h"
#include "service/pipeline/storage/source.h"
#include "service/pipeline/storage/staged_file.h"

namespace tidepool::pipeline {

/// The fonts of a Matroska input, for a Matroska output. libavformat would hold them in memory several times
/// over, so it only leaves room for them, and they are copied there from file to file.
class Fonts {
 public:
  Fonts() = default;
  /// Keeps only the attachments that are fonts.
  Fonts(std::shared_ptr<Source> input, const std::vector<Attachment>& attachments);

  /// The size of their Attachments element, or zero.
  [[nodiscard]] Bytes size() const;
  /// Writes that element over the padding of exactly that size which ends at `end`.
  [[nodiscard]] Result<> write(const StagedFile& file, Bytes end, const std::stop_token& stop) const;

 private:
  std::shared_ptr<Source> input_;
  std::vector<Attachment> fonts_;
  Bytes contents_;
};

}  // namespace tidepool::pipeline
