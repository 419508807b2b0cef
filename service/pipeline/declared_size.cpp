#include "service/pipeline/declared_size.h"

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

/// Where the last of the samples ends that an MP4's tables list.
Bytes end_of_samples(const UniqueFd& file) {
  const auto reader = open_with_libav(file);
  Bytes end;
  for (unsigned track = 0; reader && track < (*reader)->nb_streams; ++track) {
    AVStream* stream = (*reader)->streams[track];
    for (int i = 0; i < avformat_index_get_entries_count(stream); ++i) {
      const AVIndexEntry* sample = avformat_index_get_entry(stream, i);
      end = std::max(end, Bytes{static_cast<std::uint64_t>(sample->pos)} +
                              Bytes{static_cast<std::uint64_t>(sample->size)});
    }
  }
  return end;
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

std::optional<Bytes> declared_size(const UniqueFd& file) {
  const std::string head = read_at(file, {}, 8);
  if (head.size() < 8) {
    return std::nullopt;
  }
  if (head.starts_with("\x1a\x45\xdf\xa3")) {
    const auto segment = end_of_element(file, {});
    return segment ? end_of_element(file, *segment) : std::nullopt;
  }
  if (head.starts_with("RIFF")) {
    // A program that wrote to a pipe could not go back to fill in the size.
    const std::uint64_t size = big_endian(std::string{head.rbegin(), head.rbegin() + 4});
    return size == 0 || size >= 0x7fff'0000 ? std::nullopt : std::optional{Bytes{size + 8}};
  }
  const std::string first = head.substr(4);
  if (first == "ftyp" || first == "moov" || first == "mdat" || first == "wide") {
    return std::max(end_of_boxes(file), end_of_samples(file));
  }
  return std::nullopt;
}

}  // namespace tidepool::pipeline
