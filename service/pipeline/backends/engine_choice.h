#pragma once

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
};

/// The best candidate honours the request, copies frames quickly, and needs the least memory, in that order
/// of importance. `spread` chooses among equal GPUs, so that different jobs go to different ones.
void move_best_to_front(std::span<EngineCandidate> candidates, std::size_t spread);

struct EngineChoice {
  /// Never `automatic`.
  Engine engine;
  std::string reason;
  VideoChain chain;
};

/// Of the engines and GPUs that are allowed and honour the request, chooses the one that needs the least
/// memory. With `automatic` and no `device`, the first GPU back end that takes the job gets it, and software
/// is the fallback, and the choice for a job with only pictures. `automatic` skips engines that are not
/// built; asking for one by name fails with `engine_unavailable`.
[[nodiscard]] Result<EngineChoice> choose_engine(Engine wanted, const std::string& device,
                                                 const VideoRequest& request);

}  // namespace tidepool::pipeline
