#include "service/pipeline/backends/chain_builder.h"

#include <algorithm>

#include <fmt/format.h>

#include "gst-plugin/support/decoder_needs.h"
#include "service/pipeline/backends/filters/cpu_filters.h"
#include "service/pipeline/backends/image_branch.h"

namespace tidepool::pipeline {
namespace {

struct ChosenDecoder {
  const DecoderProvider& decoder;
  const FilterProvider& filters;
  /// Why the preferred decoder was not chosen; empty if it was.
  std::string fallback_reason;
};

std::string filter_obstacle(const FilterProvider& provider, std::span<const BranchRequest> branches) {
  for (const BranchRequest& branch : branches) {
    // Pictures are downloaded after the shared filters, and the CPU applies the rest.
    const std::size_t own =
        branch.rendition.images ? shared_filter_count(branch.filters) : branch.filters.size();
    for (const VideoFilter& filter : std::span{branch.filters}.first(own)) {
      if (std::string obstacle = provider.obstacle(filter); !obstacle.empty()) {
        return obstacle;
      }
    }
  }
  return {};
}

Result<ChosenDecoder> choose_decoder(const VideoTrack& source, std::span<const BranchRequest> branches,
                                     const EngineProviders& providers) {
  std::string first_obstacle;
  for (const DecoderProvider* decoder : providers.decoders) {
    const auto filters = std::ranges::find(providers.filters, decoder->memory(), &FilterProvider::memory);
    if (filters == providers.filters.end() || !providers.encoder.takes(decoder->memory())) {
      return fail(errc::internal, "the engine cannot pass its decoder's frames to its encoder");
    }
    std::string obstacle = decoder->obstacle(source);
    if (obstacle.empty()) {
      obstacle = filter_obstacle(**filters, branches);
    }
    if (obstacle.empty()) {
      return ChosenDecoder{*decoder, **filters, first_obstacle};
    }
    if (first_obstacle.empty()) {
      first_obstacle = obstacle;
    }
  }
  return fail(errc::input_unsupported, first_obstacle, "/input");
}

Result<std::vector<EncoderStage>> plan_encoders(const EncoderProvider& provider,
                                                std::span<const BranchRequest> branches,
                                                const ChosenDecoder& chosen) {
  std::vector<EncoderStage> encoders;
  for (const BranchRequest& branch : branches) {
    auto encoder = branch.rendition.images
                       ? plan_image_encoder(branch.rendition)
                       : provider.plan(branch, EncoderConfig::of(branch.rendition), chosen.filters.memory());
    if (!encoder) {
      Error& error = encoder.error();
      // The encoder refuses the fallback's frames, so the user needs to know why there was a fallback.
      if (error.is(errc::input_unsupported) && !chosen.fallback_reason.empty()) {
        error.message = chosen.fallback_reason + ", and " + error.message;
      }
      return fail(branch.rendition.place.locate(std::move(error)));
    }
    encoders.push_back(std::move(*encoder));
  }
  return encoders;
}

/// Appends stages to the decode chain or to one branch, and records their pools and overheads.
class ChainWriter {
 public:
  /// Starts the decode chain.
  ChainWriter(VideoChain& chain, DecoderStage decoder) : chain_(chain), elements_(&chain.decode_chain) {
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

  /// A writer that continues from this point into `branch`. `label` is appended to its elements' names in
  /// the plan.
  [[nodiscard]] ChainWriter fork(Branch& branch, std::string label) const {
    ChainWriter forked = *this;
    forked.elements_ = &branch.chain;
    forked.label_ = std::move(label);
    return forked;
  }

  void add_filters(const FilterProvider& provider, std::span<const VideoFilter> filters,
                   const std::optional<PooledFrames>& encoder_input) {
    for (const FilterStage& stage : provider.plan(filters, frames_, encoder_input)) {
      add_filter(stage);
    }
  }

  /// Starts a branch that takes only some of the frames, with the element at which they are chosen.
  void add_picker(const Rendition& rendition) {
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

  /// Makes the frames readable by the CPU, and returns the index of the element that will follow.
  std::size_t add_download(const FilterProvider& provider, const BranchRequest& branch) {
    for (const FilterStage& stage : provider.download(downloaded_format(branch, frames_.format))) {
      add_filter(stage);
    }
    return elements_->size();
  }

  void add_tee() {
    elements_->push_back({"tee"});
    // A tee asks for one frame more than its branches do.
    add_holds({{"tee", reason::declared, 1}}, elements_->back());
  }

  /// Gives the encoder a thread of its own, so that it overlaps with the work that the CPU does before it.
  void add_queue() {
    constexpr std::uint32_t queue_frames = 2;
    elements_->push_back(ElementSpec{"queue"}
                             .set("max-size-buffers", queue_frames)
                             .set("max-size-bytes", 0)
                             .set("max-size-time", 0));
    // Branches that share a pool queue the same frames, so their headroom does not add up.
    chain_.pools[pool_].headroom = {{"queue", reason::queue, queue_frames + 1}};
  }

  void add_encoder(const EncoderStage& encoder) {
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

  void add_overheads(const std::vector<StageOverhead>& overheads, const ElementSpec& owner) {
    for (StageOverhead overhead : overheads) {
      // A process loads a library once, however many stages use it.
      if (overhead.reason != reason::process ||
          std::ranges::count(chain_.overheads, overhead.stage, &StageOverhead::stage) == 0) {
        overhead.stage = labelled(overhead.stage, owner);
        chain_.overheads.push_back(std::move(overhead));
      }
    }
  }

 private:
  void add_filter(const FilterStage& stage) {
    const ElementSpec& first = stage.elements.front();
    add_holds(stage.holds, first);
    add_overheads(stage.overheads, first);
    if (stage.output) {
      frames_ = *stage.output;
      pool_ = chain_.pools.size();
      chain_.pools.push_back(
          {frames_.domain, frames_.bytes, {{first.factory + label_, reason::in_flight, 1}}});
    }
    // The job detects stalls itself, and can tell a slow encoder from a stuck one. So the pool waits long.
    constexpr std::uint64_t wait_seconds = 600;
    elements_->insert(elements_->end(), stage.elements.begin(), stage.elements.end());
    elements_->push_back(ElementSpec{"adaptivepool"}.set("wait-timeout", wait_seconds));
  }

  /// Adds to the floor of the pool whose frames arrive at this point.
  void add_holds(std::vector<Need> holds, const ElementSpec& owner) {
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

  [[nodiscard]] std::string labelled(const std::string& stage, const ElementSpec& owner) const {
    return stage == owner.factory ? stage + label_ : stage;
  }

  VideoChain& chain_;
  std::vector<ElementSpec>* elements_;
  std::string label_;
  /// The frames that arrive at this point, and the index of their pool.
  PooledFrames frames_;
  std::size_t pool_ = 0;
};

void join_stages(const DecoderStage& decoder, const FilterProvider& filters,
                 std::span<const BranchRequest> branches, std::span<const EncoderStage> encoders,
                 VideoChain& chain) {
  const std::size_t shared = shared_filter_count(branches.front().filters);
  const bool several = branches.size() > 1;
  ChainWriter decode_chain{chain, decoder};
  decode_chain.add_filters(filters, std::span{branches.front().filters}.first(shared), {});
  if (several) {
    decode_chain.add_tee();
  }

  chain.branches.resize(branches.size());
  std::vector<ChainWriter> writers;
  for (std::size_t index = 0; index < branches.size(); ++index) {
    const EncoderStage& encoder = encoders[index];
    const Picture& picture = encoder.config.picture;
    chain.branches[index].effective = static_cast<const VideoSettings&>(encoder.config);
    ChainWriter& writer = writers.emplace_back(decode_chain.fork(
        chain.branches[index], several ? fmt::format(" {}x{}", picture.width, picture.height) : ""));
    const auto own_filters = std::span{branches[index].filters}.subspan(shared);
    const Rendition& rendition = branches[index].rendition;
    if (rendition.images || rendition.settings.max_frame_rate) {
      writer.add_picker(rendition);
    }
    if (rendition.images) {
      chain.branches[index].first_readable = writer.add_download(filters, branches[index]);
      writer.add_filters(CpuFilters{}, own_filters, encoder.input);
    } else {
      writer.add_filters(filters, own_filters, encoder.input);
      if (filters.memory() == FrameMemory::host) {
        writer.add_queue();
      }
    }
    writer.add_encoder(encoder);
  }

  decode_chain.add_overheads(decoder.trailing_overheads, decoder.element);
  for (std::size_t index = 0; index < branches.size(); ++index) {
    writers[index].add_overheads(encoders[index].trailing_overheads, encoders[index].element);
  }
}

}  // namespace

Result<VideoChain> build_chain(const VideoRequest& request, const EngineProviders& providers,
                               VideoChain chain) {
  std::vector<BranchRequest> branches;
  branches.reserve(request.renditions.size());
  for (const Rendition& rendition : request.renditions) {
    branches.push_back(
        {request, rendition,
         filters_for(rendition.images ? as_source_of_pictures(request.source) : request.source, rendition)});
  }
  const auto chosen = choose_decoder(request.source, branches, providers);
  if (!chosen) {
    return fail(chosen.error());
  }
  const auto encoders = plan_encoders(providers.encoder, branches, *chosen);
  if (!encoders) {
    return fail(encoders.error());
  }
  std::vector<EncoderStage> video_encoders;
  for (std::size_t index = 0; index < branches.size(); ++index) {
    if (!branches[index].rendition.images) {
      video_encoders.push_back((*encoders)[index]);
    }
  }
  const auto decoder = chosen->decoder.plan(request, video_encoders);
  if (!decoder) {
    return fail(decoder.error());
  }
  join_stages(*decoder, chosen->filters, branches, *encoders, chain);
  if (!chosen->fallback_reason.empty()) {
    chain.remark = "the CPU decodes, since " + chosen->fallback_reason;
  }
  return chain;
}

}  // namespace tidepool::pipeline
