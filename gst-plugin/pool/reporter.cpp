#include "gst-plugin/pool/reporter.h"

#include <fmt/format.h>

#include "gst-plugin/support/messages.h"

namespace tidepool::gst {

Owned<GstStructure> PoolStats::to_structure() const {
  auto structure =
      adopt(gst_structure_new("adaptivepool-stats", "domain", G_TYPE_STRING, domain.c_str(), "memory",
                              G_TYPE_STRING, memory.c_str(), "needs", G_TYPE_STRING, needs.c_str(), nullptr));
  const auto set = [&](const char* name, guint64 value) {
    gst_structure_set(structure.get(), name, G_TYPE_UINT64, value, nullptr);
  };
  set("frames", pooled_frames + bypassed_frames);
  set("pooled-frames", pooled_frames);
  set("bypassed-frames", bypassed_frames);
  set("floor-frames", floor_frames);
  set("headroom-frames", headroom_frames);
  set("learned-frames", learned_frames);
  set("allocated-frames", allocated_frames);
  set("peak-frames", peak_frames);
  set("frame-bytes", frame_bytes.count());
  set("floor-bytes", floor_bytes.count());
  set("allocated-bytes", allocated_bytes.count());
  set("peak-bytes", peak_bytes.count());
  set("budget-bytes", budget_bytes.count());
  set("allocations", allocations);
  set("waits", waits);
  return structure;
}

void PoolReporter::publish(const FormatPool& format_pool, Bytes limit) const {
  shared_stats_->update([&](PoolStats& stats) {
    stats.domain = format_pool.spec.domain.name();
    stats.frame_bytes = format_pool.spec.bytes;
    stats.floor_bytes = format_pool.cost(format_pool.growth.floor())[format_pool.spec.domain];
    stats.budget_bytes = limit;
    stats.floor_frames = format_pool.growth.floor();
    stats.learned_frames = format_pool.growth.learned();
    stats.headroom_frames = total_frames(format_pool.needs.headroom);
    stats.needs = describe(format_pool.floor());
  });
}

void PoolReporter::fail_with(const Error& error) {
  const auto element = element_.lock();
  if (!failed_.exchange(true) && element) {
    post_error(element.get(), error);
  }
}

void PoolReporter::report_pageable(const Error& why) {
  shared_stats_->update([](PoolStats& stats) { stats.memory = "system"; });
  if (!warned_of_pageable_.exchange(true)) {
    warn(Error{
        "pinning_failed",
        fmt::format("{}. Frames are in pageable memory, which is slower to and from the GPU.", why.message)});
  }
}

void PoolReporter::warn(const Error& warning) const {
  if (const auto element = element_.lock()) {
    post_warning(element.get(), warning);
  }
}

}  // namespace tidepool::gst
