#include <fmt/format.h>
#include <tidepool/pipeline/media.h>

#include "service/pipeline/graph/element_spec.h"
#include "service/pipeline/input/coding.h"
#include "service/pipeline/input/probe/track_probe.h"
#include "service/pipeline/input/seek/read_plan.h"
#include "service/pipeline/run_context.h"
#include "service/pipeline/spec/location.h"
#include "service/pipeline/storage/stores.h"

namespace tidepool {
namespace {

using namespace pipeline;

/// QuickTime and MXF store the timecode on a track. Other formats have it among the file's tags.
std::string timecode_of(const ContainerReader& reader) {
  for (const AVStream* stream : reader.streams()) {
    if (std::string timecode = entry_of(stream->metadata, "timecode"); !timecode.empty()) {
      return timecode;
    }
  }
  return entry_of(reader.context().metadata, "timecode");
}

Result<MediaInfo> describe(ContainerReader& reader, const Source& file, const std::string& name,
                           bool is_local) {
  if (const Result<> analyzed = reader.analyze(); !analyzed) {
    return fail(analyzed.error());
  }
  // A cue takes about 20 bytes in the file, and about ten times that while it is loaded.
  constexpr std::uint64_t cue_growth = 12;
  MediaInfo info{reader.format().name};
  InputDetails details{.memory = memory_of(reader),
                       .seek_memory = reader.header().cues * cue_growth,
                       .indexed = reader.format().has(InputFormat::indexed),
                       .is_remote = !is_local,
                       .unbounded_index = reader.format().has(InputFormat::unbounded_index),
                       .attachments = reader.header().attachments};
  // Measuring the length opens a second demuxer, which loads its own copy of the cover art and tags.
  Result<LengthEstimate> lengths;
  const auto measure = [&] {
    lengths = measure_length(reader);
    const auto frames = lengths && is_local ? count_frames(reader, *lengths) : std::nullopt;
    details.max_frames = frames > 0U ? frames : std::nullopt;
  };
  return reader.ceiling()
      .enforce(details.memory.kept, measure)
      .and_then([&] { return lengths; })
      .and_then([&](const LengthEstimate& measured) {
        info.duration = measured.duration;
        details.span = measured.span;
        details.content = measured.content;
        return probe_tracks(reader, measured.widest_layouts, name, info, details);
      })
      .map([&] {
        info.size = file.size().value_or(Bytes{});
        details.version = file.version();
        details.seekable = can_seek(reader, info);
        details.expected_length = expected_length_of(*lengths, info);
        details.timecode = timecode_of(reader);
        if (details.timecode.empty() && info.video) {
          details.timecode = coding_of(*info.video).timecode;
        }
        info.details = std::make_shared<const InputDetails>(std::move(details));
        return std::move(info);
      });
}

/// Reports an unreadable file as truncated if it is shorter than its header declares.
Error explain_truncation(Error error, const ByteReader& file, const InputFormat& format,
                         const std::string& name) {
  const Bytes declared = error.is(errc::input_corrupt)
                             ? read_header(file, format.demuxer).declared_size.value_or(Bytes{})
                             : Bytes{};
  if (declared.count() <= file.size() || declared.overflowed()) {
    return error;
  }
  return fail(errc::input_truncated,
              fmt::format("'{}' is truncated: it has {} of {} bytes, and no track can be read from them",
                          name, file.size(), declared.count()),
              "/input")
      .value();
}

}  // namespace

Result<MediaInfo> probe(const std::filesystem::path& input, const std::stop_token& stop) {
  return with_probe_room(Bytes::overflow(), [&](Bytes room) { return probe_in({}, input, stop, {room}); });
}

Result<MediaInfo> pipeline::probe_in(const Root& root, const std::filesystem::path& input,
                                     const std::stop_token& stop, const ProbeLimit& limit) {
  const Location location{input};
  const std::string name = location.shown();
  const bool is_local = location.is_local();
  // A download has threads, whose stacks are allocated whole.
  const MemoryCeiling ceiling{limit, name, is_local ? Bytes{} : mib(24)};
  return initialise()
      .and_then([&] { return open_input(root, input, stop); })
      .and_then([&](const std::shared_ptr<Source>& file) {
        return detect_format(*file, name, stop).and_then([&](const InputFormat* format) {
          return ContainerReader::open(*file, name, stop, {format, ceiling})
              .and_then([&](const std::unique_ptr<ContainerReader>& reader) {
                return describe(*reader, *file, name, is_local);
              })
              .map_error([&](Error error) {
                return explain_truncation(std::move(error), {*file, stop}, *format, name);
              });
        });
      });
}

}  // namespace tidepool
