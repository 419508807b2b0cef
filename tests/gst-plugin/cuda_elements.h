#pragma once

namespace tidepool::test {

/// Elements that pass for CUDA ones, and touch no pixels. Each answers a context query with the context of
/// that type which its pipeline was given.
///
/// - `cudatestsrc` puts out system or CUDA memory from the pool that it is offered.
/// - `nvtestenc` is a sink with an encoder's `rc-lookahead` of 8 and `bframes` of 2.
void register_cuda_elements();

}  // namespace tidepool::test
