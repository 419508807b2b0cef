#pragma once

#include <map>

#include "service/pipeline/drawing/cue_reader.h"
#include "service/pipeline/probe_limit.h"
#include "service/pipeline/storage/root.h"

// The files that a job reads besides its input: the images of overlays, and subtitles to burn in.
namespace tidepool::pipeline {

/// What the probe found out about one side input.
struct ProbedSideInput {
  /// The file's `Source::version` and size, which it must still have when the job runs.
  std::string version;
  Bytes size;
  /// The most that reading and decoding the file takes.
  Bytes memory;
  /// For an image: its upright size.
  PixelSize image;
  /// For subtitles: their kind, the size of their styles and of any fonts in them, and whether there are such
  /// fonts.
  CueKind kind = CueKind::plain_text;
  Bytes header;
  bool has_fonts = false;
};

/// Each map's key is the path as the job gives it.
struct ProbedSideInputs {
  std::map<std::filesystem::path, ProbedSideInput> images;
  std::map<std::filesystem::path, ProbedSideInput> subtitles;
};

/// Checks that everything which the job draws can be drawn, and returns `input` with the findings in its
/// details. Each error names the field at fault. It fails with `probe_needs_room` as `probe_in` does.
[[nodiscard]] Result<MediaInfo> probe_side_inputs(const Root& root, const Job& job, MediaInfo input,
                                                  const std::stop_token& stop, const ProbeLimit& limit);

/// What `probe_side_inputs` found. It is empty if that was not called.
[[nodiscard]] const ProbedSideInputs& probed_side_inputs(const MediaInfo& input);

/// Fails if the job burns in a track that the input lacks or that cannot be drawn, or if it names a file that
/// was not probed, as the job of a plan that was edited may. It reads no file.
[[nodiscard]] Result<> check_drawings(const Job& job, const MediaInfo& input);

/// The job must have passed `check_drawings`.
[[nodiscard]] CueKind burned_cue_kind(const BurnedSubtitles& burned, const MediaInfo& input);

/// Fails with `invalid_job` if an output would replace a side input.
[[nodiscard]] Result<> check_side_inputs_are_kept(const Root& root, const Job& job);

}  // namespace tidepool::pipeline
