#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "gst-plugin/pool/memory/pool_memory.h"
#include "gst-plugin/pool/needs/holders.h"
#include "gst-plugin/pool/needs/producer.h"
#include "gst-plugin/pool/supplier.h"

namespace tidepool::gst {

/// What is known about a pool before its producer configures it.
struct PoolTerms {
  PoolMemory memory;
  Producer producer;
  Holders holders;
  /// Replaces what is read from the producer.
  std::optional<std::uint32_t> producer_frames;
  /// The minimum in the answer to the allocation query; the producer adds its own need to it.
  std::uint32_t offered_minimum = 0;
  double frame_rate = 0;
  std::shared_ptr<ProducerLink> link;
};

/// A GstBufferPool that allocates on first use and takes every frame from `supplier`. It ignores the minimum
/// and maximum in its configuration: the needs and the budget take their place.
[[nodiscard]] Owned<GstBufferPool> make_budgeted_pool(std::shared_ptr<Supplier> supplier, PoolTerms terms);

/// Either takes null.
[[nodiscard]] bool is_budgeted_pool(GstBufferPool* pool);
[[nodiscard]] bool is_budgeted_host_pool(GstBufferPool* pool);

}  // namespace tidepool::gst
