#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "gst-plugin/pool/frame_pool.h"
#include "gst-plugin/pool/memory/pool_memory.h"
#include "gst-plugin/pool/needs/holders.h"
#include "gst-plugin/pool/needs/producer.h"

namespace tidepool::gst {

/// What is known about a buffer pool before its producer configures it.
struct BufferPoolSetup {
  PoolMemory memory;
  FrameProducer producer;
  HolderNeeds holders;
  /// Overrides the number of frames that the producer is found to keep.
  std::optional<std::uint32_t> producer_frames;
  /// The minimum in our answer to the allocation query. The producer adds its own need to it when it
  /// configures the pool.
  std::uint32_t offered_minimum = 0;
  double frame_rate = 0;
  std::shared_ptr<ProducerLink> link;
};

/// Creates a GstBufferPool that allocates on demand and gets every frame from `frame_pool`. It ignores the
/// minimum and maximum in its configuration; the stages' needs and the budget replace them.
[[nodiscard]] Owned<GstBufferPool> make_budgeted_pool(std::shared_ptr<FramePool> frame_pool,
                                                      BufferPoolSetup setup);

/// Both functions accept null.
[[nodiscard]] bool is_budgeted_pool(GstBufferPool* pool);
[[nodiscard]] bool is_budgeted_host_pool(GstBufferPool* pool);

}  // namespace tidepool::gst
