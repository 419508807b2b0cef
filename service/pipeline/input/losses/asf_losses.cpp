#include "service/pipeline/input/losses/loss_detector.h"

namespace tidepool::pipeline {
namespace {

/// The ASF demuxer silently skips data packets whose header has been overwritten with zeros.
class AsfLossDetector final : public LossDetector {
 public:
  using LossDetector::LossDetector;

 private:
  void inspect(const PacketStep& step) override {
    const std::int64_t packet_size = reader_.context().packet_size;
    const std::int64_t position = step.packet.pos;
    if (step.has_positions() && position - end_position_ > packet_size &&
        reader_.bytes().number_at(position - packet_size, 8) == 0) {
      passed_damage_[position] += position - end_position_;
    }
  }
};

}  // namespace

std::unique_ptr<LossDetector> asf_loss_detector(ContainerReader& reader) {
  return std::make_unique<AsfLossDetector>(reader);
}

}  // namespace tidepool::pipeline
