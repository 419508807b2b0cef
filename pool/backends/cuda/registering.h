#pragma once

#include <memory>

#include <tidepool/cuda/context.h>

#include "pool/backends/cuda/pinner.h"

namespace tidepool::cuda {

/// Pins memory by registering it with the driver, in `context` and for all others.
[[nodiscard]] std::shared_ptr<const detail::Pinner> registering_pinner(Context context);

}  // namespace tidepool::cuda
