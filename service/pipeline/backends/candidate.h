#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "service/pipeline/backends/engine.h"

namespace tidepool::pipeline {

/// One engine's answer to a request, on one GPU or on none.
struct Candidate {
  Engine engine;
  /// For messages.
  std::string name;
  Result<VideoDesign> design;
  /// Why `automatic` would take it, if that is not for being the leanest.
  std::string merit;

  /// On the host and the GPU together.
  [[nodiscard]] Bytes bytes() const;
  /// For messages, about one that was not chosen.
  [[nodiscard]] std::string verdict() const;
};

/// Moves the best to the front: the leanest that honours the request, of those that copy frames quickly.
/// Among equal GPUs `spread` chooses, so that jobs which differ in it are shared out among them.
void lead_with_best(std::span<Candidate> candidates, std::size_t spread);

}  // namespace tidepool::pipeline
