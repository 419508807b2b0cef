#include "service/pipeline/input/demux/duration.h"

#include <algorithm>

#include <fmt/format.h>

namespace tidepool::pipeline {

using namespace std::chrono_literals;

std::optional<Time> duration_of(const AVFormatContext& file) {
  const std::optional<Time> duration = time_of(file.duration, {1, AV_TIME_BASE});
  return duration > 0ns ? duration : std::nullopt;
}

std::optional<Time> reported_length(const ContainerReader& reader) {
  const InputFormat& format = reader.format();
  const Time start = std::max(reader.start().value_or(0ns), 0ns);
  std::optional<Time> edited;
  for (const AVStream* stream : reader.streams()) {
    if (const EditListPlayer* player = reader.player_of(*stream);
        player != nullptr && !is_subtitle(*stream)) {
      edited = std::max(edited.value_or(0ns), player->extent().end - start);
    }
  }
  const std::optional<Time> stated = duration_of(reader.context());
  if (edited || !stated || format.has(InputFormat::untimed)) {
    return edited;
  }
  // Some programs write the end time instead of the duration into a Matroska or FLV header.
  const bool is_end = reader.context().duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
                      !format.has_sample_tables() && start < *stated;
  return is_end ? *stated - start : *stated;
}

std::optional<Time> declared_length(const ContainerReader& reader) {
  const InputFormat& format = reader.format();
  if (reader.context().duration_estimation_method != AVFMT_DURATION_FROM_STREAM ||
      format.has(InputFormat::length_from_size) || (format.is_avi() && !reader.header().declared_size)) {
    return std::nullopt;
  }
  std::optional<Time> length = reported_length(reader);
  // For a truncated AVI, the demuxer scales the duration down to the file's size but keeps the declared frame
  // count.
  for (const AVStream* stream : reader.streams()) {
    if (format.is_avi() && is_video(*stream) && length) {
      length = std::max(length, time_of(stream->nb_frames, stream->time_base));
    }
  }
  return length;
}

Result<> check_truncation(const ContainerReader& reader) {
  const Bytes size{reader.bytes().size()};
  const Bytes declared = reader.header().declared_size.value_or(size);
  // A job may never lose more than a tenth of its input.
  if (declared - size > declared / 10) {
    return fail(
        errc::input_truncated,
        fmt::format("the input is truncated: it has {} of {} bytes. Set allow_truncated to transcode what "
                    "there is",
                    size.count(), declared.count()),
        "/input");
  }
  return {};
}

}  // namespace tidepool::pipeline
