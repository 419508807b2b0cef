#pragma once

#include <deque>
#include <map>

#include "service/pipeline/input/reader.h"
#include "service/pipeline/input/timeline.h"

namespace tidepool::pipeline {

/// A reader's packets, with their times on the `Timeline`. Times that were damaged on the air are taken off,
/// which tells them from a jump of the clock by what comes next.
class PacketSource {
 public:
  /// The reader must outlive it, and have studied the file.
  explicit PacketSource(Reader& reader);

  /// Null at the end. Those of another program have no times.
  [[nodiscard]] Result<Packet> next();

 private:
  /// The packet and the next few of its track that have a time, as far as the reading ahead allows.
  [[nodiscard]] Result<std::vector<AVPacket*>> run_from(AVPacket& packet);
  [[nodiscard]] Result<> clean(AVPacket& packet, AVRational base);

  Reader& reader_;
  Timeline timeline_;
  std::deque<Packet> ahead_;
  /// For each track, the last decoding time as the file gives it.
  std::map<int, Time> last_;
};

}  // namespace tidepool::pipeline
