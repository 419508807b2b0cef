#include "pool/trimming.h"

#include <algorithm>
#include <utility>

namespace tidepool {
namespace {

using namespace std::chrono_literals;

constexpr auto inactive_time = 3s;
// A decoder's need repeats with each group of pictures, so this must be longer than one.
constexpr auto unused_time = 30s;
constexpr auto time_when_recalled = 1s;

}  // namespace

std::optional<std::uint64_t> TrimPolicy::frames_to_keep(const PoolUse& use, std::uint64_t floor,
                                                        bool recalled, Time now) {
  if (std::exchange(acquisitions_, use.acquisitions) != use.acquisitions || !acquired_at_) {
    acquired_at_ = now;
  }
  untouched_ = std::min(untouched_, use.least_idle);

  std::uint64_t keep = use.frames;
  if (now - *acquired_at_ >= (recalled ? time_when_recalled : inactive_time)) {
    keep = use.frames - use.idle;
  } else if (untouched_ > 0 && now - untouched_since_ >= (recalled ? time_when_recalled : unused_time)) {
    const std::uint64_t used = use.frames - std::exchange(untouched_, 0);
    keep = recalled ? used : std::max(floor, used + 1);
  }
  keep = std::min(keep, use.frames);
  if (untouched_ == 0) {
    untouched_ = use.idle - (use.frames - keep);
    untouched_since_ = now;
  }
  return keep < use.frames ? std::optional{keep} : std::nullopt;
}

}  // namespace tidepool
