#pragma once

#include "service/pipeline/input/demux/container_reader.h"

// What a file's header says about its length. `ContainerReader::analyze` must have been called.
namespace tidepool::pipeline {

/// Returns `AVFormatContext::duration` if it is positive.
[[nodiscard]] std::optional<Time> duration_of(const AVFormatContext& file);
/// Returns libavformat's duration, corrected for edit lists and for a late start. It may be an estimate.
[[nodiscard]] std::optional<Time> reported_length(const ContainerReader& reader);
/// Returns the duration that the header declares, or nothing if libavformat could only estimate it.
[[nodiscard]] std::optional<Time> declared_length(const ContainerReader& reader);

/// Fails with `input_truncated` if so many bytes are missing that the job would fail after decoding the rest.
[[nodiscard]] Result<> check_truncation(const ContainerReader& reader);

}  // namespace tidepool::pipeline
