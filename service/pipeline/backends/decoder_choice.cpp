#include "service/pipeline/backends/decoder_choice.h"

#include <algorithm>

#include "service/pipeline/backends/hdr10.h"
#include "service/pipeline/backends/image_branch.h"

namespace tidepool::pipeline {
namespace {

/// A value, or the obstacle to it as a clause of a sentence.
template <class Value>
using OrObstacle = tl::expected<Value, std::string>;

bool is_tone_map(const VideoFilter& filter) { return std::holds_alternative<ToneMapFilter>(filter); }

/// Whether a filter works on upright frames of the output's size.
bool follows_geometry(const VideoFilter& filter) {
  return is_tone_map(filter) || std::holds_alternative<DrawFilter>(filter);
}

/// The first filter that a provider declines, and why. The index is past the end if it takes them all.
struct DeclinedFilter {
  std::size_t index = 0;
  std::string obstacle;
};

DeclinedFilter first_declined(const FilterProvider& provider, const BranchRequest& branch) {
  DeclinedFilter declined;
  for (const VideoFilter& filter : branch.filters) {
    declined.obstacle = is_tone_map(filter) && tone_maps_by_driver(branch)
                            ? provider.driver_tone_mapping_obstacle()
                            : provider.obstacle(filter);
    if (!declined.obstacle.empty()) {
      break;
    }
    ++declined.index;
  }
  return declined;
}

/// Few frames become pictures, so the GPU only reduces them, and the CPU applies all of their own filters.
OrObstacle<FrameDownload> download_for_pictures(const BranchRequest& branch, const DeclinedFilter& declined) {
  if (declined.index < shared_filter_count(branch.filters)) {
    return tl::unexpected{declined.obstacle};
  }
  const VideoTrack& source = branch.video.source;
  return FrameDownload{.format = downloaded_format(
                           branch, {semi_planar_format(source.bit_depth), source.width, source.height})};
}

/// A video is downloaded only at its output's size. Any earlier, the copy could cost more than the GPU saves.
OrObstacle<FrameDownload> download_for_video(const BranchRequest& branch, const DeclinedFilter& declined,
                                             const FilterProvider& provider) {
  const std::span<const VideoFilter> filters = branch.filters;
  const auto rest = filters.subspan(declined.index);
  const bool cpu_tone_maps = std::ranges::any_of(rest, is_tone_map);
  if (!std::ranges::all_of(rest, follows_geometry) || (cpu_tone_maps && tone_maps_by_driver(branch))) {
    return tl::unexpected{declined.obstacle};
  }
  const Picture& picture = branch.rendition.picture;
  const FrameFormat format{semi_planar_format(cpu_tone_maps ? 10 : picture.bit_depth), picture.width,
                           picture.height};
  if (const std::string obstacle = provider.download_obstacle(format); !obstacle.empty()) {
    return tl::unexpected{declined.obstacle + ", and " + obstacle};
  }
  const auto on_gpu = filters.first(declined.index).subspan(shared_filter_count(filters));
  return FrameDownload{.filters = {on_gpu.begin(), on_gpu.end()}, .format = format, .queued = 1};
}

/// `may_download` says that the engine can filter and encode frames in host memory too.
OrObstacle<ChosenDecoder> place_filters(ChosenDecoder chosen, std::span<const BranchRequest> branches,
                                        bool may_download) {
  const bool on_gpu = chosen.filters.memory() == FrameMemory::device;
  for (const BranchRequest& branch : branches) {
    std::optional<FrameDownload>& download = chosen.downloads.emplace_back();
    const DeclinedFilter declined = first_declined(chosen.filters, branch);
    const bool pictures = branch.rendition.images.has_value();
    if (declined.obstacle.empty() && !(pictures && on_gpu)) {
      continue;
    }
    if (!on_gpu || (!pictures && !may_download)) {
      return tl::unexpected{declined.obstacle};
    }
    auto placed = pictures ? download_for_pictures(branch, declined)
                           : download_for_video(branch, declined, chosen.filters);
    if (!placed) {
      return tl::unexpected{std::move(placed.error())};
    }
    download = std::move(*placed);
    if (!pictures && chosen.remark.empty()) {
      chosen.remark = "frames leave the GPU at the output's size, since " + declined.obstacle;
    }
  }
  return chosen;
}

tl::unexpected<Error> refuse_driver_tone_mapping(const BranchRequest& branch, const std::string& obstacle) {
  return fail(branch.rendition.place.locate(
      refuse("driver_tone_mapping", "the driver cannot tone-map this video: " + obstacle).value()));
}

}  // namespace

bool tone_maps_by_driver(const BranchRequest& branch) {
  return branch.rendition.settings.driver_tone_mapping.value_or(false) &&
         std::ranges::any_of(branch.filters, is_tone_map);
}

Result<ChosenDecoder> choose_decoder(const VideoTrack& source, std::span<const BranchRequest> branches,
                                     const EngineProviders& providers) {
  const auto by_driver = std::ranges::find_if(branches, tone_maps_by_driver);
  if (by_driver != branches.end()) {
    if (const auto metadata = hdr10_metadata_of(source); !metadata) {
      return refuse_driver_tone_mapping(*by_driver, metadata.error().message);
    }
  }
  const bool may_download =
      providers.filters_for(FrameMemory::host) != nullptr && providers.encoder.takes(FrameMemory::host);
  std::string first_obstacle;
  for (const DecoderProvider* decoder : providers.decoders) {
    const FilterProvider* filters = providers.filters_for(decoder->memory());
    if (filters == nullptr || !providers.encoder.takes(decoder->memory())) {
      return fail(errc::internal, "the engine cannot pass its decoder's frames to its encoder");
    }
    std::string obstacle = decoder->obstacle(source);
    if (obstacle.empty()) {
      const std::string remark = first_obstacle.empty() ? "" : "the CPU decodes, since " + first_obstacle;
      auto chosen = place_filters({*decoder, *filters, {}, remark}, branches, may_download);
      if (chosen) {
        return std::move(*chosen);
      }
      obstacle = std::move(chosen.error());
    }
    if (first_obstacle.empty()) {
      first_obstacle = std::move(obstacle);
    }
  }
  return by_driver != branches.end() ? refuse_driver_tone_mapping(*by_driver, first_obstacle)
                                     : fail(errc::input_unsupported, first_obstacle, "/input");
}

}  // namespace tidepool::pipeline
