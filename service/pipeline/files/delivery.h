#pragma once

#include <span>

#include "service/pipeline/files/destination.h"
#include "service/pipeline/files/receipt.h"

// Publication of all of a job's outputs: first those in buckets, and then the files.
namespace tidepool::pipeline {

/// As `publish`. What a server's failure keeps it from undoing is left for `settle`.
[[nodiscard]] Result<> deliver(std::span<const Destination> destinations, const Receipt& receipt);

/// As `clear_up`, from any machine that reaches the buckets. It fails when it cannot tell what was published.
/// Once it has answered, the run can publish nothing more.
[[nodiscard]] Result<bool> settle(std::span<const Destination> destinations, const Receipt& receipt);

/// Removes what a run has staged that had no leave to publish, as far as that can be done.
void discard(std::span<const Destination> destinations);

}  // namespace tidepool::pipeline
