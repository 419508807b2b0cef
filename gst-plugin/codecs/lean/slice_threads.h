#pragma once

#include <functional>

namespace tidepool::codecs {

/// Calls `work` once for each index below `count`, and returns when all calls have. They run on the calling
/// thread and on a pool that all filters in the process share. The caller takes whatever the pool has not
/// begun, so it never waits behind another filter's slices. `work` must not throw. Thread-safe.
void run_slices(unsigned count, const std::function<void(unsigned)>& work);

}  // namespace tidepool::codecs
