#include "service/pipeline/engines/common/pool_chain.h"

#include <algorithm>

#include "gst-plugin/lib/needs/producer.h"

namespace tidepool::pipeline {

PoolChain::PoolChain(VideoDesign& design, Domain domain, Bytes frame_bytes, std::vector<Need> kept)
    : design_(design),
      domain_(std::move(domain)),

      frame_bytes_(frame_bytes),
      kept_(std::move(kept)) {
  ElementSpec& decoder = *std::ranges::find(design.chain, ElementSpec::Role::decoder, &ElementSpec::role);
  producer_ = decoder.factory;
  decoder.prepare = [earlier = decoder.prepare, frames = total_frames(kept_)](GstElement* element) {
    gst::declare_kept_frames(element, static_cast<std::uint32_t>(frames));
    if (earlier) {
      earlier(element);
    }
  };
}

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

void PoolChain::add_pool_element() {
  // The job has its own watch for stalls, which knows a slow encoder from a stuck one, and its own timeout.
  constexpr std::uint64_t patient_seconds = 600;
  design_.chain.push_back(ElementSpec{"adaptivepool"}

                              .set("wait-timeout", patient_seconds));
}

}  // namespace tidepool::pipeline
