#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <gst/gst.h>

#include "gst-plugin/pool/supplier.h"

namespace tidepool::gst {

/// Frame counts from the user, each in place of what would be read from the pipeline.
struct Overrides {
  std::optional<std::uint32_t> downstream;
  std::optional<std::uint32_t> producer;
  std::optional<std::uint32_t> headroom;
};

/// Answers an allocation query that reached `sink`: asks downstream of `source`, reads what everything holds,
/// and puts a new budgeted pool first. Downstream's answer stands when the memory is of a type that cannot be
/// pooled, or when it already offers a budgeted pool.
[[nodiscard]] bool offer_pool(GstPad* sink, GstPad* source, GstQuery* query,
                              std::shared_ptr<Supplier> supplier, const Overrides& overrides);

}  // namespace tidepool::gst
