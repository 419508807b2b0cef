#include "service/pipeline/plan/probe_findings.h"

#include <cstring>
#include <ranges>
#include <tuple>
#include <type_traits>

#include <fmt/format.h>
#include <glib.h>

#include "gst-plugin/support/handles.h"
#include "service/pipeline/input/details.h"
#include "service/pipeline/plan/measurements/loaded_libraries.h"

namespace tidepool::pipeline {
namespace {

// A structured binding must name every member, so a struct that gains one does not compile until it is
// listed.
#define TIDEPOOL_MEMBERS(Type, ...)                       \
  template <class T>                                      \
    requires std::is_same_v<std::remove_const_t<T>, Type> \
  auto members_of(T& whole) {                             \
    auto& [__VA_ARGS__] = whole;                          \
    return std::tie(__VA_ARGS__);                         \
  }
TIDEPOOL_MEMBERS(Fraction, numerator, denominator)
TIDEPOOL_MEMBERS(VideoTrack, codec, width, height, pixel_aspect, orientation, frame_rate, bit_depth, chroma,
                 interlaced, hdr, full_range, decoder_frames, timed, stream, coding)
TIDEPOOL_MEMBERS(AudioTrack, codec, channels, sample_rate, language, channel_layout, stream)
TIDEPOOL_MEMBERS(SubtitleTrack, codec, language, text, stream)
TIDEPOOL_MEMBERS(MediaInfo, format, size, duration, video, audio, other_tracks, subtitles, details)
TIDEPOOL_MEMBERS(Crop, left, top, right, bottom)
TIDEPOOL_MEMBERS(Projection, spherical, stereo, plain_stereo, anaglyph)
TIDEPOOL_MEMBERS(BitstreamStats, done, complete, reorder_depth, longest_reordered_run, timed_in_stored_order,
                 has_bad_decoding_times, start_delay, starts_hidden, has_open_gops, has_damage, sets_change,
                 sequence_changes, largest_packet, average_bitrate, peak_bitrate, peak_frame_rate,
                 longest_gop, longest_gop_time, even_gop)
TIDEPOOL_MEMBERS(Coding, parsed_caps, stored_caps, smallest_block, copied, cropped_at_corner,
                 container_has_aspect, extra_references, wavefronts, bottom_field_first, interlaced_midway,
                 separate_alpha, crop, projection, timecode, dynamic_hdr, dolby_only_profile,
                 has_dolby_record, profile, coded_aspect, has_coded_colour, has_palette, has_cuts, stats)
TIDEPOOL_MEMBERS(AudioCoding, bits, floating_point, profile, first_channels, bitrate_kbps, length)
TIDEPOOL_MEMBERS(Attachment, name, is_font, offset, size)
TIDEPOOL_MEMBERS(DemuxerMemory, kept, transient, picture, packets)
TIDEPOOL_MEMBERS(InputDetails::PacketEstimate, count, rate)
TIDEPOOL_MEMBERS(InputDetails, version, memory, seek_memory, indexed, seekable, is_remote, unbounded_index,
                 expected_length, span, content, packets, max_frames, attachments, dispositions, telemetry,
                 audio, metadata_tracks, ambisonic, undecodable_audio, timecode, side_inputs)
TIDEPOOL_MEMBERS(ProbeFindings, media, room, stats)
#undef TIDEPOOL_MEMBERS

template <class T>
concept HasListedMembers = requires(T& whole) { members_of(whole); };
/// Numbers, enumerations, durations and sizes pass as their bytes.
template <class T>
concept PassesAsBytes = std::is_scalar_v<T> || std::is_same_v<T, Bytes> || requires { typename T::period; };

class FindingsWriter {
 public:
  template <PassesAsBytes T>
  void put(const T& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  template <HasListedMembers T>
  void put(const T& whole) {
    std::apply([&](const auto&... member) { (put(member), ...); }, members_of(whole));
  }
  template <std::ranges::sized_range T>
  void put(const T& items) {
    put(static_cast<std::uint32_t>(items.size()));
    for (const auto& item : items) {
      put(item);
    }
  }
  template <class Key, class Value>
  void put(const std::pair<Key, Value>& entry) {
    put(entry.first);
    put(entry.second);
  }
  template <class T>
  void put(const std::optional<T>& maybe) {
    put_if_any(maybe);
  }
  template <class T>
  void put(const std::shared_ptr<const T>& maybe) {
    put_if_any(maybe);
  }
  /// Side inputs belong to a job, and not to its input.
  void put(const std::shared_ptr<const ProbedSideInputs>& /*unused*/) {}

  std::string bytes;

 private:
  void put_if_any(const auto& maybe) {
    put(static_cast<bool>(maybe));
    if (maybe) {
      put(*maybe);
    }
  }
};

/// Reads into values that are still empty. It reads nothing beyond the end of its bytes.
class FindingsReader {
 public:
  explicit FindingsReader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool has_read_all() const { return is_whole_ && rest_.empty(); }

  template <PassesAsBytes T>
  void get(T& value) {
    is_whole_ = is_whole_ && rest_.size() >= sizeof value;
    if (is_whole_) {
      std::memcpy(static_cast<void*>(&value), rest_.data(), sizeof value);
      rest_.remove_prefix(sizeof value);
    }
  }
  template <HasListedMembers T>
  void get(T& whole) {
    std::apply([&](auto&... member) { (get(member), ...); }, members_of(whole));
  }
  template <std::ranges::sized_range T>
  void get(T& items) {
    items.clear();
    for (auto count = next<std::uint32_t>(); count > 0 && is_whole_; --count) {
      if constexpr (requires { typename T::mapped_type; }) {
        get(items[next<typename T::key_type>()]);
      } else {
        items.insert(items.end(), next<typename T::value_type>());
      }
    }
  }
  template <class T>
  void get(std::optional<T>& maybe) {
    maybe = next<bool>() ? std::optional{next<T>()} : std::nullopt;
  }
  template <class T>
  void get(std::shared_ptr<const T>& maybe) {
    maybe = next<bool>() ? std::make_shared<const T>(next<T>()) : nullptr;
  }
  void get(std::shared_ptr<const ProbedSideInputs>& /*unused*/) {}

 private:
  template <class T>
  T next() {
    T value{};
    get(value);
    return value;
  }

  std::string_view rest_;
  bool is_whole_ = true;
};

/// The checksum covers the libraries, since an upgrade can replace them between two workers of one service.
std::string signed_findings(const std::string& encoded, const std::string& stamp) {
  const std::string covered = fmt::format("{}\n{}\n{}", media_library_builds(), stamp, encoded);
  return gst::take_string(
             g_compute_checksum_for_string(G_CHECKSUM_SHA256, covered.data(), std::ssize(covered))) +
         ' ' + encoded;
}

}  // namespace

std::string ProbeFindings::print(const std::string& stamp) const {
  FindingsWriter writer;
  writer.put(*this);
  const auto* bytes = reinterpret_cast<const guchar*>(writer.bytes.data());
  return signed_findings(gst::take_string(g_base64_encode(bytes, writer.bytes.size())), stamp);
}

std::optional<ProbeFindings> ProbeFindings::parse(const std::string& text, const std::string& stamp) {
  std::string bytes = text.substr(text.find(' ') + 1);  // npos wraps to 0.
  if (bytes.size() < 2 || signed_findings(bytes, stamp) != text) {
    return std::nullopt;
  }
  gsize size = 0;
  g_base64_decode_inplace(bytes.data(), &size);
  FindingsReader reader{{bytes.data(), size}};
  ProbeFindings findings;
  reader.get(findings);
  return reader.has_read_all() ? std::optional{std::move(findings)} : std::nullopt;
}

}  // namespace tidepool::pipeline
