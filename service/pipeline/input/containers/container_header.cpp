#include "service/pipeline/input/containers/container_header.h"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

namespace tidepool::pipeline {
namespace {

using namespace std::string_view_literals;

/// A program that writes to a pipe cannot seek back to fill in a size, so it leaves zero or a huge value.
bool is_unset_size(std::uint64_t size) { return size == 0 || size >= 0x7fff'0000; }

/// A large AVI file consists of several RIFF chunks.
std::optional<Bytes> riff_size(const ByteReader& file) {
  if (const std::string head = file.at(0, 28); head.starts_with("RF64") && head.size() == 28) {
    return Bytes{little_endian(head.substr(20))} + Bytes{8};
  }
  Bytes end;
  for (std::string head = file.at(0, 8); head.size() == 8 && head.starts_with("RIFF");
       head = file.at(end.rounded_up(Bytes{2}).count(), 8)) {
    const std::uint64_t size = little_endian(head.substr(4));
    if (is_unset_size(size)) {
      return std::nullopt;
    }
    end = end.rounded_up(Bytes{2}) + Bytes{size + 8};
  }
  return end;
}

std::optional<Bytes> aiff_size(const ByteReader& file) {
  const std::uint64_t size = file.number_at(4, 4);
  return is_unset_size(size) ? std::nullopt : std::optional{Bytes{size + 8}};
}

/// The File Properties object holds the file size, unless its broadcast flag is set.
std::optional<Bytes> asf_size(const ByteReader& file) {
  const std::string head = file.at(0, kib(64).count());
  const std::size_t object = head.find("\xa1\xdc\xab\x8c\x47\xa9\xcf\x11\x8e\xe4\x00\xc0\x0c\x20\x53\x65"sv);
  constexpr std::size_t size_at = 40;
  constexpr std::size_t flags_at = 88;
  if (object == std::string::npos || object + flags_at >= head.size() || (head[object + flags_at] & 1) != 0) {
    return std::nullopt;
  }
  return Bytes{little_endian(head.substr(object + size_at, 8))};
}

/// Reads the size from the metadata, and the codec from the first video tag.
ContainerHeader read_flv_header(const ByteReader& file) {
  constexpr int tags_searched = 64;
  constexpr std::size_t tag_header = 11;
  constexpr unsigned video_tag = 9;
  constexpr unsigned script_tag = 18;
  ContainerHeader header;
  std::uint64_t offset = file.number_at(5, 4) + 4;
  for (int count = 0; count < tags_searched; ++count) {
    const std::string tag = file.at(offset, tag_header + 5);
    if (tag.size() < tag_header + 5) {
      break;
    }
    const std::uint64_t size = big_endian(tag.substr(1, 3));
    if (tag[0] == script_tag) {
      constexpr std::string_view key =
          "\0\x08"
          "filesize\0"sv;
      const std::string script = file.at(offset + tag_header, std::min(size, kib(4).count()));
      const std::size_t found = script.find(key);
      const auto value = std::bit_cast<double>(
          found == std::string::npos ? 0 : big_endian(script.substr(found + key.size(), 8)));
      if (value >= 1 && value < 1e15) {
        header.declared_size = Bytes{static_cast<std::uint64_t>(value)};
      }
    } else if (tag[0] == video_tag) {
      // Enhanced FLV sets the top bit and gives a FourCC. Some servers use codec id 12 for HEVC instead.
      const auto kind = static_cast<unsigned char>(tag[tag_header]);
      const std::string name = tag.substr(tag_header + 1);
      static const std::map<std::string, const char*> enhanced{
          {"hvc1", "HEVC"}, {"av01", "AV1"}, {"vp09", "VP9"}, {"avc1", "H.264"}};
      if (const bool is_enhanced = (kind & 0x80U) != 0; is_enhanced || (kind & 0xfU) == 12) {
        const char* codec = !is_enhanced ? "HEVC" : enhanced.contains(name) ? enhanced.at(name) : "enhanced";
        header.error =
            fail(
                errc::input_unsupported,
                fmt::format("the input has {} video in FLV, which this version of FFmpeg cannot read", codec),
                "/input")
                .value();
      }
      break;
    }
    offset += tag_header + size + 4;
  }
  return header;
}

}  // namespace

bool needs_edit_list_player(const ContainerHeader& header) {
  return std::ranges::any_of(header.tracks, [](const auto& track) {
    const std::vector<EditEntry>& edits = track.second.edits;
    const auto first = std::ranges::find_if(edits, &EditEntry::has_media);
    // libavformat moves the first whole sample of an edit to the edit's start. A cue lasts for seconds, so an
    // edit that starts within one would make all later cues that much too early.
    return edits.end() - first > 1 ||
           (track.second.is_subtitle && first != edits.end() && first->media_start > 0);
  });
}

ContainerHeader read_header(const ByteReader& file, std::string_view demuxer) {
  if (demuxer == "mov") {
    return read_mp4_header(file);
  }
  if (demuxer == "matroska") {
    return read_matroska_header(file);
  }
  if (demuxer == "flv") {
    return read_flv_header(file);
  }
  if (demuxer == "avi" || demuxer == "wav") {
    return {.declared_size = riff_size(file)};
  }
  if (demuxer == "aiff") {
    return {.declared_size = aiff_size(file)};
  }
  return {.declared_size = demuxer == "asf" ? asf_size(file) : std::nullopt};
}

}  // namespace tidepool::pipeline
