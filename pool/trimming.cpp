#include "pool/trimming.h"

#include <algorithm>
#include <utility>

namespace tidepool {
namespace {

using namespace std::chrono_literals;

constexpr auto quiet_time = 3s;
// Longer than a group of pictures, over which a decoder's need repeats.
constexpr auto cold_time = 30s;
constexpr auto time_when_wanted = 1s;

}  // namespace

std::optional<std::uint64_t> TrimPolicy::look(const PoolUse& use, std::uint64_t floor, bool wanted,
                                              Time now) {
  if (std::exchange(loans_, use.loans) != use.loans || !drawn_at_) {
    drawn_at_ = now;
  }
  untouched_ = std::min(untouched_, use.least_idle);

  std::uint64_t keep = use.frames;
  if (now - *drawn_at_ >= (wanted ? time_when_wanted : quiet_time)) {
    keep = use.frames - use.idle;
  } else if (untouched_ > 0 && now - untouched_since_ >= (wanted ? time_when_wanted : cold_time)) {
    const std::uint64_t used = use.frames - std::exchange(untouched_, 0);
    keep = wanted ? used : std::max(floor, used + 1);
  }
  keep = std::min(keep, use.frames);
  if (untouched_ == 0) {
    untouched_ = use.idle - (use.frames - keep);
    untouched_since_ = now;
  }
  return keep < use.frames ? std::optional{keep} : std::nullopt;
}

}  // namespace tidepool
