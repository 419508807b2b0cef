#include "service/pipeline/backends/common/pool_chain.h"

#include "gst-plugin/pool/needs/producer.h"

namespace tidepool::pipeline {

PoolChain::PoolChain(VideoDesign& design, Domain domain, Bytes frame_bytes, std::vector<Need> kept)
    : design_(&design), chain_(&design.decode_chain), pool_(design.pools.size()) {
  ElementSpec& decoder = design.decode_chain.back();
  decoder.prepare = [earlier = decoder.prepare, frames = total_frames(kept)](GstElement* element) {
    gst::declare_kept_frames(element, static_cast<std::uint32_t>(frames));
    if (earlier) {
      earlier(element);
    }
  };
  kept.push_back({decoder.factory, reason::in_flight, 1});
  design.pools.push_back({std::move(domain), frame_bytes, std::move(kept)});
  add_pooled({});
}

void PoolChain::fork(std::size_t branches) {
  if (branches > 1) {
    chain_->push_back({"tee"});
    // It asks for one more than its branches do.
    add_holders({{"tee", reason::declared, 1}});
  }
}

PoolChain PoolChain::branch(const VideoRequest& request, const Rendition& rendition, Branch& branch) const {
  PoolChain branched = *this;
  branched.chain_ = &branch.chain;
  branched.label_ = request.stage_of("", rendition);
  return branched;
}

void PoolChain::add_stage(const std::vector<ElementSpec>& elements, Bytes frame_bytes,
                          const std::vector<Need>& holds, const std::optional<Domain>& domain) {
  add_holders(holds);
  PoolNeeds pool{domain.value_or(design_->pools[pool_].domain),
                 frame_bytes,
                 {{elements.front().factory + label_, reason::in_flight, 1}}};
  pool_ = design_->pools.size();
  design_->pools.push_back(std::move(pool));
  add_pooled(elements);
}

void PoolChain::add_passthrough(const std::vector<ElementSpec>& elements) { add_pooled(elements); }

void PoolChain::add_holders(const std::vector<Need>& holds, const std::vector<Need>& headroom) {
  PoolNeeds& pool = design_->pools[pool_];
  pool.floor.insert(pool.floor.begin(), holds.begin(), holds.end());
  // Branchs see the same frames, so one queue's worth serves them all.
  if (total_frames(headroom) > total_frames(pool.headroom)) {
    pool.headroom = headroom;
  }
}

void PoolChain::add_pooled(const std::vector<ElementSpec>& elements) {
  // The job has its own watch for stalls, which knows a slow encoder from a stuck one, and its own timeout.
  constexpr std::uint64_t patient_seconds = 600;
  chain_->insert(chain_->end(), elements.begin(), elements.end());
  chain_->push_back(ElementSpec{"adaptivepool"}.set("wait-timeout", patient_seconds));
}

}  // namespace tidepool::pipeline
