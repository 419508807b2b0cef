#include "gst-plugin/pool/reporter.h"

#include <fmt/format.h>

#include "gst-plugin/support/messages.h"

namespace tidepool::gst {

void Reporter::publish(const Stock& stock, Bytes limit) const {
  tally_->update([&](Stats& stats) {
    stats.domain = stock.kind.domain.name();
    stats.frame_bytes = stock.kind.bytes;
    stats.floor_bytes = stock.cost(stock.growth.floor())[stock.kind.domain];
    stats.budget_bytes = limit;
    stats.floor_frames = stock.growth.floor();
    stats.learned_frames = stock.growth.learned();
    stats.headroom_frames = total_frames(stock.needs.headroom);
    stats.needs = describe(stock.floor());
  });
}

void Reporter::fail_with(const Error& error) {
  const auto element = element_.lock();
  if (!failed_.exchange(true) && element) {
    post_error(element.get(), error);
  }
}

void Reporter::report_pageable(const Error& why) {
  tally_->update([](Stats& stats) { stats.memory = "system"; });
  if (!warned_of_pageable_.exchange(true)) {
    warn(Error{
        "pinning_failed",
        fmt::format("{}. Frames are in pageable memory, which is slower to and from the GPU.", why.message)});
  }
}

void Reporter::warn(const Error& warning) const {
  if (const auto element = element_.lock()) {
    post_warning(element.get(), warning);
  }
}

}  // namespace tidepool::gst
