#include "service/pipeline/plan/selection.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/input/bitstream/dynamic_hdr.h"
#include "service/pipeline/input/details.h"
#include "service/pipeline/input/input_format.h"
#include "service/pipeline/output/shared_segments.h"
#include "service/pipeline/plan/copy_rules.h"
#include "service/pipeline/plan/output_selection.h"
#include "service/pipeline/plan/select_images.h"

namespace tidepool::pipeline {
namespace {

Result<> select_output(const Job& job, std::uint32_t index, const MediaInfo& input,
                       TrackSelection& selection) {
  if (const std::optional<std::uint32_t> owner = segment_owner(job, index)) {
    selection.outputs.push_back({.segments_of = owner});
    selection.metadata.emplace_back();
    return {};
  }
  const Output& output = job.outputs[index];
  const OutputSelection to{output,    *container_of(output.path),      index, job, input,
                           selection, selection.outputs.emplace_back()};
  if (image_type_of(output)) {
    return select_images(to);
  }
  const std::size_t before = selection.renditions.size();
  const std::size_t copies_before = selection.copies.size();
  return select_video(to)
      .and_then([&] { return select_audio(to); })
      .and_then([&] { return select_subtitles(to); })
      .and_then([&]() -> Result<> {
        const VideoOrigin video = selection.renditions.size() > before      ? VideoOrigin::encoded
                                  : selection.copies.size() > copies_before ? VideoOrigin::copied
                                                                            : VideoOrigin::none;
        selection.metadata.push_back(select_metadata(output, to.effective, video, input, selection.warnings));
        if (video == VideoOrigin::none && to.effective.audio.empty() && !to.container.is_subtitle_file()) {
          return fail(errc::invalid_job,
                      fmt::format("'{}' would be empty: the input has no track that it takes", to.name()),
                      output_field("path", index));
        }
        return {};
      });
}

/// If the only audio cannot be decoded, a silent output would look like a success, so the job is refused.
Result<> check_audio_is_decodable(const Job& job, const MediaInfo& input) {
  const std::string& codec = details_of(input).undecodable_audio;
  const auto takes_audio = [](const Output& output) {
    return output.audio.codec != AudioCodec::none && !container_of(output.path)->audio.empty() &&
           !(output.audio.tracks && output.audio.tracks->empty());
  };
  if (codec.empty() || !input.audio.empty() || job.allow_damaged ||
      std::ranges::none_of(job.outputs, takes_audio)) {
    return {};
  }
  return fail(
      errc::input_corrupt,
      fmt::format(
          "the input's only audio ({}) cannot be decoded. Set allow_damaged, or the audio codec none, "
          "to transcode the video alone",
          codec),
      "/input");
}

}  // namespace

Result<TrackSelection> select_tracks(const Job& job, const MediaInfo& input) {
  if (input.duration && declares_duration(input) && job.trim.start >= input.duration) {
    return fail(errc::invalid_job,
                fmt::format("the trim starts at {:g} s, and the input ends at {:g} s",
                            in_seconds(*job.trim.start), in_seconds(*input.duration)),
                "/trim/start_seconds");
  }
  if (const Result<> decodable = check_audio_is_decodable(job, input); !decodable) {
    return fail(decodable.error());
  }
  TrackSelection selection;
  // Whoever extracts a film's pictures, audio or subtitles does not expect its data tracks.
  const bool extracts = input.video && std::ranges::all_of(job.outputs, [](const Output& output) {
                          return image_type_of(output) || container_of(output.path)->is_extract();
                        });
  const bool wants_metadata = std::ranges::any_of(job.outputs, [](const Output& output) {
    return output.metadata == MetadataPolicy::keep && !image_type_of(output);
  });
  for (const std::string& track : input.other_tracks) {
    if (!extracts && (wants_metadata || !details_of(input).metadata_tracks.contains(track))) {
      selection.warnings.push_back({warning::track_dropped, "left out of the output: " + track});
    }
  }
  for (std::uint32_t index = 0; index < job.outputs.size(); ++index) {
    if (auto selected = select_output(job, index, input, selection); !selected) {
      return fail(std::move(selected.error()));
    }
  }
  if (encodes_video(selection)) {
    for (const std::string& kind : coding_of(*input.video).dynamic_hdr) {
      selection.warnings.push_back({warning::metadata_dropped, describe_dropped_hdr(kind)});
    }
  }
  const bool has_video = !selection.renditions.empty() || !selection.copies.empty();
  if (has_video && !input.video->timed && !input.video->frame_rate) {
    selection.warnings.push_back(
        {warning::frame_rate_assumed, "the stream has no timing, so it is given 25 frames a second"});
  }
  return selection;
}

void describe_copies(const TrackSelection& selection, const Job& job, const MediaInfo& input,
                     Effective& effective) {
  for (const CopiedVideo& copy : selection.copies) {
    EffectiveOutput& output = effective.outputs[copy.place.output];
    const VideoSettings settings = settings_of_copy(*input.video);
    if (copy.position == 0) {
      output.video = settings;
    }
    if (container_of(job.outputs[copy.place.output].path)->is_package()) {
      output.renditions.insert(output.renditions.begin() + static_cast<std::ptrdiff_t>(copy.position),
                               settings);
    }
    if (effective.decoder.empty()) {
      effective.reason = "the video is copied, so no engine is needed";
    }
  }
}

}  // namespace tidepool::pipeline
