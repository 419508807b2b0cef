#pragma once

#include <span>

#include <tidepool/pipeline/errors.h>

#include "service/pipeline/storage/storage.h"

// Commits a set of staged outputs as a whole, across stores: first those in buckets, and then local files.
// The set may be all of a job's outputs or a single file. A receipt has one entry for each destination.
//
// If a node that cleans up after a crash finds an object that it cannot delete safely, the job is not
// encoded again. It fails with `output_unwritable` at its third crash, and its .tidepool-*.part objects
// stay.
namespace tidepool::pipeline {

/// Publishes all of the outputs or none. The exceptions are an output that has replaced another, and an
/// object that its server cannot delete safely; the error names the objects that stay, or may. What cannot be
/// undone while a server is down is left for `recover`. The warnings name what could not be cleaned up after
/// a success.
[[nodiscard]] Result<std::vector<Warning>> publish(std::span<const Destination> destinations,
                                                   const Receipt& receipt);

/// Finishes or undoes the publication of a run that may have been killed or paused at any instant, and
/// returns whether every output is published. Any node may call it, repeatedly. Once it has answered, the run
/// can publish nothing more. The receipt is empty if the run never got that far.
///
/// A publication that was complete is never undone, even if an output has been moved or changed since. The
/// call fails if it cannot tell what was published, or if an object stays that would make the next run fail.
/// The error names those objects.
[[nodiscard]] Result<bool> recover(std::span<const Destination> destinations, const Receipt& receipt);

/// Removes what a run has staged that failed with `cause` before it was allowed to publish. It appends an
/// error to `cause` for each output whose store refused to delete something.
[[nodiscard]] Error discard_after(Error cause, std::span<const Destination> destinations);

}  // namespace tidepool::pipeline
