#pragma once

#include <memory>

#include "pool/backends/cuda/pinner.h"

namespace tidepool::cuda {

/// Pins memory with `mlock`.
[[nodiscard]] std::shared_ptr<const detail::Pinner> locking_pinner();

}  // namespace tidepool::cuda
