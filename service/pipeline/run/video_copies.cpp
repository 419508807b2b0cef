#include "service/pipeline/run/video_copies.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/heap.h"
#include "service/pipeline/input/coded/bitstream_stats.h"
#include "service/pipeline/plan/select_images.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

std::string field_of_copy(const CopiedVideo& copy) {
  return copy.place.locate({.field = video_field("codec")}).field;
}

}  // namespace

Result<> VideoCopies::find_start(Source& input, const std::string& name, const std::stop_token& stop) {
  const std::optional<Time> asked = plan_.job.trim.start;
  if (plan_.selection.copies.empty() || asked.value_or(0ns) == 0ns) {
    return {};
  }
  return find_keyframe_for(*asked, input, name, plan_.input, stop).and_then([&](Time keyframe) -> Result<> {
    keyframe_ = keyframe;
    release_free_heap();
    for (const CopiedVideo& copy : plan_.selection.copies) {
      const bool has_encoded_rung = std::ranges::any_of(
          plan_.selection.renditions,
          [&](const Rendition& rendition) { return rendition.place.output == copy.place.output; });
      if (has_encoded_rung && widest_trim().start < *asked - frame_time_tolerance) {
        return fail(errc::unsupported_setting,
                    fmt::format("the renditions of a ladder must start together, and the copied one cannot "
                                "start at {:.3f} s; start the trim at the keyframe at {:.3f} s, or encode it",
                                in_seconds(*asked), in_seconds(*widest_trim().start)),
                    field_of_copy(copy));
      }
    }
    return {};
  });
}

Trim VideoCopies::widest_trim() const {
  const Trim& asked = plan_.job.trim;
  return {keyframe_ ? std::clamp<Time>(*keyframe_, 0ns, *asked.start) : asked.start, asked.end};
}

Trim VideoCopies::trim_of(const OutputWriter& writer) const {
  const bool copies = std::ranges::any_of(plan_.selection.copies, [&](const CopiedVideo& copy) {
    return copy.place.output == writer.destination().index;
  });
  // A subtitle file must match the video beside it, which is a copy if no output is encoded.
  const bool follows_copy = writer.container().is_subtitle_file() && !encodes_video(plan_.selection) &&
                            !plan_.job.outputs[writer.destination().index].images;
  return copies || follows_copy ? widest_trim() : plan_.job.trim;
}

void VideoCopies::add(const PacketSource& packets, Feeder& feeder, std::deque<OutputWriter>& writers,
                      const std::optional<OutputIndex>& before) {
  const auto rank = [](const OutputIndex& place) { return std::pair{place.output, place.rendition}; };
  const std::vector<CopiedVideo>& copies = plan_.selection.copies;
  while (sinks_.size() < copies.size() && (!before || rank(copies[sinks_.size()].place) < rank(*before))) {
    const CopiedVideo& copy = copies[sinks_.size()];
    const VideoTrack& source = *plan_.input.video;
    const KeptMetadata& metadata = plan_.selection.metadata[copy.place.output];
    OutputWriter& writer = writers[copy.place.output];
    const Trim trim = widest_trim();
    const Time end = std::min(plan_.input.duration.value_or(0ns), trim.end.value_or(Time::max()));
    const TrackRoute route{
        source.stream < packets.streams().size() ? packets.streams()[source.stream] : nullptr, writer,
        writer.container(), TrimWindow{trim}};
    auto sink = std::make_unique<VideoCopy>(
        source, packets.format(), route,
        VideoCopy::CopySetup{field_of_copy(copy), keyframe_, metadata.projection, !metadata.tags,
                             std::max(end - trim.start.value_or(0ns), 0ns)});
    sinks_.push_back(sink.get());
    feeder.add(source.stream, std::move(sink));
    feeder.read_from(trim.start.value_or(0ns) - copy_lead_in);
  }
}

OutputWriter::TrackProgress VideoCopies::progress() const {
  return empty() ? OutputWriter::TrackProgress{}
                 : OutputWriter::TrackProgress{sinks_.back()->frames(), sinks_.back()->end()};
}

Result<> VideoCopies::check_frames() const {
  if (std::ranges::all_of(sinks_, &VideoCopy::frames)) {
    return {};
  }
  return plan_.job.trim != Trim{}
             ? fail(errc::invalid_job, "no frame of the video lies within the trim", "/trim")
             : fail(errc::input_corrupt, "the video has no intact keyframe, so it cannot be copied",
                    "/input");
}

std::vector<Warning> VideoCopies::warnings() const {
  if (!keyframe_ || std::chrono::abs(*keyframe_ - *plan_.job.trim.start) <= frame_time_tolerance) {
    return {};
  }
  return {
      {warning::trim_moved,
       fmt::format("the copied video starts at the keyframe at {:.3f} s, not at {:.3f} s; encode it for an "
                   "exact start",
                   in_seconds(std::max<Time>(*keyframe_, 0ns)), in_seconds(*plan_.job.trim.start))}};
}

}  // namespace tidepool::pipeline
