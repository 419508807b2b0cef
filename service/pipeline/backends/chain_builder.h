#pragma once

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
};

/// Joins providers into a chain, with a pool after every stage and a branch for each rendition. It takes the
/// first decoder that can decode the source into a memory type in which every filter can be applied, and
/// fails with `input_unsupported` if there is none.
///
/// The stages are added to `chain`, in which an engine may have described its GPU already.
[[nodiscard]] Result<VideoChain> build_chain(const VideoRequest& request, const EngineProviders& providers,
                                             VideoChain chain = {});

}  // namespace tidepool::pipeline
