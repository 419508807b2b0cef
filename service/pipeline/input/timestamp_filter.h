#pragma once

#include <deque>
#include <functional>

#include <tidepool/pipeline/errors.h>

#include "service/pipeline/libav/av.h"

namespace tidepool::pipeline {

/// Removes timestamps that were corrupted in transmission. It reads ahead to distinguish them from a real
/// jump.
class TimestampFilter {
 public:
  /// `read` returns the demuxer's next packet, or null at the end.
  explicit TimestampFilter(std::function<Result<Packet>()> read) : read_(std::move(read)) {}

  /// Returns the next packet, or null at the end.
  [[nodiscard]] Result<Packet> next();
  /// Unsets the corrupt timestamps of the packet that `next` has just returned. `base` is its time base.
  [[nodiscard]] Result<> clean(AVPacket& packet, AVRational base);

 private:
  /// Returns the packet, and the next few packets of its stream that have a timestamp.
  [[nodiscard]] Result<std::vector<AVPacket*>> look_ahead(AVPacket& packet);

  std::function<Result<Packet>()> read_;
  std::deque<Packet> ahead_;
  /// The last valid DTS of each stream.
  std::map<int, Time> last_;
};

}  // namespace tidepool::pipeline
