#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <gst/gst.h>

#include "gst-plugin/pool/frame_pool.h"

namespace tidepool::gst {

/// Frame counts from the element's properties. Each replaces the number that would be read from the pipeline.
struct FrameCountOverrides {
  std::optional<std::uint32_t> downstream;
  std::optional<std::uint32_t> producer;
  std::optional<std::uint32_t> headroom;
};

/// Answers an allocation query that arrived at `sink`. It queries downstream of `source`, works out the needs
/// of all stages, and proposes a new budgeted pool. Downstream's answer is left unchanged if the memory
/// cannot be pooled, or if it already proposes a budgeted pool.
[[nodiscard]] bool offer_pool(GstPad* sink, GstPad* source, GstQuery* query,
                              std::shared_ptr<FramePool> frame_pool, const FrameCountOverrides& overrides);

/// `pool` may be null.
[[nodiscard]] bool is_budgeted_host_pool(GstBufferPool* pool);

}  // namespace tidepool::gst
