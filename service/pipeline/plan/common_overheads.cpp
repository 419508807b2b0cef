#include "service/pipeline/plan/common_overheads.h"

#include <algorithm>

#include "gst-plugin/support/filter_memory.h"
#include "service/pipeline/input/containers/container_header.h"
#include "service/pipeline/input/details.h"
#include "service/pipeline/output/copy_support.h"
#include "service/pipeline/output/segmenter.h"
#include "service/pipeline/output/writer.h"
#include "service/pipeline/plan/audio_format.h"
#include "service/pipeline/plan/audio_memory.h"
#include "service/pipeline/storage/storage.h"
#include "service/pipeline/tracks/audio_decoder.h"
#include "service/pipeline/tracks/audio_encoder.h"
#include "service/pipeline/tracks/video_copy.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

// GStreamer, its plugins and the codec libraries, loaded and idle.
constexpr Bytes process_bytes = mib(53);
// The HTTP client for URLs, with TLS and its trusted certificates.
constexpr Bytes remote_client_bytes = mib(12);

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
    tracks += std::ranges::count(selection.copies, index,
                                 [](const CopiedVideo& copy) { return copy.place.output; });
    bytes += tracks > 1 ? interleaving_bytes : Bytes{};
  }
  return bytes;
}

/// The packets that each copy looks ahead at, and those that are on their way from the demuxer to a muxer.
Bytes copied_video_bytes(const Job& job, const MediaInfo& input, const TrackSelection& selection) {
  if (selection.copies.empty()) {
    return {};
  }
  const VideoTrack& video = *input.video;
  const BitstreamStats& stats = stats_of(video);
  // If only a part was measured, the rest may have larger frames. They are assumed to be up to 1.5 times the
  // largest so far, or two bits for each pixel if that is more.
  const Bytes largest = stats.complete
                            ? stats.largest_packet
                            : std::max(stats.largest_packet * 3 / 2, Bytes{video.width} * video.height / 4);
  // The demuxer and its parser each hold a packet. Without an index, libavformat also reads up to this much
  // ahead to find the frame rate, and its parser gathers each frame in a buffer of its own.
  constexpr Bytes read_ahead = mib(5);
  const bool indexed = details_of(input).indexed;
  Bytes bytes = largest * 2 + (indexed ? Bytes{} : std::min(read_ahead + largest * 2, input.size * 2));
  for (const CopiedVideo& copy : selection.copies) {
    // A copy holds three more while it takes one back from the disk. A muxer that needs start codes holds its
    // own, as does the parser that reads its file back.
    const Container& container = *container_of(job.outputs[copy.place.output].path);
    bytes +=
        std::min(copy_lookahead_bytes, input.size) + largest * (holds_picture_metadata(container) ? 3 : 7);
    bytes += container.is_package() ? (fragment_bytes + largest) * 2 : Bytes{};
  }
  return bytes;
}

// libavformat's MP4 muxer keeps 64 bytes for each packet, and makes tables from them at the end. Reading the
// file back takes about as much, once the muxer is gone.
constexpr double sample_table_bytes = 84;
// The fragmented MP4 muxer keeps nothing of a finished fragment, but reading the output back builds an index.
constexpr double fragment_sample_bytes = 44;
// Matroska has a cue for each keyframe, and scene changes can cause one keyframe a second.
constexpr double cue_bytes = 96;
constexpr double usual_most_keyframes = 1.0 / 25;
// A demuxer keeps an index entry for each packet that it has read. Most demuxers stop at 1 MiB for each
// stream.
constexpr double read_entry_bytes = index_entry_bytes.count();
constexpr double bounded_index_bytes = 1.125 * (1 << 20);

Bytes in_bytes(double count) {
  return count < 1e18 ? Bytes{static_cast<std::uint64_t>(count)} : Bytes::overflow();
}

class IndexModel {
 public:
  IndexModel(const Job& job, const MediaInfo& input)
      : input_(input),
        details_(details_of(input)),
        end_(in_seconds(std::min(details_.span, job.trim.end.value_or(Time::max())))),
        window_(std::max(end_ - in_seconds(job.trim.start.value_or(0ns)), 0.0)),
        trimmed_(job.trim != Trim{}) {}

  /// How much the demuxer's index grows while the file is read.
  [[nodiscard]] double growth() const {
    double bytes = 0;
    for (const auto& [stream, packets] : details_.packets) {
      const double entries = std::min(packets.count, end_ * packets.rate) * read_entry_bytes;
      bytes += details_.unbounded_index ? entries : std::min(entries, bounded_index_bytes);
    }
    return input_.format == "mp4" ? 0 : bytes;
  }

  [[nodiscard]] double video(const Container& container, const VideoSettings& settings) const {
    const double frames = packets_of(input_.video->stream);
    const double keyframes =
        std::max(usual_most_keyframes, 1.0 / settings.keyframe_interval.value_or(UINT32_MAX));
    return container.is_matroska() ? frames * keyframes * cue_bytes +
                                         std::min(frames * keyframes * read_entry_bytes, bounded_index_bytes)
                                   : frames * packet_bytes(container);
  }

  [[nodiscard]] double audio(const Container& container, const EffectiveAudio& audio) const {
    // A gap that is too long to fill with silence gets one packet every hour.
    const double seconds = std::min(window_, in_seconds(details_.content + max_filled_silence));
    const double frame_samples = frame_samples_of(audio);
    const double packets = audio.codec == AudioCodec::copy
                               ? packets_of(input_.audio[audio.track].stream)
                               : seconds * audio.sample_rate / frame_samples + window_ / 3600;
    if (container.one_track) {
      // Reading the file back builds an index.
      return std::min(packets * read_entry_bytes, bounded_index_bytes);
    }
    // Without video, Matroska has a cue for each cluster, and a cluster lasts a second or more.
    return container.is_matroska()
               ? seconds * cue_bytes + std::min(packets * read_entry_bytes, bounded_index_bytes)
               : packets * packet_bytes(container);
  }

 private:
  [[nodiscard]] static double packet_bytes(const Container& container) {
    return container.is_package()          ? fragment_sample_bytes
           : container.has_sample_tables() ? sample_table_bytes
                                           : 0;
  }

  [[nodiscard]] double packets_of(std::uint32_t stream) const {
    const auto found = details_.packets.find(stream);
    const InputDetails::PacketEstimate packets =
        found == details_.packets.end() ? InputDetails::PacketEstimate{} : found->second;
    return trimmed_ ? std::min(packets.count, window_ * packets.rate) : packets.count;
  }

  const MediaInfo& input_;
  const InputDetails& details_;
  /// Where reading ends, and how much of the timeline the outputs take, in seconds.
  double end_;
  double window_;
  bool trimmed_;
};

/// The most that the demuxer and the muxers hold for the files' indexes, tags and cover art. The outputs'
/// share depends on how much of the input the trim keeps.
Bytes index_bytes(const Job& job, const MediaInfo& input, const TrackSelection& selection) {
  const InputDetails& details = details_of(input);
  const IndexModel model{job, input};
  double growing = model.growth();
  for (const Rendition& rendition : selection.renditions) {
    growing += model.video(*container_of(job.outputs[rendition.place.output].path), rendition.settings);
  }
  for (const CopiedVideo& copy : selection.copies) {
    const auto gop =
        static_cast<std::uint32_t>(std::max<std::uint64_t>(stats_of(*input.video).longest_gop, 1));
    growing += model.video(*container_of(job.outputs[copy.place.output].path), {.keyframe_interval = gop});
  }
  for (std::size_t index = 0; index < selection.outputs.size(); ++index) {
    for (const EffectiveAudio& audio : selection.outputs[index].audio) {
      growing += model.audio(*container_of(job.outputs[index].path), audio);
    }
  }
  // To find where a trim starts, the reader either seeks at once, or lets a second reader try the way.
  const bool has_subtitles = std::ranges::any_of(
      selection.outputs, [](const EffectiveOutput& output) { return !output.subtitles.empty(); });
  const bool has_video = !selection.renditions.empty() || !selection.copies.empty();
  const bool reads_twice = details.indexed ? has_video && has_subtitles : has_video || details.seekable;
  const Bytes second_reader = details.memory.kept + details.memory.transient + in_bytes(model.growth());
  const Bytes trial = reads_twice ? second_reader + details.seek_memory + seek_trial_bytes(input) : Bytes{};
  const Bytes seeking = job.trim.start.value_or(0ns) == 0ns ? Bytes{} : details.seek_memory + trial;
  // Loudness is measured with a second reader, which is closed before the first one reads on.
  const Bytes measuring = loudness_bytes(input, selection.outputs) == Bytes{}
                              ? Bytes{}
                              : second_reader + std::max(details.seek_memory, seeking) +
                                    details.memory.packets + details.memory.picture;
  return details.memory.kept + std::max({details.memory.transient, measuring, seeking + in_bytes(growing)});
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
  add_for_data("copied video", reason::queue, copied_video_bytes(job, input, selection));
  add_modelled("audio", reason::codec, audio_codec_bytes(input, selection.outputs));
  if (const Bytes loudness = loudness_bytes(input, selection.outputs); loudness > Bytes{}) {
    add_modelled("loudness", reason::codec, loudness);
    add_modelled("libavfilter", reason::process, codecs::filter_library_bytes);
  }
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
  // Without an index, libavformat reads ahead through the video even if no output takes it.
  const bool passes_over_video =
      input.video && !details_of(input).indexed && selection.renditions.empty() && selection.copies.empty();
  add_for_data("unused video", reason::queue, passes_over_video ? std::min(input.size, mib(6)) : Bytes{});
  std::erase_if(overheads, [](const StageOverhead& held) { return held.bytes == Bytes{}; });
  return overheads;
}

}  // namespace tidepool::pipeline
