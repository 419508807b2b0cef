#include "service/pipeline/plan/common_overheads.h"

#include <algorithm>
#include <set>

#include "service/pipeline/input/details.h"
#include "service/pipeline/output/segmenter.h"
#include "service/pipeline/output/writer.h"
#include "service/pipeline/plan/index_memory.h"
#include "service/pipeline/storage/storage.h"
#include "service/pipeline/tracks/audio_decoder.h"

namespace tidepool::pipeline {
namespace {

// GStreamer, its plugins and the codec libraries, loaded and idle.
constexpr Bytes process_bytes = mib(53);
// The HTTP client for URLs, with TLS and its trusted certificates.
constexpr Bytes remote_client_bytes = mib(12);

/// libavcodec's AAC decoder has tables for the largest layout, whatever the track's.
Bytes audio_decoder_bytes(const AudioTrack& track) {
  return track.codec.starts_with("aac") ? kib(832) : kib(384);
}

/// The figure includes the encoder's resampler.
Bytes audio_encoder_bytes(const EffectiveAudio& audio) {
  if (audio.codec == AudioCodec::copy) {
    return {};
  }
  const Bytes each_channel = audio.codec == AudioCodec::opus ? kib(112) : kib(audio.channels > 2 ? 288 : 176);
  return each_channel * audio.channels;
}

Bytes audio_codec_bytes(const MediaInfo& input, const TrackSelection& selection) {
  Bytes bytes;
  // libavformat keeps the decoder that it opened to probe a track, even if no output takes that track.
  for (const AudioTrack& track : input.audio) {
    bytes += audio_decoder_bytes(track);
  }
  std::set<std::uint32_t> decoded;
  for (const EffectiveOutput& output : selection.outputs) {
    for (const EffectiveAudio& audio : output.audio) {
      bytes += decoded.insert(audio.track).second ? audio_decoder_bytes(input.audio[audio.track]) : Bytes{};
      bytes += audio_encoder_bytes(audio);
    }
  }
  return bytes;
}

/// The coded data that is queued before the decoder and in the muxers.
Bytes coded_queue_bytes(const MediaInfo& input, const TrackSelection& selection) {
  Bytes bytes = selection.renditions.empty() ? Bytes{} : std::min(input_queue_bytes, input.size);
  for (std::uint32_t index = 0; index < selection.outputs.size(); ++index) {
    const EffectiveOutput& output = selection.outputs[index];
    std::size_t tracks = output.audio.size() + output.subtitles.size();
    for (const Rendition& rendition : selection.renditions) {
      if (rendition.place.output == index) {
        ++tracks;
        // A fragment's buffer grows by half of its size at a time.
        bytes += rendition.segmented ? fragment_bytes * 2 : Bytes{};
      }
    }
    bytes += tracks > 1 ? interleaving_bytes : Bytes{};
  }
  return bytes;
}

}  // namespace

std::vector<StageOverhead> common_overheads(const Job& job, const MediaInfo& input,
                                            const TrackSelection& selection) {
  std::vector<StageOverhead> overheads;
  const auto add_modelled = [&](const char* stage, const char* why, Bytes bytes) {
    overheads.push_back({Domain::host(), stage, why, bytes});
  };
  const auto add_for_data = [&](const char* stage, const char* why, Bytes bytes) {
    overheads.push_back({.stage = stage, .reason = why, .bytes = bytes, .follows_data = true});
  };
  add_modelled("tidepool", reason::process, process_bytes);
  add_modelled("remote client", reason::process, has_urls(job) ? remote_client_bytes : Bytes{});
  // The downloaded ranges of a small input may overlap.
  add_for_data("remote input", reason::queue,
               Location{job.input}.is_local() ? Bytes{} : std::min(input.size * 2, remote_input_bytes));
  add_for_data("coded video", reason::queue, coded_queue_bytes(input, selection));
  add_modelled("audio", reason::codec, audio_codec_bytes(input, selection));
  Bytes waiting_audio;
  for (const auto& [track, limit] : waiting_audio_limits(input, selection.outputs)) {
    waiting_audio += limit;
  }
  add_for_data("audio", reason::queue, waiting_audio);
  add_for_data("container index", reason::process, index_bytes(job, input, selection));
  // A job that decodes the video has room for the one picture that is decoded when the file is opened.
  const DemuxerMemory& demuxer = details_of(input).memory;
  add_for_data("large frames", reason::process,
               (selection.renditions.empty() ? demuxer.picture : Bytes{}) + demuxer.packets);
  std::erase_if(overheads, [](const StageOverhead& held) { return held.bytes == Bytes{}; });
  return overheads;
}

}  // namespace tidepool::pipeline
