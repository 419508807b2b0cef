#include "api/cli/output/summary.h"

#include <algorithm>

#include <fmt/format.h>

#include "api/cli/output/text.h"

namespace tidepool::cli {
namespace {

std::string choice_text(std::string_view track, bool is_copied, const std::string& reason) {
  return fmt::format("{} is {}{}{}", track, is_copied ? "copied" : "encoded", reason.empty() ? "" : ": ",
                     reason);
}

std::string counted_file_text(const Report::File& file, std::string_view unit) {
  const std::string count = file.frames == 0 ? "" : count_of(file.frames, unit) + ", ";
  return fmt::format("{}: {}{}", file.pattern.empty() ? file.path.native() : file.pattern, count,
                     to_string(file.size));
}

/// What only the finished job knows about an output.
std::vector<std::string> notes_on_result(const Report::File& file, const EffectiveOutput& output) {
  std::vector<std::string> notes;
  if (file.start) {
    notes.push_back(fmt::format("{} at {} of the input",
                                output.images ? "it is the frame" : "it starts with the keyframe",
                                position_text(*file.start)));
  }
  if (!file.folder.empty() && !output.segments_of) {
    notes.push_back(
        fmt::format("its {} are in {}", output.images ? "sprite sheets" : "segments", file.folder));
  }
  return notes;
}

}  // namespace

std::string file_text(const Report::File& file) {
  return counted_file_text(file, file.pattern.empty() ? "frame" : "picture");
}

std::vector<std::string> notes_on(const EffectiveOutput& output, const std::vector<std::string>& paths) {
  std::vector<std::string> notes;
  if (const bool is_copied = output.video && output.video->codec == Codec::copy;
      is_copied || !output.video_reason.empty()) {
    notes.push_back(choice_text("the video", is_copied, output.video_reason));
  }
  for (const EffectiveAudio& audio : output.audio) {
    const std::string track = fmt::format("audio track {}", audio.track);
    if (!audio.reason.empty()) {
      notes.push_back(choice_text(track, audio.codec == AudioCodec::copy, audio.reason));
    }
    if (audio.loudness_lufs) {
      notes.push_back(fmt::format(
          "{} is normalised to {:g} LUFS{}", track, *audio.loudness_lufs,
          audio.true_peak_dbtp ? fmt::format(", with true peaks of at most {:g} dBTP", *audio.true_peak_dbtp)
                               : ""));
    }
  }
  if (output.segments_of && *output.segments_of < paths.size()) {
    notes.push_back("it shares the segments of " + paths[*output.segments_of]);
  }
  return notes;
}

std::string outputs_summary(const jobs::Status& status) {
  std::vector<std::string> paths;
  std::ranges::transform(status.outputs, std::back_inserter(paths),
                         [](const Report::File& file) { return file.path.native(); });
  std::vector<EffectiveOutput> effective = status.effective.value_or(Effective{}).outputs;
  effective.resize(paths.size());
  std::string text;
  for (std::size_t index = 0; index < paths.size(); ++index) {
    const Report::File& file = status.outputs[index];
    const EffectiveOutput& output = effective[index];
    text += printable(output.images && !output.images->frame_rate ? counted_file_text(file, "picture")
                                                                  : file_text(file)) +
            '\n';
    for (const auto& notes : {notes_on(output, paths), notes_on_result(file, output)}) {
      for (const std::string& note : notes) {
        text += fmt::format("  {}\n", printable(note));
      }
    }
  }
  return text;
}

std::string summary_of(const jobs::Status& status, std::string_view engine) {
  std::string text = outputs_summary(status);
  const auto add = [&](const std::string& line) { text += printable(line) + '\n'; };
  add(fmt::format("done in {:.1f} s on the {} engine",
                  std::chrono::duration<double>{status.progress.elapsed}.count(), engine));
  const jobs::Memory& memory = status.memory;
  const auto use = [](const std::string& where, Bytes peak, Bytes planned) {
    return fmt::format("{} memory: {} at the peak, {} planned", where, to_string(peak), to_string(planned));
  };
  add(use("host", memory.host_peak(), memory.host.planned));
  if (memory.gpu) {
    const std::optional<Bytes>& observed = memory.device.observed_peak;
    add(fmt::format("{}; {} accounted, {}",
                    use(memory.gpu->name(), memory.device_peak(), memory.device.planned),
                    to_string(memory.device.accounted_peak),
                    observed ? to_string(*observed) + " observed" : "real use not observable"));
  }
  return text;
}

}  // namespace tidepool::cli
