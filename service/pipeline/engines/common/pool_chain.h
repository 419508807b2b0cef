#pragma once

#include <string>
#include <vector>

#include "service/pipeline/engine.h"

namespace tidepool::pipeline {

/// Extends a design stage by stage, with an `adaptivepool` after each. A stage's pool is planned when the
/// next stage is known, since that holds its frames.
class PoolChain {
 public:
  /// The design's decoder is the first producer. It writes frames of `frame_bytes`, and keeps `kept` of
  /// them.
  PoolChain(VideoDesign& design, Domain domain, Bytes frame_bytes, std::vector<Need> kept);

  /// Adds a stage that writes frames of its own, and that keeps `holds` of its input.
  void add_stage(const std::vector<ElementSpec>& elements, Bytes frame_bytes, std::vector<Need> holds = {});
  /// Adds a converter that has nothing to do, unless the stream changes midway.
  void add_passthrough(const std::vector<ElementSpec>& elements);
  /// Plans the last pool, whose frames go to the encoder.
  void finish(std::vector<Need> holds, std::vector<Need> headroom);

 private:
  void add_pool_element();

  VideoDesign& design_;
  Domain domain_;
  std::string producer_;
  Bytes frame_bytes_;
  std::vector<Need> kept_;
};

}  // namespace tidepool::pipeline
