#pragma once

#include <span>

#include "service/pipeline/output/metadata.h"
#include "service/pipeline/output/track.h"

namespace tidepool::pipeline {

/// Room for an MP4's index before its packets. Without it, putting the index first means moving the whole
/// file, which is half of the work of a copy.
class IndexRoom {
 public:
  /// There is room only for a copied video that is large enough for the move to matter, and for the unused
  /// part of the room not to.
  IndexRoom(std::span<const OutputTrack> tracks, const FileMetadata& metadata);

  /// Zero if the file is to have no room.
  [[nodiscard]] Bytes size() const { return size_; }
  /// Call it for each packet that is written.
  void count(std::size_t track, AVMediaType type, Bytes size);
  /// Whether the index of those packets is sure to fit.
  [[nodiscard]] bool suffices() const { return needed_ <= size_; }

 private:
  Bytes size_;
  Bytes needed_;
  std::size_t last_track_ = 0;
};

}  // namespace tidepool::pipeline
