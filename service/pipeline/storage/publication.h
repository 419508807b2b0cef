#pragma once

#include <span>

#include "service/pipeline/storage/destination.h"
#include "service/pipeline/storage/receipt.h"

// The outputs that are files. These functions pass over those that go to buckets.
namespace tidepool::pipeline {

/// Renames staged outputs to their final paths, and creates missing folders. It is all or none, except that
/// an output which has replaced a file stays; so those go last. Either way no hidden part is left.
[[nodiscard]] Result<> publish(std::span<const Destination> destinations, const Receipt& receipt);

/// Fails when the filesystem cannot say what is at a final path, which `clear_up` would take for nothing.
[[nodiscard]] Result<> check_visible(std::span<const Destination> destinations);

/// For after a run that may have been killed at any instant, also in this function. A publication that has
/// begun is finished if it can be, and taken back otherwise. True when every output is at its final path. The
/// receipt is empty when the run came to none. `has_begun` is for a publication that began with other
/// outputs. One that was finished is never taken back, even if an output has been moved or changed since.
[[nodiscard]] bool clear_up(std::span<const Destination> destinations, const Receipt& receipt,
                            bool has_begun = false);

}  // namespace tidepool::pipeline
