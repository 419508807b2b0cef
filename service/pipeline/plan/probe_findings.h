#pragma once

#include <map>
#include <optional>
#include <string>

#include "service/pipeline/input/coded/bitstream_stats.h"

namespace tidepool::pipeline {

/// All that reading an input has shown, in a form that can pass between the processes of one build. It is
/// never stored, so the form may change with any build.
struct ProbeFindings {
  /// As `probe_in` returned it, without side inputs or stats.
  MediaInfo media;
  /// The room that was enough for the probe.
  Bytes room;
  std::map<StatsScope, BitstreamStats> stats;

  /// `stamp` identifies the version of the input. The result is printable ASCII.
  [[nodiscard]] std::string print(const std::string& stamp) const;
  /// Empty unless `text` is exactly what this build has printed with the same `stamp`.
  [[nodiscard]] static std::optional<ProbeFindings> parse(const std::string& text, const std::string& stamp);
};

}  // namespace tidepool::pipeline
