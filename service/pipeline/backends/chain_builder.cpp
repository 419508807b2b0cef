#include "service/pipeline/backends/chain_builder.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/backends/chain_writer.h"
#include "service/pipeline/backends/decoder_choice.h"
#include "service/pipeline/backends/filters/branch_routes.h"
#include "service/pipeline/backends/filters/cpu_filters.h"
#include "service/pipeline/backends/image_branch.h"

namespace tidepool::pipeline {
namespace {

Result<std::vector<EncoderStage>> plan_encoders(const EncoderProvider& provider,
                                                std::span<const BranchRequest> branches,
                                                const ChosenDecoder& chosen) {
  std::vector<EncoderStage> encoders;
  for (std::size_t index = 0; index < branches.size(); ++index) {
    const BranchRequest& branch = branches[index];
    const FrameMemory input = chosen.downloads[index] ? FrameMemory::host : chosen.filters.memory();
    auto encoder = branch.rendition.images
                       ? plan_image_encoder(branch.rendition)
                       : provider.plan(branch, EncoderConfig::of(branch.rendition), input);
    if (!encoder) {
      Error& error = encoder.error();
      // The encoder refuses the CPU's frames, so the user needs to know why the CPU has them.
      if (error.is(errc::input_unsupported) && !chosen.remark.empty()) {
        error.message = chosen.remark + ", but " + error.message;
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
  BranchJoiner(const EngineProviders& providers, const ChosenDecoder& chosen,
               std::span<const BranchRequest> requests, std::span<const EncoderStage> encoders,
               const ChainWriter& decode_chain, VideoChain& chain)
      : providers_(providers),
        chosen_(chosen),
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
    if (branch.effective.driver_tone_mapping) {
      branch.effective.driver_tone_mapping = tone_maps_by_driver(requests_[index]);
    }
    ChainWriter& writer = writers_[index].emplace(source.fork(
        branch, requests_.size() > 1 ? fmt::format(" {}x{}", picture.width, picture.height) : ""));
    if (!routes_[index].tap && (rendition.images || rendition.settings.max_frame_rate)) {
      writer.add_picker(rendition);
    }
    const std::optional<FrameDownload>& download = chosen_.downloads[index];
    std::size_t applied = 0;
    // A branch that taps another takes frames which that one has downloaded.
    if (download && !routes_[index].tap) {
      writer.add_download(chosen_.filters, *download);
      applied = download->filters.size();
    }
    if (rendition.images) {
      branch.first_readable = branch.chain.size();
      writer.add_filters(CpuFilters{}, std::span{routes_[index].filters}.subspan(applied), encoder.input);
      writer.add_encoder(encoder);
      return;
    }
    const FilterProvider& provider = download ? *providers_.filters_for(FrameMemory::host) : chosen_.filters;
    const std::vector<std::pair<std::size_t, ChainWriter>> taps =
        add_filters(index, provider, applied, writer);
    if (provider.memory() == FrameMemory::host) {
      writer.add_encoder_queue();
    }
    writer.add_encoder(encoder);
    for (const auto& [other, tee] : taps) {
      write(other, tee);
    }
  }

  /// Adds a branch's filters after the first `added`, with a tee wherever others take its frames. Returns
  /// those branches, each with a writer that stands at its tee.
  std::vector<std::pair<std::size_t, ChainWriter>> add_filters(std::size_t index,
                                                               const FilterProvider& provider,
                                                               std::size_t added, ChainWriter& writer) {
    const std::span<const VideoFilter> filters = routes_[index].filters;
    const PooledFrames& encoder_input = encoders_[index].input;
    std::vector<std::pair<std::size_t, ChainWriter>> taps;
    bool complete = false;
    for (std::size_t count = added + 1; count <= filters.size(); ++count) {
      for (std::size_t other = 0; other < routes_.size(); ++other) {
        if (routes_[other].tap != FilterTap{index, count}) {
          continue;
        }
        if (added < count) {
          // The CPU reads a GPU's surfaces slowly, so other branches are never given those.
          complete = count == filters.size() && encoder_input.domain.is_host();
          writer.add_threaded_filters(provider, filters.subspan(added, count - added),
                                      complete ? std::optional{encoder_input} : std::nullopt);
          writer.add_tee();
          added = count;
        }
        chain_.branches[other].source = {index, chain_.branches[index].chain.size() - 1};
        taps.emplace_back(other, writer);
      }
    }
    if (!complete) {
      writer.add_threaded_filters(provider, filters.subspan(added), encoder_input);
    }
    return taps;
  }

  const EngineProviders& providers_;
  const ChosenDecoder& chosen_;
  std::span<const BranchRequest> requests_;
  std::span<const EncoderStage> encoders_;
  const ChainWriter& decode_chain_;
  VideoChain& chain_;
  std::vector<BranchRoute> routes_;
  std::vector<std::optional<ChainWriter>> writers_;
};

void join_stages(const EngineProviders& providers, const ChosenDecoder& chosen, const DecoderStage& decoder,
                 std::span<const BranchRequest> branches, std::span<const EncoderStage> encoders,
                 VideoChain& chain) {
  const std::span<const VideoFilter> first = branches.front().filters;
  ChainWriter decode_chain{chain, decoder, branches.front().video.cpus};
  decode_chain.add_threaded_filters(chosen.filters, first.first(shared_filter_count(first)), {});
  if (branches.size() > 1) {
    decode_chain.add_tee();
  }
  // Subtitles are read once for all branches, and kept only around the current frame. So the branches must
  // draw them in step. Their filters still work in slices.
  const auto burns = [](const BranchRequest& one) {
    return one.rendition.settings.burn_subtitles.has_value();
  };
  if (std::ranges::count_if(branches, burns) > 1) {
    decode_chain.keep_to_one_thread();
  }
  BranchJoiner joiner{providers, chosen, branches, encoders, decode_chain, chain};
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
  join_stages(providers, *chosen, *decoder, branches, *encoders, chain);
  chain.remark = chosen->remark;
  return chain;
}

}  // namespace tidepool::pipeline
