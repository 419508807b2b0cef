#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "service/pipeline/backends/video_chain.h"

namespace tidepool::pipeline {

/// How one engine would serve a request, on one GPU or on none, or why it cannot.
struct EngineCandidate {
  Engine engine;
  /// The name to use in messages.
  std::string name;
  Result<VideoChain> chain;
  /// Why `automatic` would choose it. Empty means because it needs the least memory.
  std::string merit;

  /// The memory that it needs on the host and the GPU together.
  [[nodiscard]] Bytes bytes() const;
  /// Tells the user about a candidate that was not chosen.
  [[nodiscard]] std::string summary() const;
};

/// The best candidate honours the request, copies frames quickly, and needs the least memory, in that order
/// of importance. `spread` chooses among equal GPUs, so that different jobs go to different ones.
void move_best_to_front(std::span<EngineCandidate> candidates, std::size_t spread);

}  // namespace tidepool::pipeline
