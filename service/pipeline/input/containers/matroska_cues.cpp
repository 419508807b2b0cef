// Reads the durations of subtitles from a Matroska file's index. libavformat keeps only their start times.
#include <algorithm>

#include "service/pipeline/input/containers/container_header.h"
#include "service/pipeline/input/containers/matroska_elements.h"

namespace tidepool::pipeline {
namespace {

/// A part of a file that is held in memory, since parsing it takes many small reads.
class LoadedElement final : public Source {
 public:
  explicit LoadedElement(std::string bytes) : bytes_(std::move(bytes)) {}

  [[nodiscard]] std::optional<Bytes> size() const override { return Bytes{bytes_.size()}; }
  [[nodiscard]] Result<std::size_t> read(Bytes offset, std::span<char> into,
                                         const std::stop_token& /*stop*/) override {
    return bytes_.copy(into.data(), into.size(), std::min<std::uint64_t>(offset.count(), bytes_.size()));
  }

 private:
  std::string bytes_;
};

/// Returns the value of an element's child, or zero if it has no such child.
std::uint64_t matroska_field(const ByteReader& file, const matroska::Element& parent, std::uint64_t wanted) {
  std::uint64_t value = 0;
  matroska::for_each_element(file, parent, [&](const matroska::Element& field) {
    if (field.id == wanted) {
      value = file.number_at(field.body, std::min<std::uint64_t>(field.end - field.body, 8));
    }
  });
  return value;
}

}  // namespace

std::optional<std::uint64_t> first_matroska_subtitle_at(const ByteReader& file, const ContainerHeader& header,
                                                        std::uint64_t time) {
  using matroska::Element;
  constexpr std::uint64_t cue_time = 0xb3;
  constexpr std::uint64_t cue_track_positions = 0xb7;
  constexpr std::uint64_t cue_track = 0xf7;
  constexpr std::uint64_t cue_duration = 0xb2;
  if (header.cues == Bytes{}) {
    return std::nullopt;
  }
  LoadedElement loaded{file.at(header.cues_offset, header.cues.count())};
  const ByteReader index{loaded, {}};
  const std::optional<Element> cues = matroska::element_at(index, Element::whole(index), 0);
  if (!cues || cues->end != header.cues.count()) {
    return std::nullopt;
  }
  std::set<std::uint64_t> unlisted = header.lasting_subtitles;
  std::uint64_t first = time;
  matroska::for_each_element(index, *cues, [&](const Element& point) {
    matroska::for_each_element(index, point, [&](const Element& entry) {
      const std::uint64_t duration =
          entry.id == cue_track_positions ? matroska_field(index, entry, cue_duration) : 0;
      if (duration == 0) {
        return;
      }
      unlisted.erase(matroska_field(index, entry, cue_track));
      if (const std::uint64_t start = matroska_field(index, point, cue_time);
          start < first && duration >= time - start) {
        first = start;
      }
    });
  });
  return unlisted.empty() ? std::optional{first} : std::nullopt;
}

}  // namespace tidepool::pipeline
