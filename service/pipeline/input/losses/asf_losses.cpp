#include "service/pipeline/input/losses/loss_detector.h"

namespace tidepool::pipeline {
namespace {

/// Whether an ASF data packet between `from` and the one at `position` has lost its header.
bool follows_damaged_asf_packet(const ByteReader& file, std::int64_t from, std::int64_t position,
                                std::int64_t size) {
  // In a file that has error correction data, every packet starts with these three bytes.
  constexpr std::uint64_t error_correction = 0x82'0000;
  if (size > 0 && file.number_at(position, 3) == error_correction) {
    for (std::int64_t earlier = position - size; earlier >= from; earlier -= size) {
      if (file.number_at(earlier, 3) != error_correction) {
        return true;
      }
    }
  }
  return file.number_at(position - size, 8) == 0;
}

/// The ASF demuxer often skips damaged data packets without reporting them.
class AsfLossDetector final : public LossDetector {
 public:
  using LossDetector::LossDetector;

 private:
  void inspect(const PacketStep& step) override {
    const std::int64_t packet_size = reader_.context().packet_size;
    const std::int64_t position = step.packet.pos;
    if (step.has_positions() && position - end_position_ > packet_size &&
        follows_damaged_asf_packet(reader_.bytes(), end_position_, position, packet_size)) {
      passed_damage_[position] += position - end_position_;
    }
  }
};

}  // namespace

std::unique_ptr<LossDetector> asf_loss_detector(ContainerReader& reader) {
  return std::make_unique<AsfLossDetector>(reader);
}

}  // namespace tidepool::pipeline
