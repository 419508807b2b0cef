#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "gst-plugin/support/ffmpeg_versions.h"
#include "service/pipeline/input/containers/container_header.h"
#include "service/pipeline/input/containers/mp4_boxes.h"

namespace tidepool::pipeline {
namespace {

using namespace mp4;

/// What libavformat keeps for each sample besides its index entry. The composition offset applies only to
/// tracks with reordered frames.
constexpr Bytes composition_offset_bytes{ffmpeg::keeps_times_of_mp4_samples ? 0 : 8};
constexpr Bytes sample_times_bytes{ffmpeg::keeps_times_of_mp4_samples ? 12 : 0};
constexpr Bytes mp4_sample_bytes = index_entry_bytes + sample_times_bytes;

/// Only these types count towards the declared size. Cameras and taggers append private data, which can look
/// like the header of any other box.
bool is_top_level(std::string_view type) {
  constexpr std::array types{"ftyp", "styp", "moov", "moof", "mdat", "mfra", "sidx", "ssix",
                             "free", "skip", "wide", "meta", "uuid", "emsg", "prft", "pdin"};
  return std::ranges::count(types, type) > 0;
}

class Mp4HeaderParser {
 public:
  explicit Mp4HeaderParser(const ByteReader& file) : file_(file) {}

  ContainerHeader read() {
    const Box whole = Box::whole(file_);
    std::uint64_t declared_end = 0;
    std::uint64_t end = 0;
    while (const std::optional<Box> box = box_at(file_, whole, end)) {
      if (box->type == "moov" && header_.tracks.empty()) {
        read_movie(*box);
      } else if (box->type == "sidx") {
        read_segment_index(*box);
      } else if (box->type == "moof") {
        count_fragment(*box);
      }
      end = skip_indexed_fragments(box->end);
      declared_end = is_top_level(box->type) ? end : declared_end;
    }
    header_.declared_size =
        Bytes{std::max(declared_end, header_.fragment_bounds.empty() ? 0 : header_.fragment_bounds.back())};
    for (const auto& [id, track] : header_.tracks) {
      header_.tables.kept += (mp4_sample_bytes + composition_offset_bytes) * track.fragment_samples;
    }
    constexpr Bytes fragment_bytes_per_track{96};
    header_.tables.kept += fragment_bytes_per_track * (header_.tracks.size() + 1) * fragments_;
    if (fragmented_ && declared_end < file_.size()) {
      header_.unreadable_from = std::min(end, declared_end);
    }
    // `EditListPlayer` opens another demuxer for each track.
    if (needs_edit_list_player(header_)) {
      header_.tables.kept = header_.tables.kept * (header_.tracks.size() + 1);
    }
    return std::move(header_);
  }

 private:
  /// Reads the field after the two dates: the time scale in a `mvhd`, or the track id in a `tkhd`.
  [[nodiscard]] std::uint64_t field_after_dates(const Box& box) const {
    return file_.number_at(box.body + (file_.number_at(box.body, 1) == 1 ? 20 : 12), 4);
  }

  [[nodiscard]] double signed_at(std::uint64_t offset) const {
    return static_cast<std::int32_t>(file_.number_at(offset, 4));
  }

  void read_movie(const Box& movie) {
    if (const auto head = find_box(file_, movie, {"mvhd"})) {
      time_base_.den = static_cast<int>(std::clamp<std::uint64_t>(field_after_dates(*head), 1, INT32_MAX));
      header_.movie_tick = time_of(1, time_base_).value_or(Time{});
    }
    for_each_box(file_, movie, [&](const Box& box) {
      fragmented_ = fragmented_ || box.type == "mvex";
      if (box.type == "trak") {
        read_track(box);
      }
    });
  }

  void read_track(const Box& box) {
    // libavformat refuses a file with more streams than this.
    constexpr std::size_t max_tracks = 1000;
    const auto head = find_box(file_, box, {"tkhd"});
    const auto handler = find_box(file_, box, {"mdia", "hdlr"});
    const auto tables = find_box(file_, box, {"mdia", "minf", "stbl"});
    if (!head || !handler || !tables || header_.tracks.size() == max_tracks) {
      return;
    }
    TrackHeader& track = header_.tracks[field_after_dates(*head)];
    const std::string kind = file_.at(handler->body + 8, 4);
    const auto edits = find_box(file_, box, {"edts", "elst"});
    track.is_subtitle = kind == "sbtl" || kind == "text";
    if (edits && (kind == "vide" || kind == "soun" || track.is_subtitle)) {
      track.edits = read_edits(*edits);
    }
    if (const auto descriptions = find_box(file_, *tables, {"stsd"})) {
      for_each_box(file_, descriptions->after_fields(8), [&](const Box& entry) {
        if (kind == "vide") {
          read_aperture(entry, track);
        } else if (kind == "soun") {
          read_audio_entry(entry, track);
        }
      });
    }
    count_tables(*tables, track, kind == "soun", edits.has_value());
  }

  [[nodiscard]] std::vector<EditEntry> read_edits(const Box& list) {
    const std::size_t width = file_.number_at(list.body, 1) == 1 ? 8 : 4;
    const std::size_t entry_size = 2 * width + 4;
    std::vector<EditEntry> edits;
    // Reading stops one entry past the limit, which is enough for `check_edits` to reject the file.
    for (std::uint64_t at = list.body + 8;
         at + entry_size <= std::min(list.end, file_.size()) && edit_count_ <= max_edits;
         at += entry_size, ++edit_count_) {
      const auto duration = static_cast<std::int64_t>(file_.number_at(at, width));
      const std::uint64_t start = file_.number_at(at + width, width);
      const bool empty = start >> (8 * width - 1) != 0;
      edits.push_back({std::max(time_of(duration, time_base_).value_or(Time{}), Time{}),
                       empty ? std::nullopt : std::optional{static_cast<std::int64_t>(start)},
                       signed_at(at + 2 * width) / 65536});
    }
    return edits;
  }

  /// A `clap` box gives the aperture's size, and the offset of its centre from the picture's centre.
  void read_aperture(const Box& entry, TrackHeader& track) const {
    const Box extensions = entry.after_fields(78);
    const auto box = find_box(file_, extensions, {"clap"});
    if (!box || track.aperture) {
      return;
    }
    const auto fraction = [&](std::uint64_t index) {
      return signed_at(box->body + 8 * index) / std::max(signed_at(box->body + 8 * index + 4), 1.0);
    };
    const auto side = [&](std::uint64_t at) {
      return static_cast<double>(file_.number_at(entry.body + at, 2));
    };
    track.aperture = {(side(24) - fraction(0)) / 2 + fraction(2), (side(26) - fraction(1)) / 2 + fraction(3),
                      fraction(0), fraction(1)};
    track.has_display_size = !find_box(file_, extensions, {"pasp"});
  }

  /// libavformat 5.1 ignores the sample size in the `pcmC` box of ISO/IEC 23003-5, and does not know `fpcm`.
  /// The sample entry is therefore patched to QuickTime's equivalent type. libavformat still takes the byte
  /// order from `pcmC`, which is correct.
  void read_audio_entry(const Box& entry, TrackHeader& track) {
    const Box extensions = entry.after_fields(28);
    track.ambisonic = track.ambisonic || find_box(file_, extensions, {"SA3D"});
    const auto format = find_box(file_, extensions, {"pcmC"});
    if (!format || ffmpeg::reads_iso_pcm) {
      return;
    }
    static const std::map<std::pair<std::string, std::uint64_t>, const char*> names{
        {{"ipcm", 24}, "in24"}, {{"ipcm", 32}, "in32"}, {{"fpcm", 32}, "fl32"}, {{"fpcm", 64}, "fl64"}};
    if (const auto name = names.find({entry.type, file_.number_at(format->body + 5, 1)});
        name != names.end()) {
      header_.patches.push_back({entry.start + 4, name->second});
    }
  }

  void read_durations(const Box& times, TrackHeader& track) const {
    constexpr std::uint64_t block_size = 65536;
    const std::uint64_t end = std::min(times.end, file_.size());
    for (std::uint64_t at = times.body + 8; at < end; at += block_size) {
      const std::string block = file_.at(at, std::min(block_size, end - at));
      for (std::size_t entry = 0; entry + 8 <= block.size(); entry += 8) {
        const std::uint64_t duration = big_endian(std::string_view{block}.substr(entry + 4, 4));
        track.longest_sample = std::max(track.longest_sample, duration);
        track.media_length += duration * big_endian(std::string_view{block}.substr(entry, 4));
      }
    }
  }

  /// Rejects an impossible sample count, for which libavformat would allocate an index without checking.
  [[nodiscard]] std::uint64_t checked_count(std::uint64_t samples) {
    if (samples > file_.size()) {
      header_.error =
          fail(errc::input_corrupt,
               fmt::format("the input's index is damaged: it claims {} samples in a file of {} bytes",
                           samples, file_.size()),
               "/input")
              .value();
    }
    return samples;
  }

  void count_tables(const Box& tables, TrackHeader& track, bool audio, bool edited) {
    std::uint64_t samples = 0;
    std::uint64_t chunks = 0;
    bool one_tick_each = false;
    Bytes entry = mp4_sample_bytes;
    Bytes loaded;
    for_each_box(file_, tables, [&](const Box& box) {
      loaded += Bytes{std::min(box.end, file_.size()) - box.start};
      if (box.type == "stsz" || box.type == "stz2") {
        samples = file_.number_at(box.body + 8, 4);
      } else if (box.type == "stco" || box.type == "co64") {
        chunks = file_.number_at(box.body + 4, 4);
      } else if (box.type == "stts") {
        one_tick_each = file_.number_at(box.body + 4, 4) == 1 && file_.number_at(box.body + 12, 4) == 1;
        read_durations(box, track);
      } else if (box.type == "ctts") {
        entry = mp4_sample_bytes + composition_offset_bytes;
      }
    });
    // Uncompressed audio is indexed in blocks of up to 1024 samples.
    const Bytes index = entry * checked_count(audio && one_tick_each ? samples / 1024 + chunks : samples);
    header_.tables.kept += index;
    // libavformat widens the tables' entries as it loads them, and applies an edit list to a copy of the
    // index.
    header_.tables.transient = std::max(header_.tables.transient, loaded * 2 + (edited ? index : Bytes{}));
  }

  void count_fragment(const Box& fragment) {
    ++fragments_;
    for_each_box(file_, fragment, [&](const Box& track) {
      auto known = header_.tracks.end();
      for_each_box(file_, track.type == "traf" ? track : Box{}, [&](const Box& run) {
        known = run.type == "tfhd" ? header_.tracks.find(file_.number_at(run.body + 4, 4)) : known;
        if (run.type == "trun" && known != header_.tracks.end()) {
          known->second.fragment_samples += checked_count(file_.number_at(run.body + 4, 4));
        }
      });
    });
  }

  void read_segment_index(const Box& index) {
    constexpr std::size_t entry_size = 12;
    const std::size_t width = file_.number_at(index.body, 1) == 0 ? 4 : 8;
    const std::uint64_t count_at = index.body + 12 + 2 * width + 2;
    const std::string entries = file_.at(count_at + 2, entry_size * file_.number_at(count_at, 2));
    std::vector<std::uint64_t>& bounds = header_.fragment_bounds;
    bounds = {index.end + std::min(file_.number_at(index.body + 12 + width, width), file_.size())};
    for (std::size_t entry = 0; entry + entry_size <= entries.size(); entry += entry_size) {
      bounds.push_back(bounds.back() +
                       (big_endian(std::string_view{entries}.substr(entry, 4)) & 0x7fff'ffffU));
    }
  }

  /// Returns the offset of the next box to read after one that ends at `offset`. In a remote file each
  /// fragment costs a request. So if a segment index lists the fragments, only the first few are read, and
  /// the rest are assumed to have 1.5 times as many samples each.
  [[nodiscard]] std::uint64_t skip_indexed_fragments(std::uint64_t offset) {
    constexpr std::size_t counted = 32;
    const std::vector<std::uint64_t>& bounds = header_.fragment_bounds;
    // libavformat trusts only an index that covers the whole file. Otherwise it reads every fragment anyway.
    if (bounds.size() <= 2 * counted || offset != bounds[counted] || bounds.back() < file_.size() / 10 * 9) {
      return offset;
    }
    const auto scaled = [&](std::uint64_t count) { return count * bounds.size() * 3 / (2 * counted); };
    fragments_ = scaled(fragments_);
    for (auto& [id, track] : header_.tracks) {
      track.fragment_samples = scaled(track.fragment_samples);
    }
    return bounds.back();
  }

  const ByteReader& file_;
  ContainerHeader header_;
  AVRational time_base_{1, 1};
  bool fragmented_ = false;
  std::uint64_t fragments_ = 0;
  std::size_t edit_count_ = 0;
};

}  // namespace

ContainerHeader read_mp4_header(const ByteReader& file) { return Mp4HeaderParser{file}.read(); }

}  // namespace tidepool::pipeline
