#pragma once

#include <span>

#include <tidepool/pipeline/errors.h>

#include "service/pipeline/storage/destination.h"
#include "service/pipeline/storage/receipt.h"

// Publication of all of a job's outputs: first those in buckets, and then the files.
namespace tidepool::pipeline {

/// As `publish`, except that an object stays where its server cannot delete it safely. The error names the
/// objects that stay, or may. What a server's failure keeps it from undoing is left for `settle`. The
/// warnings name what could not be removed after a success.
[[nodiscard]] Result<std::vector<Warning>> deliver(std::span<const Destination> destinations,
                                                   const Receipt& receipt);

/// As `clear_up`, from any machine that reaches the buckets. Once it has answered, the run can publish
/// nothing more. It fails when it cannot tell what was published, and when it can neither finish the
/// publication nor take back an object that is in the way of another run. The error names those objects.
[[nodiscard]] Result<bool> settle(std::span<const Destination> destinations, const Receipt& receipt);

/// Removes what a run has staged that had no leave to publish, as far as that can be done. It returns an
/// error for each thing that a bucket would not delete.
std::vector<Error> discard(std::span<const Destination> destinations);
/// The same for a run that has failed with `cause`, to which it adds those errors.
[[nodiscard]] Error discard_after(Error cause, std::span<const Destination> destinations);

}  // namespace tidepool::pipeline
