#include "gst-plugin/pool/format_pool.h"

#include <fmt/format.h>

namespace tidepool::gst {
namespace {

GrowthPolicy::Headroom headroom_kind(const std::vector<Need>& headroom) {
  return !headroom.empty() && headroom.front().reason == reason::configured
             ? GrowthPolicy::Headroom::configured
             : GrowthPolicy::Headroom::on_demand;
}

}  // namespace

FormatPool::FormatPool(FrameSpec frame_spec, std::vector<Need> floor, std::vector<Need> headroom)
    : spec(std::move(frame_spec)),
      needs{spec.domain, spec.bytes, std::move(floor), std::move(headroom)},
      store(std::make_shared<FrameStore>(spec.disposal)),
      growth(total_frames(needs.floor), total_frames(needs.headroom), headroom_kind(needs.headroom)) {}

std::vector<Need> FormatPool::floor() const {
  std::vector<Need> terms = needs.floor;
  terms.push_back({"downstream", reason::learned, static_cast<std::uint32_t>(growth.learned())});
  return terms;
}

Error FormatPool::explain_floor(Error refusal, LimitSource limit) const {
  if (!refusal.shortfall) {
    return refusal;
  }
  const PoolNeeds terms{spec.domain, spec.bytes, floor(), {}};
  refusal.message += fmt::format(". That is {} frames of {}: {}.", total_frames(terms.floor),
                                 to_string(terms.frame_bytes), describe(terms.floor));
  const auto setting = setting_that_fits(terms, refusal.shortfall->available);
  const auto missing =
      (refusal.shortfall->needed - refusal.shortfall->available).rounded_up(mib(1)).count() / mib(1).count();
  refusal.message +=
      fmt::format(" It would fit with {}{}.", setting ? *setting + ", or with " : "",
                  limit == LimitSource::budget ? fmt::format("a budget larger by {}MiB", missing)
                                               : fmt::format("{} MiB more free on the GPU", missing));
  return refusal;
}

Error FormatPool::explain_stall(Error refusal) const {
  refusal.message += fmt::format(
      ". All {} frames of {} are held ({}), and none comes back. Raise the budget, or lower the lookahead, "
      "B-frames or queue sizes downstream.",
      store->size(), to_string(spec.bytes), describe(floor()));
  return refusal;
}

}  // namespace tidepool::gst
