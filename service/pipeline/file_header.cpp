#include "service/pipeline/file_header.h"

#include <algorithm>
#include <bit>
#include <string>

#include "service/pipeline/av_reader.h"

namespace tidepool::pipeline {
namespace {

/// Shorter than `size` at the end of the file.
std::string read_at(const UniqueFd& file, Bytes offset, std::size_t size) {
  std::string data(size, '\0');
  const ssize_t got = ::pread(file.get(), data.data(), size, static_cast<off_t>(offset.count()));
  data.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
  return data;
}

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) {
    value = value << 8U | static_cast<unsigned char>(byte);
  }
  return value;
}

bool is_top_level_box(std::string_view type) {
  return type.size() == 4 &&
         std::ranges::all_of(type, [](char letter) { return letter >= 'a' && letter <= 'z'; });
}

/// Stops at anything that is not a box with a size.
Bytes end_of_boxes(const UniqueFd& file) {
  Bytes end;
  for (std::string header = read_at(file, end, 16); header.size() >= 8; header = read_at(file, end, 16)) {
    std::uint64_t size = big_endian(header.substr(0, 4));
    size = size == 1 ? big_endian(header.substr(8)) : size;
    if (size < 8 || !is_top_level_box(header.substr(4, 4))) {
      break;
    }
    end += Bytes{size};
  }
  return end;
}

FileHeader read_sample_tables(const UniqueFd& file) {
  FileHeader header{end_of_boxes(file)};
  const auto reader = open_with_libav(file);
  for (unsigned track = 0; reader && track < (*reader)->nb_streams; ++track) {
    AVStream* stream = (*reader)->streams[track];
    const AVMediaType type = stream->codecpar->codec_type;
    const int samples = avformat_index_get_entries_count(stream);
    const bool picture =
        (stream->disposition & (AV_DISPOSITION_ATTACHED_PIC | AV_DISPOSITION_TIMED_THUMBNAILS)) != 0;
    if (samples == 0 || picture || (type != AVMEDIA_TYPE_VIDEO && type != AVMEDIA_TYPE_AUDIO)) {
      continue;
    }
    // A single picture beside a sound track is a cover too.
    header.video_tracks += type == AVMEDIA_TYPE_VIDEO && samples > 1 ? 1 : 0;
    header.audio_tracks += type == AVMEDIA_TYPE_AUDIO ? 1 : 0;
    for (int i = 0; i < samples; ++i) {
      const AVIndexEntry* sample = avformat_index_get_entry(stream, i);
      header.size = std::max(*header.size, Bytes{static_cast<std::uint64_t>(sample->pos)} +
                                               Bytes{static_cast<std::uint64_t>(sample->size)});
    }
    // From the first sample, as a fragment's times need not start at zero.
    const std::int64_t first = std::max<std::int64_t>(avformat_index_get_entry(stream, 0)->timestamp, 0);
    const std::chrono::nanoseconds last{
        av_rescale_q(avformat_index_get_entry(stream, samples - 1)->timestamp - first, stream->time_base,
                     {1, 1'000'000'000})};
    header.last_sample = std::max(header.last_sample.value_or(last), last);
  }
  return header;
}

/// Where the EBML element at `start` ends, given that its id has four bytes.
std::optional<Bytes> end_of_element(const UniqueFd& file, Bytes start) {
  const std::string header = read_at(file, start + Bytes{4}, 8);
  const std::size_t length =
      header.empty() ? 1 : std::countl_zero(static_cast<unsigned char>(header.front())) + 1;
  if (length > header.size()) {
    return std::nullopt;
  }
  const std::uint64_t unknown = (std::uint64_t{1} << (7 * length)) - 1;
  const std::uint64_t size = big_endian(header.substr(0, length)) & unknown;
  return size == unknown ? std::nullopt : std::optional{start + Bytes{4 + length} + Bytes{size}};
}

}  // namespace

FileHeader read_header(const UniqueFd& file) {
  const std::string head = read_at(file, {}, 8);
  if (head.size() < 8) {
    return {};
  }
  if (head.starts_with("\x1a\x45\xdf\xa3")) {
    const auto segment = end_of_element(file, {});
    return {segment ? end_of_element(file, *segment) : std::nullopt};
  }
  if (head.starts_with("RIFF")) {
    // A program that wrote to a pipe could not go back to fill in the size.
    const std::uint64_t size = big_endian(std::string{head.rbegin(), head.rbegin() + 4});
    return {size == 0 || size >= 0x7fff'0000 ? std::nullopt : std::optional{Bytes{size + 8}}};
  }
  const std::string first = head.substr(4);
  if (first == "ftyp" || first == "moov" || first == "mdat" || first == "wide") {
    return read_sample_tables(file);
  }
  return {};
}

}  // namespace tidepool::pipeline
