#pragma once

#include <deque>
#include <optional>

#include "service/pipeline/libav/av.h"
#include "service/pipeline/storage/staged_file.h"

namespace tidepool::pipeline {

/// A FIFO of packets. Those for which there is no room in memory are spilled to a scratch file.
class PacketQueue {
 public:
  /// The scratch file, if one is needed, is made in the destination's work folder. The destination must
  /// outlive the queue.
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
  /// The packets between the offsets `read_` and `written_` of this file come after those in memory.
  std::optional<StagedFile> file_;
  Bytes read_;
  Bytes written_;
};

}  // namespace tidepool::pipeline
