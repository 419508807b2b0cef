#pragma once

#include <string>
#include <string_view>

#include <tidepool/pool/error.h>

#include "pool/unique_fd.h"
#include "service/pipeline/storage/receipt.h"

namespace tidepool::pipeline {

/// Takes the files of a ladder, other than its master playlist.
class SegmentFolder {
 public:
  virtual ~SegmentFolder() = default;

  [[nodiscard]] virtual Bytes size() const = 0;
  [[nodiscard]] virtual const std::string& suffix() const = 0;

  [[nodiscard]] virtual Result<> add(const std::string& name, std::string_view contents) = 0;
  /// Takes over a part of another file, which must outlive the folder.
  [[nodiscard]] virtual Result<> add(const std::string& name, const UniqueFd& source, Bytes offset,
                                     Bytes size) = 0;

  /// Puts all that was added where it outlasts this process.
  [[nodiscard]] virtual Result<Staged::Ladder> stage() = 0;
};

}  // namespace tidepool::pipeline
