#include "service/pipeline/backends/chain_builder.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/backends/chain_writer.h"
#include "service/pipeline/backends/filters/branch_routes.h"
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

/// Writes the branches, each from the frames of the decode chain or of another branch.
class BranchJoiner {
 public:
  BranchJoiner(const FilterProvider& filters, std::span<const BranchRequest> requests,
               std::span<const EncoderStage> encoders, const ChainWriter& decode_chain, VideoChain& chain)
      : filters_(filters),
        requests_(requests),
        encoders_(encoders),
        decode_chain_(decode_chain),
        chain_(chain),
        routes_(route_branches(requests, decode_chain.frames())),
        writers_(requests.size()) {
    chain_.branches.resize(requests.size());
  }

  void write_all() {
    for (std::size_t index = 0; index < requests_.size(); ++index) {
      if (!routes_[index].tap) {
        write(index, decode_chain_);
      }
    }
  }

  void add_trailing_overheads() {
    for (std::size_t index = 0; index < requests_.size(); ++index) {
      writers_[index]->add_overheads(encoders_[index].trailing_overheads, encoders_[index].element);
    }
  }

 private:
  void write(std::size_t index, const ChainWriter& source) {
    const EncoderStage& encoder = encoders_[index];
    const Picture& picture = encoder.config.picture;
    const Rendition& rendition = requests_[index].rendition;
    Branch& branch = chain_.branches[index];
    branch.effective = static_cast<const VideoSettings&>(encoder.config);
    ChainWriter& writer = writers_[index].emplace(source.fork(
        branch, requests_.size() > 1 ? fmt::format(" {}x{}", picture.width, picture.height) : ""));
    if (!routes_[index].tap && (rendition.images || rendition.settings.max_frame_rate)) {
      writer.add_picker(rendition);
    }
    if (rendition.images) {
      branch.first_readable = writer.add_download(filters_, requests_[index]);
      writer.add_filters(CpuFilters{}, routes_[index].filters, encoder.input);
      writer.add_encoder(encoder);
      return;
    }
    const std::vector<std::pair<std::size_t, ChainWriter>> taps = add_filters(index, writer);
    if (filters_.memory() == FrameMemory::host) {
      writer.add_encoder_queue();
    }
    writer.add_encoder(encoder);
    for (const auto& [other, tee] : taps) {
      write(other, tee);
    }
  }

  /// Adds a branch's filters, with a tee wherever others take its frames. Returns those branches, each with
  /// a writer that stands at its tee.
  std::vector<std::pair<std::size_t, ChainWriter>> add_filters(std::size_t index, ChainWriter& writer) {
    const std::span<const VideoFilter> filters = routes_[index].filters;
    const PooledFrames& encoder_input = encoders_[index].input;
    std::vector<std::pair<std::size_t, ChainWriter>> taps;
    std::size_t added = 0;
    bool complete = false;
    for (std::size_t count = 1; count <= filters.size(); ++count) {
      for (std::size_t other = 0; other < routes_.size(); ++other) {
        if (routes_[other].tap != FilterTap{index, count}) {
          continue;
        }
        if (added < count) {
          // The CPU reads a GPU's surfaces slowly, so other branches are never given those.
          complete = count == filters.size() && encoder_input.domain.is_host();
          writer.add_threaded_filters(filters_, filters.subspan(added, count - added),
                                      complete ? std::optional{encoder_input} : std::nullopt);
          writer.add_tee();
          added = count;
        }
        chain_.branches[other].source = {index, chain_.branches[index].chain.size() - 1};
        taps.emplace_back(other, writer);
      }
    }
    if (!complete) {
      writer.add_threaded_filters(filters_, filters.subspan(added), encoder_input);
    }
    return taps;
  }

  const FilterProvider& filters_;
  std::span<const BranchRequest> requests_;
  std::span<const EncoderStage> encoders_;
  const ChainWriter& decode_chain_;
  VideoChain& chain_;
  std::vector<BranchRoute> routes_;
  std::vector<std::optional<ChainWriter>> writers_;
};

void join_stages(const DecoderStage& decoder, const FilterProvider& filters,
                 std::span<const BranchRequest> branches, std::span<const EncoderStage> encoders,
                 VideoChain& chain) {
  const std::span<const VideoFilter> first = branches.front().filters;
  ChainWriter decode_chain{chain, decoder, branches.front().video.cpus};
  decode_chain.add_threaded_filters(filters, first.first(shared_filter_count(first)), {});
  if (branches.size() > 1) {
    decode_chain.add_tee();
  }
  BranchJoiner joiner{filters, branches, encoders, decode_chain, chain};
  joiner.write_all();
  decode_chain.add_overheads(decoder.trailing_overheads, decoder.element);
  joiner.add_trailing_overheads();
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
