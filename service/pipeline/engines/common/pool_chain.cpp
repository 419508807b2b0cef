#include "service/pipeline/engines/common/pool_chain.h"

namespace tidepool::pipeline {

PoolChain::PoolChain(VideoDesign& design, Domain domain, Bytes frame_bytes, std::vector<Need> kept)
    : design_(design),
      domain_(std::move(domain)),
      producer_(design.chain.back().factory),
      frame_bytes_(frame_bytes),
      kept_(std::move(kept)) {}

void PoolChain::add_stage(const std::vector<ElementSpec>& elements, Bytes frame_bytes,
                          std::vector<Need> holds) {
  finish(std::move(holds), {});
  producer_ = elements.front().factory;
  frame_bytes_ = frame_bytes;
  kept_.clear();
  design_.chain.insert(design_.chain.end(), elements.begin(), elements.end());
}

void PoolChain::add_passthrough(const std::vector<ElementSpec>& elements) {
  add_pool_element();
  design_.chain.insert(design_.chain.end(), elements.begin(), elements.end());
}

void PoolChain::finish(std::vector<Need> holds, std::vector<Need> headroom) {
  add_pool_element();
  holds.insert(holds.end(), kept_.begin(), kept_.end());
  holds.push_back({producer_, reason::in_flight, 1});
  design_.pools.push_back({domain_, frame_bytes_, std::move(holds), std::move(headroom)});
}

// The probe has read what the decoder keeps from the stream, where the element knows only the level's limit.
void PoolChain::add_pool_element() {
  // The job has its own watch for stalls, which knows a slow encoder from a stuck one.
  constexpr std::uint64_t patient_seconds = 600;
  design_.chain.push_back(ElementSpec{"adaptivepool"}
                              .set("upstream-frames", total_frames(kept_))
                              .set("wait-timeout", patient_seconds));
}

}  // namespace tidepool::pipeline
