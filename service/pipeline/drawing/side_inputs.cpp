#include "service/pipeline/drawing/side_inputs.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/drawing/ass_renderer.h"
#include "service/pipeline/drawing/still_image.h"
#include "service/pipeline/input/details.h"
#include "service/pipeline/spec/drawing_settings.h"
#include "service/pipeline/storage/conflicts.h"
#include "service/pipeline/storage/stores.h"

namespace tidepool::pipeline {
namespace {

/// Decodes all of a text file, which is in memory anyway, and the first page of a file of bitmaps.
Result<ProbedSideInput> probe_subtitle_file(CueReader cues, const std::string& name, bool allow_damaged) {
  Result<std::optional<DecodedCue>> cue = cues.next();
  while (cue && *cue && cues.kind() != CueKind::bitmap) {
    cue = cues.next();
  }
  if (!cue) {
    return fail(std::move(cue.error()));
  }
  if (cues.misencoded_at() && (!allow_damaged || cues.decoded() == 0)) {
    return fail(misencoded_cue_error(name, *cues.misencoded_at()));
  }
  if (cues.decoded() == 0) {
    return fail(errc::input_corrupt, fmt::format("'{}' has no subtitle that can be read", name));
  }
  const bool has_fonts = cues.header().find("[Fonts]") != std::string_view::npos;
  return ProbedSideInput{.memory = cues.file_memory(),
                         .kind = cues.kind(),
                         .header = Bytes{cues.header().size()},
                         .has_fonts = has_fonts};
}

Result<ProbedSideInput> probe_side_input(const Root& root, const SideInput& side, const Job& job,
                                         const MediaInfo& input, const std::stop_token& stop,
                                         const ProbeLimit& limit) {
  const Location location{side.path};
  const std::string name = location.shown();
  const MemoryCeiling ceiling{limit, name, {}};
  const auto file = location.validate_as_input().and_then([&] { return open_input(root, side.path, stop); });
  if (!file) {
    return fail(file.error());
  }
  Result<ProbedSideInput> probed =
      side.is_subtitles
          ? CueReader::of_file(**file, name, input, ceiling, stop).and_then([&](CueReader cues) {
              return probe_subtitle_file(std::move(cues), name, job.allow_damaged);
            })
          : read_still_image(**file, name, ceiling, stop).map([](const StillImage& image) {
              return ProbedSideInput{.memory = image.memory, .image = image.size};
            });
  if (probed) {
    probed->version = (*file)->version();
    probed->size = (*file)->size().value_or(Bytes{});
  }
  return probed;
}

/// Returns the first failure of `check(subtitles, JSON pointer)` among the job's `burn_subtitles`.
template <class Check>
Result<> check_each_burn(const Job& job, const Check& check) {
  Result<> valid;
  for_each_video_of(job, [&](const VideoSettings& video, const std::string& field) {
    if (valid && video.burn_subtitles) {
      valid = check(*video.burn_subtitles, field + "/burn_subtitles");
    }
  });
  return valid;
}

Result<> check_burned_track(std::uint32_t track, const MediaInfo& input, const std::string& field) {
  if (track >= input.subtitles.size()) {
    return fail(errc::invalid_job,
                fmt::format("there is no subtitle track {}: the input has {}, counted from 0", track,
                            input.subtitles.size()),
                field);
  }
  if (!cue_kind_of(input.subtitles[track].codec)) {
    return fail(errc::unsupported_setting,
                fmt::format("subtitle track {} is {}, which cannot be burned in", track,
                            input.subtitles[track].codec),
                field);
  }
  return {};
}

/// ASS that brings fonts may need no other. If it does need one, the run finds that out.
Result<> check_fonts_for(const BurnedSubtitles& burned, const MediaInfo& input, const std::string& field) {
  const ProbedSideInput* file = burned.track ? nullptr : &probed_side_inputs(input).subtitles.at(burned.file);
  const CueKind kind = burned_cue_kind(burned, input);
  if (kind == CueKind::bitmap) {
    return {};
  }
  const bool brings_fonts =
      kind == CueKind::styled && ((file != nullptr && file->has_fonts) ||
                                  std::ranges::any_of(details_of(input).attachments, &Attachment::is_font));
  return (brings_fonts ? AssFonts::create().map([](const auto& /*loaded*/) {}) : check_installed_fonts())
      .map_error([&](Error error) {
        error.field = field;
        return error;
      });
}

}  // namespace

Result<MediaInfo> probe_side_inputs(const Root& root, const Job& job, MediaInfo input,
                                    const std::stop_token& stop, const ProbeLimit& limit) {
  ProbedSideInputs all;
  for (const SideInput& side : side_inputs_of(job)) {
    if (auto& known = side.is_subtitles ? all.subtitles : all.images; !known.contains(side.path)) {
      Result<ProbedSideInput> probed = probe_side_input(root, side, job, input, stop, limit);
      if (!probed) {
        return fail(side.locate(std::move(probed.error())));
      }
      known.emplace(side.path, std::move(*probed));
    }
  }
  if (!all.images.empty() || !all.subtitles.empty()) {
    InputDetails details = details_of(input);
    details.side_inputs = std::make_shared<const ProbedSideInputs>(std::move(all));
    input.details = std::make_shared<const InputDetails>(std::move(details));
  }
  return check_drawings(job, input)
      .and_then([&] {
        return check_each_burn(job, [&](const BurnedSubtitles& burned, const std::string& field) {
          return check_fonts_for(burned, input, field);
        });
      })
      .map([&] { return std::move(input); });
}

const ProbedSideInputs& probed_side_inputs(const MediaInfo& input) {
  static const ProbedSideInputs none;
  const auto& probed = details_of(input).side_inputs;
  return probed ? *probed : none;
}

CueKind burned_cue_kind(const BurnedSubtitles& burned, const MediaInfo& input) {
  return burned.track ? cue_kind_of(input.subtitles.at(*burned.track).codec).value()
                      : probed_side_inputs(input).subtitles.at(burned.file).kind;
}

Result<> check_drawings(const Job& job, const MediaInfo& input) {
  const ProbedSideInputs& probed = probed_side_inputs(input);
  for (const SideInput& side : side_inputs_of(job)) {
    if (!(side.is_subtitles ? probed.subtitles : probed.images).contains(side.path)) {
      return fail(
          errc::invalid_job,
          fmt::format("'{}' was added after the job was planned; plan the job again", shown(side.path)),
          side.field);
    }
  }
  return check_each_burn(job, [&](const BurnedSubtitles& burned, const std::string& field) {
    return burned.track ? check_burned_track(*burned.track, input, field + "/track") : Result<>{};
  });
}

Result<> check_side_inputs_are_kept(const Root& root, const Job& job) {
  const std::filesystem::path start = root.start();
  const std::vector<std::filesystem::path> outputs = resolved_outputs(job, start);
  for (const SideInput& side : side_inputs_of(job)) {
    // If the side input is a link, an output may replace neither the link nor the file that it leads to.
    const std::filesystem::path named = resolved_outputs({.outputs = {{side.path}}}, start).front();
    const std::filesystem::path real =
        Location{side.path}.is_local() ? follow_links(start, side.path) : named;
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      if (clash(outputs[index], named) || clash(outputs[index], real)) {
        return fail(errc::invalid_job,
                    fmt::format("the output would replace '{}', which the job reads", shown(side.path)),
                    output_field("path", index));
      }
    }
  }
  return {};
}

}  // namespace tidepool::pipeline
