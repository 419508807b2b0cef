#include "service/pipeline/plan/channel_layouts.h"

#include <algorithm>
#include <array>
#include <span>

extern "C" {
#include <libavutil/channel_layout.h>
}

#include "service/pipeline/output/container.h"

namespace tidepool::pipeline {
namespace {

struct StandardLayout {
  const char* name;
  std::uint32_t channels;
};

// AAC's channel configurations 1 to 7, and the layouts of Opus's channel mapping family 1. Browsers take 5.1
// only with its surround channels at the back.
constexpr auto aac_layouts = std::to_array<StandardLayout>(
    {{"mono", 1}, {"stereo", 2}, {"3.0", 3}, {"4.0", 4}, {"5.0", 5}, {"5.1", 6}, {"7.1", 8}});
constexpr auto opus_layouts = std::to_array<StandardLayout>(
    {{"mono", 1}, {"stereo", 2}, {"3.0", 3}, {"quad", 4}, {"5.0", 5}, {"5.1", 6}, {"6.1", 7}, {"7.1", 8}});
constexpr auto mp3_layouts = std::to_array<StandardLayout>({{"mono", 1}, {"stereo", 2}});
constexpr auto ac3_layouts = std::to_array<StandardLayout>({{"mono", 1},
                                                            {"stereo", 2},
                                                            {"3.0", 3},
                                                            {"2.1", 3},
                                                            {"4.0", 4},
                                                            {"quad(side)", 4},
                                                            {"5.0(side)", 5},
                                                            {"5.1(side)", 6}});
// FLAC's own channel assignments. PCM is mixed down to the same.
constexpr auto lossless_layouts = std::to_array<StandardLayout>({{"mono", 1},
                                                                 {"stereo", 2},
                                                                 {"3.0", 3},
                                                                 {"quad", 4},
                                                                 {"5.0(side)", 5},
                                                                 {"5.1(side)", 6},
                                                                 {"6.1", 7},
                                                                 {"7.1", 8}});

std::span<const StandardLayout> standard_layouts(AudioCodec codec) {
  switch (codec) {
    case AudioCodec::aac:
      return aac_layouts;
    case AudioCodec::opus:
      return opus_layouts;
    case AudioCodec::mp3:
      return mp3_layouts;
    case AudioCodec::ac3:
      return ac3_layouts;
    default:
      return lossless_layouts;
  }
}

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
  const std::span<const StandardLayout> layouts = standard_layouts(codec);
  const std::uint32_t largest = layouts.back().channels;
  const bool mixes_unasked = codec == AudioCodec::mp3 || codec == AudioCodec::ac3;
  const std::uint32_t wanted =
      std::min({source.channels, most_channels, mixes_unasked ? largest : UINT32_MAX});
  const std::uint64_t mask = source.channels > 2 ? mask_of(source.channel_layout.c_str()) : 0;
  if (is_lossless(codec) && wanted == source.channels && (wanted <= largest || codec == AudioCodec::pcm)) {
    return {mask != 0           ? source.channel_layout
            : wanted <= largest ? layouts[wanted - 1].name
                                : std::to_string(wanted) + " channels",
            wanted};
  }
  if (wanted > largest) {
    return codec == AudioCodec::aac && wanted == 16 ? ChannelLayout{"hexadecagonal", wanted}
                                                    : ChannelLayout{};
  }
  auto chosen = std::ranges::find_if(layouts, [&](const StandardLayout& layout) {
    return mask != 0 && layout.channels <= most_channels && holds(mask_of(layout.name), mask);
  });
  if (chosen == layouts.end()) {
    chosen = std::ranges::lower_bound(layouts, wanted, {}, &StandardLayout::channels);
    chosen -= chosen->channels <= most_channels ? 0 : 1;
  }
  return {chosen->name, chosen->channels};
}

bool has_standard_layout(AudioCodec codec, const AudioTrack& source) {
  return source.channels <= 2 ||
         std::ranges::any_of(standard_layouts(codec), [&](const StandardLayout& layout) {
           return mask_of(layout.name) == mask_of(source.channel_layout.c_str());
         });
}

}  // namespace tidepool::pipeline
