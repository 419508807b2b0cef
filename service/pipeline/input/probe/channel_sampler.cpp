#include "service/pipeline/input/probe/channel_sampler.h"

#include <utility>

namespace tidepool::pipeline {

void ChannelSampler::take(const AVStream& stream, const AVPacket& packet) {
  if (stream.codecpar->codec_type != AVMEDIA_TYPE_AUDIO) {
    return;
  }
  const auto [entry, is_new] = streams_.try_emplace(stream.id);
  StreamLayouts& seen = entry->second;
  if (is_new) {
    seen.decoder = open_decoder(*stream.codecpar);
  }
  const auto frame = allocated(av_frame_alloc());
  if (!seen.decoder || avcodec_send_packet(seen.decoder.get(), &packet) < 0) {
    return;
  }
  // Sampling can start in the middle of a frame, and such a fragment may decode with any layout. A layout
  // therefore counts only when two consecutive frames have it.
  while (avcodec_receive_frame(seen.decoder.get(), frame.get()) == 0) {
    const AVChannelLayout layout =
        frame->ch_layout.order == AV_CHANNEL_ORDER_NATIVE && frame->decode_error_flags == 0
            ? frame->ch_layout
            : AVChannelLayout{};
    if (layout.nb_channels > seen.widest.nb_channels && layout.u.mask == seen.last.u.mask) {
      seen.widest = layout;
    }
    seen.last = layout;
  }
}

const AVChannelLayout* ChannelSampler::wider_than(int pid, std::uint32_t channels) const {
  const auto found = streams_.find(pid);
  return found != streams_.end() && std::cmp_greater(found->second.widest.nb_channels, channels)
             ? &found->second.widest
             : nullptr;
}

}  // namespace tidepool::pipeline
