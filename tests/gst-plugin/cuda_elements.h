#pragma once

namespace tidepool::test {

/// Registers fake CUDA elements, which touch no pixels. Each answers a context query with the context of that
/// type that was set on its pipeline.
///
/// `cudatestsrc` outputs system or CUDA memory from the pool that it is offered. `nvtestenc` is a sink with
/// an encoder's properties: `rc-lookahead` is 8 and `bframes` is 2.
void register_cuda_elements();

}  // namespace tidepool::test
