#include "service/pipeline/plan/channel_layouts.h"

#include <algorithm>
#include <array>
#include <span>

extern "C" {
#include <libavutil/channel_layout.h>
}

namespace tidepool::pipeline {
namespace {

// AAC's channel configurations 1 to 7, and the layouts of Opus's channel mapping family 1. Browsers take 5.1
// only with its surround channels at the back.
constexpr auto aac_layouts = std::to_array<ChannelLayout>(
    {{"mono", 1}, {"stereo", 2}, {"3.0", 3}, {"4.0", 4}, {"5.0", 5}, {"5.1", 6}, {"7.1", 8}});
constexpr auto opus_layouts = std::to_array<ChannelLayout>(
    {{"mono", 1}, {"stereo", 2}, {"3.0", 3}, {"quad", 4}, {"5.0", 5}, {"5.1", 6}, {"6.1", 7}, {"7.1", 8}});

/// The mask is zero for a layout whose channels have no positions.
std::uint64_t mask_of(const char* name) {
  AVChannelLayout layout{};
  const bool native =
      av_channel_layout_from_string(&layout, name) == 0 && layout.order == AV_CHANNEL_ORDER_NATIVE;
  const std::uint64_t mask = native ? layout.u.mask : 0;
  av_channel_layout_uninit(&layout);
  return mask;
}

bool holds(std::uint64_t layout, std::uint64_t source) {
  constexpr std::uint64_t sides = AV_CH_SIDE_LEFT | AV_CH_SIDE_RIGHT;
  constexpr std::uint64_t backs = AV_CH_BACK_LEFT | AV_CH_BACK_RIGHT;
  // The side and back pairs can replace each other, and a free back pair can carry a back centre.
  std::uint64_t lacking = source & ~layout;
  std::uint64_t free = layout & ~source;
  for (const auto& [wanted, instead] : std::to_array<std::pair<std::uint64_t, std::uint64_t>>(
           {{sides, backs}, {backs, sides}, {AV_CH_BACK_CENTER, backs}})) {
    if ((lacking & wanted) != 0 && (free & instead) == instead) {
      lacking &= ~wanted;
      free &= ~instead;
    }
  }
  return lacking == 0;
}

}  // namespace

ChannelLayout layout_for(AudioCodec codec, const AudioTrack& source, std::uint32_t most_channels) {
  constexpr ChannelLayout sixteen{"hexadecagonal", 16};
  const std::span<const ChannelLayout> layouts =
      codec == AudioCodec::opus ? std::span<const ChannelLayout>{opus_layouts} : aac_layouts;
  const std::uint32_t wanted = std::min(source.channels, most_channels);
  if (wanted > layouts.back().channels) {
    return codec == AudioCodec::aac && wanted == sixteen.channels ? sixteen : ChannelLayout{};
  }
  const std::uint64_t mask = source.channels > 2 ? mask_of(source.channel_layout.c_str()) : 0;
  const auto holding = std::ranges::find_if(layouts, [&](const ChannelLayout& layout) {
    return mask != 0 && layout.channels <= most_channels && holds(mask_of(layout.name), mask);
  });
  if (holding != layouts.end()) {
    return *holding;
  }
  const auto nearest = std::ranges::lower_bound(layouts, wanted, {}, &ChannelLayout::channels);
  return nearest->channels <= most_channels ? *nearest : nearest[-1];
}

}  // namespace tidepool::pipeline
