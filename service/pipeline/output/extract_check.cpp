#include "service/pipeline/output/extract_check.h"

#include <fmt/format.h>

#include "service/pipeline/file_io.h"
#include "service/pipeline/input/demux/container_reader.h"
#include "service/pipeline/output/container.h"
#include "service/pipeline/storage/file_source.h"

namespace tidepool::pipeline {
namespace {

/// Counts the arrows between the cues' times. libavformat's demuxers would hold the whole file in memory.
std::uint64_t count_cue_arrows(const StagedFile& file) {
  constexpr std::string_view arrow = " --> ";
  constexpr Bytes block = kib(64);
  std::uint64_t arrows = 0;
  for (Bytes offset; offset < file.size(); offset += block) {
    const std::string text = read_at(file.file(), offset, block.count() + arrow.size() - 1);
    for (std::size_t at = text.find(arrow); at != std::string::npos; at = text.find(arrow, at + 1)) {
      ++arrows;
    }
  }
  return arrows;
}

Result<Bytes> audio_payload_of(ContainerReader& reader) {
  Bytes payload;
  Result<Packet> packet;
  for (packet = reader.next(); packet && *packet; packet = reader.next()) {
    payload += Bytes{bytes_of(**packet).size()};
  }
  return packet.map([&](const Packet& /*none*/) { return payload; });
}

}  // namespace

Result<> check_extract(const StagedFile& file, std::uint64_t packets, Bytes payload,
                       const std::stop_token& stop) {
  const Container& container = *container_of(file.destination().location.text());
  const std::string name = file.destination().shown_path();
  if (container.is_subtitle_file()) {
    const std::uint64_t cues = count_cue_arrows(file);
    return cues >= packets ? Result<>{}
                           : fail(errc::output_incomplete,
                                  fmt::format("'{}' has {} cues, and should have {}", name, cues, packets));
  }
  FileSource written{file.file(), name};
  const AVInputFormat* demuxer =
      av_find_input_format(container.is_muxed_by("opus") ? "ogg" : container.muxer);
  const Result<Bytes> found =
      ContainerReader::open(written, name, stop, {InputFormat::of(demuxer)})
          .and_then([](const std::unique_ptr<ContainerReader>& reader) { return audio_payload_of(*reader); });
  if (!found) {
    return found.error().is(errc::cancelled)
               ? fail(found.error())
               : fail(errc::output_incomplete, "the output cannot be read back: " + found.error().message);
  }
  // Bytes are compared because a demuxer cuts these formats into packets of its own. It may skip junk that
  // was copied along with the frames.
  if (*found < payload - payload / 100) {
    return fail(errc::output_incomplete, fmt::format("'{}' has {} bytes of audio, and should have {}", name,
                                                     found->count(), payload.count()));
  }
  return {};
}

}  // namespace tidepool::pipeline
