#pragma once

#include <string>
#include <vector>

#include "service/pipeline/backends/engine.h"

namespace tidepool::pipeline {

/// Extends a design stage by stage, with an `adaptivepool` after each, and plans those pools.
class PoolChain {
 public:
  /// Begins with the decoder that ends the design's decode chain. It writes frames of `frame_bytes`, and
  /// keeps `kept` of them.
  PoolChain(VideoDesign& design, Domain domain, Bytes frame_bytes, std::vector<Need> kept);

  /// Ends the decode chain, with a tee if it has several branches.
  void fork(std::size_t branches);
  /// A chain that goes on from the decode chain in `branch`, which must outlive it.
  [[nodiscard]] PoolChain branch(const VideoRequest& request, const Rendition& rendition,
                                 Branch& branch) const;

  /// Adds a stage that writes frames of its own, by default in the memory of its input, and that keeps
  /// `holds` of that.
  void add_stage(const std::vector<ElementSpec>& elements, Bytes frame_bytes,
                 const std::vector<Need>& holds = {}, const std::optional<Domain>& domain = {});
  /// Adds a converter that has nothing to do, unless the stream changes midway.
  void add_passthrough(const std::vector<ElementSpec>& elements);
  /// Plans for the encoder, and whatever else keeps the last frames.
  void add_holders(const std::vector<Need>& holds, const std::vector<Need>& headroom = {});

 private:
  void add_pooled(const std::vector<ElementSpec>& elements);

  VideoDesign* design_;
  std::vector<ElementSpec>* chain_;
  /// Its place among the design's pools.
  std::size_t pool_;
  /// What follows a factory's name in the name of a stage.
  std::string label_;
};

}  // namespace tidepool::pipeline
