#include <utility>

#include "service/pipeline/input/losses/loss_detector.h"

namespace tidepool::pipeline {
namespace {

/// Whether the sequence numbers of the Ogg pages that start in [`from`, `to`] skip a page.
bool skips_ogg_pages(const ByteReader& file, std::uint64_t from, std::uint64_t to) {
  constexpr std::size_t page_header_size = 22;
  std::map<std::uint64_t, std::uint64_t> last_numbers;
  // Each page is found by its capture pattern, because a page's size is wrong if its end was cut out.
  for (; from <= to; from = file.find({"OggS\0", 5}, from + 1, to + 1)) {
    const std::string head = file.at(from, page_header_size);
    if (head.size() < page_header_size) {
      break;
    }
    const std::uint64_t serial = little_endian(head.substr(14, 4));
    const std::uint64_t number = little_endian(head.substr(18, 4));
    if (number > std::exchange(last_numbers.try_emplace(serial, number).first->second, number) + 1) {
      return true;
    }
  }
  return false;
}

/// Ogg numbers its pages, which distinguishes missing pages from a pause.
class OggLossDetector final : public LossDetector {
 public:
  using LossDetector::LossDetector;

 private:
  bool check_dropout(const PacketStep& step) override {
    // The gap appears only at the second page after the missing ones, so the search starts one page earlier.
    const std::int64_t from =
        step.track.earlier_position < 0 ? step.track.position : step.track.earlier_position;
    return step.skips_a_frame() && step.gap > min_gap && step.has_positions() &&
           skips_ogg_pages(reader_.bytes(), from, step.packet.pos);
  }
};

}  // namespace

std::unique_ptr<LossDetector> ogg_loss_detector(ContainerReader& reader) {
  return std::make_unique<OggLossDetector>(reader);
}

}  // namespace tidepool::pipeline
