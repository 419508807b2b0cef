#pragma once

#include <deque>
#include <optional>

#include "service/pipeline/libav/av.h"
#include "service/pipeline/output/staged_file.h"

namespace tidepool::pipeline {

/// Packets, first in and first out. Those for which there is no room in memory wait in a file without a name.
class PacketQueue {
 public:
  /// The file, if one is needed, is made where `destination` will be. That must outlive the queue.
  explicit PacketQueue(const Destination& destination) : destination_(destination) {}

  [[nodiscard]] bool empty() const { return in_memory_.empty(); }
  [[nodiscard]] const AVPacket& front() const { return *in_memory_.front(); }
  [[nodiscard]] Bytes memory() const { return memory_; }

  /// The front is always in memory.
  [[nodiscard]] Result<> push(Packet packet, bool has_room);
  [[nodiscard]] Result<Packet> pop();

 private:
  void keep(Packet packet);
  [[nodiscard]] Result<> store(const AVPacket& packet);
  [[nodiscard]] Result<> load();

  const Destination& destination_;
  std::deque<Packet> in_memory_;
  Bytes memory_;
  /// Those in the file, between these two places, come after those in memory.
  std::optional<StagedFile> file_;
  Bytes read_;
  Bytes written_;
};

}  // namespace tidepool::pipeline
