#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include <tidepool/pipeline/errors.h>

#include "service/pipeline/input/containers/attachment.h"
#include "service/pipeline/input/containers/byte_reader.h"
#include "service/pipeline/libav/times.h"

// The parts of a container's header that Tidepool parses itself, before libavformat opens the file: those
// that FFmpeg 5.1 does not expose, and those that decide whether the file can be opened within the budget.
namespace tidepool::pipeline {

/// Bytes that the demuxer reads in place of the file's own.
struct BytePatch {
  std::uint64_t offset = 0;
  std::string bytes;
};

/// A source with some of its bytes replaced. The source and the patches must outlive it.
class PatchedSource final : public Source {
 public:
  PatchedSource(Source& source, std::span<const BytePatch> patches) : source_(source), patches_(patches) {}

  [[nodiscard]] std::optional<Bytes> size() const override { return source_.size(); }

  [[nodiscard]] Result<std::size_t> read(Bytes offset, std::span<char> into,
                                         const std::stop_token& stop) override {
    return source_.read(offset, into, stop).map([&](std::size_t count) {
      for (const BytePatch& patch : patches_) {
        const std::uint64_t first = std::max(patch.offset, offset.count());
        const std::uint64_t end = std::min(patch.offset + patch.bytes.size(), offset.count() + count);
        if (first < end) {
          patch.bytes.copy(&into[first - offset.count()], end - first, first - patch.offset);
        }
      }
      return count;
    });
  }

 private:
  Source& source_;
  std::span<const BytePatch> patches_;
};

/// An entry of an MP4 edit list.
struct EditEntry {
  Time duration{};
  /// The start in the track's media, in the track's time base. An empty edit has none.
  std::optional<std::int64_t> media_start;
  double rate = 1;

  [[nodiscard]] bool has_media() const { return media_start.has_value(); }
};

/// The rectangle of the stored picture that the container wants displayed, in pixels.
struct Aperture {
  double left = 0;
  double top = 0;
  double width = 0;
  double height = 0;
};

struct TrackHeader {
  std::optional<Aperture> aperture;
  /// The container gives a display size. libavformat derives the pixel aspect ratio from that and the
  /// uncropped size.
  bool has_display_size = false;
  std::vector<EditEntry> edits;
  bool is_subtitle = false;
  bool ambisonic = false;
  /// The number of samples in all fragments of an MP4.
  std::uint64_t fragment_samples = 0;
  /// The total duration of the samples in an MP4's tables, and that of the longest sample, in the track's
  /// time base.
  std::uint64_t media_length = 0;
  std::uint64_t longest_sample = 0;
};

/// The size of libavformat's `AVIndexEntry`, plus the sixteenth by which it over-allocates its arrays.
inline constexpr Bytes index_entry_bytes{26};

/// What libavformat allocates for an MP4's sample tables while it opens the file.
struct TableMemory {
  /// Held until the file is closed.
  Bytes kept;
  /// Held briefly while the file is opened. libavformat reserves the same amount again without touching it.
  Bytes transient;
};

struct ContainerHeader {
  /// The file size according to the outermost structure, unless the writer left it unset.
  std::optional<Bytes> declared_size;
  /// The offset in a fragmented MP4 at which the boxes become unreadable. Later fragments cannot be found.
  std::optional<std::uint64_t> unreadable_from;
  /// If the file has a segment index: the offset of each fragment, followed by the end of the last.
  std::vector<std::uint64_t> fragment_bounds;
  std::vector<BytePatch> patches;
  /// The key is the track id in MP4, and the index among the video tracks in Matroska.
  std::map<std::uint64_t, TrackHeader> tracks;
  /// The unit to which an MP4's edit durations are rounded.
  Time movie_tick{};
  TableMemory tables;
  std::vector<Attachment> attachments;
  /// The size of a Matroska file's cues, which libavformat loads at the first seek.
  Bytes cues;
  /// The offset of those cues, and the numbers of the subtitle tracks whose blocks have durations.
  std::uint64_t cues_offset = 0;
  std::set<std::uint64_t> lasting_subtitles;
  /// Set if the file must be rejected before libavformat opens it.
  std::optional<Error> error;
};

/// The limit for the edits of all tracks together.
inline constexpr std::size_t max_edits = 100'000;

/// Whether the file needs `EditListPlayer`. libavformat applies an edit list correctly only if it has a
/// single edit, optionally after an empty one, and if that does not start within a subtitle track.
[[nodiscard]] bool needs_edit_list_player(const ContainerHeader& header);

/// `demuxer` is libavformat's name for the format. Fields that cannot be parsed keep their defaults.
[[nodiscard]] ContainerHeader read_header(const ByteReader& file, std::string_view demuxer);

[[nodiscard]] ContainerHeader read_mp4_header(const ByteReader& file);
[[nodiscard]] ContainerHeader read_matroska_header(const ByteReader& file);

/// Returns the start of the earliest subtitle that is on screen at `time`, or else `time`, both in the file's
/// ticks. Returns nothing unless the file's index lists the durations of the subtitles.
[[nodiscard]] std::optional<std::uint64_t> first_matroska_subtitle_at(const ByteReader& file,
                                                                      const ContainerHeader& header,
                                                                      std::uint64_t time);

}  // namespace tidepool::pipeline
