#include "gst-plugin/pool/stats.h"

#include <algorithm>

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

CountedFrame::CountedFrame(std::shared_ptr<SharedStats> shared_stats, Bytes bytes)
    : shared_stats_(std::move(shared_stats)), bytes_(bytes) {
  shared_stats_->update([&](PoolStats& stats) {
    ++stats.allocations;
    stats.peak_frames = std::max(stats.peak_frames, ++stats.allocated_frames);
    stats.peak_bytes = std::max(stats.peak_bytes, stats.allocated_bytes += bytes_);
  });
}

CountedFrame::~CountedFrame() {
  shared_stats_->update([&](PoolStats& stats) {
    --stats.allocated_frames;
    stats.allocated_bytes = stats.allocated_bytes - bytes_;
  });
}

}  // namespace tidepool::gst
