#pragma once

#include <fmt/format.h>

#include "service/pipeline/output/container.h"
#include "service/pipeline/plan/selection.h"
#include "service/pipeline/spec/location.h"

namespace tidepool::pipeline {

/// One output while its tracks are being chosen.
struct OutputSelection {
  const Output& output;
  const Container& container;
  std::uint32_t index;
  const Job& job;
  const MediaInfo& input;
  TrackSelection& selection;
  /// This output's entry in `selection`.
  EffectiveOutput& effective;

  [[nodiscard]] std::string name() const { return shown(output.path); }

  /// Warns that something is left out of this output.
  void drop(const char* code, const std::string& what) const {
    selection.warnings.push_back({code, fmt::format("left out of '{}': {}", name(), what)});
  }
};

/// Each of these adds the output's tracks of one kind to the selection.
[[nodiscard]] Result<> select_video(const OutputSelection& to);
[[nodiscard]] Result<> select_audio(const OutputSelection& to);
[[nodiscard]] Result<> select_subtitles(const OutputSelection& to);

}  // namespace tidepool::pipeline
