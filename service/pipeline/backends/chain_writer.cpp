#include "service/pipeline/backends/chain_writer.h"

#include <algorithm>

#include "gst-plugin/support/decoder_needs.h"

namespace tidepool::pipeline {
namespace {

/// The codecs' own threads keep this many CPUs busy, so more threads would only hold more frames.
constexpr std::uint32_t cpus_that_codecs_fill = 4;

}  // namespace

ChainWriter::ChainWriter(VideoChain& chain, DecoderStage decoder, std::uint32_t cpus)
    : chain_(chain), elements_(&chain.decode_chain), cpus_(cpus) {
  decoder.element.role = ElementRole::decoder;
  decoder.element.prepare = [own = decoder.element.prepare,
                             frames = total_frames(decoder.holds)](GstElement* element) {
    gst::declare_kept_frames(element, static_cast<std::uint32_t>(frames));
    if (own) {
      own(element);
    }
  };
  add_filter({{decoder.element}, decoder.output, {}, decoder.overheads});
  add_holds(decoder.holds, decoder.element);
  chain_.decoder_may_scale = decoder.may_scale;
}

ChainWriter ChainWriter::fork(Branch& branch, std::string label) const {
  ChainWriter forked = *this;
  forked.elements_ = &branch.chain;
  forked.label_ = std::move(label);
  return forked;
}

void ChainWriter::add_filters(const FilterProvider& provider, std::span<const VideoFilter> filters,
                              const std::optional<PooledFrames>& encoder_input) {
  for (const FilterStage& stage : provider.plan(filters, frames_, encoder_input)) {
    add_filter(stage);
  }
}

void ChainWriter::add_threaded_filters(const FilterProvider& provider, std::span<const VideoFilter> filters,
                                       const std::optional<PooledFrames>& encoder_input) {
  const bool overlaps = may_queue_ && provider.memory() == FrameMemory::host && cpus_ > cpus_that_codecs_fill;
  for (const FilterStage& stage : provider.plan(filters, frames_, encoder_input)) {
    if (overlaps && stage.output) {
      add_queue(1);
    }
    add_filter(stage);
  }
}

void ChainWriter::add_picker(const Rendition& rendition) {
  ElementSpec& picker = elements_->emplace_back(ElementSpec{"identity"});
  // A frame is known to be the one that is shown at some time only when the next one arrives. All pickers
  // keep the same frame.
  if (rendition.settings.max_frame_rate || rendition.images->first) {
    constexpr const char* stage = "picker";
    picker.prepare = [](GstElement* element) { gst::declare_kept_frames(element, 1); };
    if (std::ranges::count(chain_.pools[pool_].floor, stage, &Need::stage) == 0) {
      add_holds({{stage, reason::in_flight, 1}}, picker);
    }
  }
}

void ChainWriter::add_download(const FilterProvider& provider, const FrameDownload& download) {
  for (const FilterStage& stage : provider.plan_download(download)) {
    add_filter(stage);
  }
  // Reading a frame waits for the GPU, which can meanwhile be given the next.
  if (may_queue_ && download.queued > 0) {
    add_queue(download.queued);
  }
}

void ChainWriter::add_tee() {
  elements_->push_back({"tee"});
  // A tee asks for one frame more than its branches do.
  add_holds({{"tee", reason::declared, 1}}, elements_->back());
}

void ChainWriter::add_encoder_queue() { add_queue(cpus_ > cpus_that_codecs_fill ? 2 : 1); }

void ChainWriter::add_encoder(const EncoderStage& encoder) {
  elements_->emplace_back(encoder.element).role = ElementRole::encoder;
  add_holds(encoder.holds, encoder.element);
  add_overheads(encoder.overheads, encoder.element);
  chain_.warm_up_frames = std::max(chain_.warm_up_frames, encoder.warm_up_frames);
  chain_.copies_slowly = chain_.copies_slowly || encoder.copies_slowly;
  chain_.host_margins.measured = std::max(chain_.host_margins.measured, encoder.measured_host_margin);
  if (!encoder.runtime.empty()) {
    chain_.driver += ' ' + library_fingerprint(encoder.runtime);
  }
}

void ChainWriter::add_overheads(const std::vector<StageOverhead>& overheads, const ElementSpec& owner) {
  for (StageOverhead overhead : overheads) {
    // A process loads a library once, however many stages use it.
    if (overhead.reason != reason::process ||
        std::ranges::count(chain_.overheads, overhead.stage, &StageOverhead::stage) == 0) {
      overhead.stage = labelled(overhead.stage, owner);
      chain_.overheads.push_back(std::move(overhead));
    }
  }
}

void ChainWriter::add_filter(const FilterStage& stage) {
  const ElementSpec& first = stage.elements.front();
  add_holds(stage.holds, first);
  add_overheads(stage.overheads, first);
  if (stage.output) {
    frames_ = *stage.output;
    pool_ = chain_.pools.size();
    chain_.pools.push_back({frames_.domain, frames_.bytes, {{first.factory + label_, reason::in_flight, 1}}});
  }
  // The job detects stalls itself, and can tell a slow encoder from a stuck one. So the pool waits long.
  constexpr std::uint64_t wait_seconds = 600;
  elements_->insert(elements_->end(), stage.elements.begin(), stage.elements.end());
  elements_->push_back(ElementSpec{"adaptivepool"}.set("wait-timeout", wait_seconds));
}

void ChainWriter::add_queue(std::uint32_t frames) {
  // A download's queue has given the next stage its thread already.
  if (!elements_->empty() && elements_->back().factory == "queue") {
    return;
  }
  elements_->push_back(
      ElementSpec{"queue"}.set("max-size-buffers", frames).set("max-size-bytes", 0).set("max-size-time", 0));
  // Branches that share a pool queue the same frames, so their headroom does not add up.
  std::vector<Need>& headroom = chain_.pools[pool_].headroom;
  if (total_frames(headroom) <= frames) {
    headroom = {{"queue", reason::queue, frames + 1}};
  }
}

void ChainWriter::add_holds(std::vector<Need> holds, const ElementSpec& owner) {
  // The decoder's stage holds nothing, and comes before the first pool.
  if (holds.empty()) {
    return;
  }
  for (Need& need : holds) {
    need.stage = labelled(need.stage, owner);
  }
  std::vector<Need>& floor = chain_.pools[pool_].floor;
  floor.insert(floor.begin(), holds.begin(), holds.end());
}

std::string ChainWriter::labelled(const std::string& stage, const ElementSpec& owner) const {
  return stage == owner.factory ? stage + label_ : stage;
}

}  // namespace tidepool::pipeline
