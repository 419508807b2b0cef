#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "service/pipeline/backends/chain_builder.h"

namespace tidepool::pipeline {

/// A decoder, and where the filters of each branch run.
struct ChosenDecoder {
  const DecoderProvider& decoder;
  /// The filters for the decoder's memory type.
  const FilterProvider& filters;
  /// One for each branch. It is empty if the branch's frames stay in the decoder's memory type.
  std::vector<std::optional<FrameDownload>> downloads;
  /// Says which work is left to the CPU, and why. It is empty if the preferred decoder's GPU filters every
  /// video.
  std::string remark;
};

/// Whether the branch tone-maps, and its settings leave that to the GPU's driver.
[[nodiscard]] bool tone_maps_by_driver(const BranchRequest& branch);

/// Takes the first decoder that can decode the source, and whose GPU can bring each video to its output's
/// size and orientation. The GPU applies the later filters too, up to the first that it declines.
///
/// Without such a decoder it fails with `input_unsupported`, or refuses `driver_tone_mapping` if a branch
/// needs that.
[[nodiscard]] Result<ChosenDecoder> choose_decoder(const VideoTrack& source,
                                                   std::span<const BranchRequest> branches,
                                                   const EngineProviders& providers);

}  // namespace tidepool::pipeline
