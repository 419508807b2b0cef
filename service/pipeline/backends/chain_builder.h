#pragma once

#include <algorithm>
#include <vector>

#include "service/pipeline/backends/providers.h"

namespace tidepool::pipeline {

/// An engine is a choice of providers.
struct EngineProviders {
  /// In order of preference.
  std::vector<const DecoderProvider*> decoders;
  /// At most one for each memory type.
  std::vector<const FilterProvider*> filters;
  const EncoderProvider& encoder;

  /// Null if the engine has no filters for that memory type.
  [[nodiscard]] const FilterProvider* filters_for(FrameMemory memory) const {
    const auto found = std::ranges::find(filters, memory, &FilterProvider::memory);
    return found == filters.end() ? nullptr : *found;
  }
};

/// Joins providers into a chain, with a pool after every stage and a branch for each rendition. A GPU
/// applies the filters that it can. If any remain, the frames are downloaded and the CPU applies those.
/// decoder_choice.h says which decoder is taken.
///
/// The stages are added to `chain`, in which an engine may have described its GPU already.
[[nodiscard]] Result<VideoChain> build_chain(const VideoRequest& request, const EngineProviders& providers,
                                             VideoChain chain = {});

}  // namespace tidepool::pipeline
