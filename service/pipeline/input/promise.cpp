#include "service/pipeline/input/promise.h"

#include <algorithm>
#include <bit>
#include <string>

#include <fmt/core.h>

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

/// Reads a few bytes here and there. A failure looks like the end, and is left for the reader to meet.
struct Glance {
  Source& source;
  const std::stop_token& stop;

  [[nodiscard]] std::string at(Bytes offset, std::size_t size) const {
    std::string data(size, '\0');
    std::size_t filled = 0;
    for (std::size_t got = 1; got > 0 && filled < size; filled += got) {
      got = source.read(offset + Bytes{filled}, std::span{data}.subspan(filled), stop).value_or(0);
    }
    data.resize(filled);
    note_file_movement();
    return data;
  }
};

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
Bytes end_of_boxes(const Glance& file) {
  Bytes end;
  for (std::string header = file.at(end, 16); header.size() >= 8; header = file.at(end, 16)) {
    std::uint64_t size = big_endian(header.substr(0, 4));
    size = size == 1 ? big_endian(header.substr(8)) : size;
    if (size < 8 || !is_top_level_box(header.substr(4, 4))) {
      break;
    }
    end += Bytes{size};
  }
  return end;
}

bool has_sample_tables(const Reader& reader) { return std::string_view{reader.format().demuxer} == "mov"; }

/// A large AVI file has several outermost chunks.
std::optional<Bytes> end_of_chunks(const Glance& file) {
  Bytes end;
  for (std::string header = file.at(end, 8); header.size() == 8 && header.starts_with("RIFF");
       header = file.at(end.rounded_up(Bytes{2}), 8)) {
    // A program that wrote to a pipe could not go back to fill in the size.
    const std::uint64_t size = big_endian(std::string{header.rbegin(), header.rbegin() + 4});
    if (size == 0 || size >= 0x7fff'0000) {
      return std::nullopt;
    }
    end = end.rounded_up(Bytes{2}) + Bytes{size + 8};
  }
  return end;
}

/// Where the EBML element at `start` ends, given that its id has four bytes.
std::optional<Bytes> end_of_element(const Glance& file, Bytes start) {
  const std::string header = file.at(start + Bytes{4}, 8);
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

std::optional<Bytes> declared_size(Source& source, const std::stop_token& stop) {
  const Glance file{source, stop};
  const std::string head = file.at({}, 8);
  if (head.size() < 8) {
    return {};
  }
  if (head.starts_with("\x1a\x45\xdf\xa3")) {
    const auto segment = end_of_element(file, {});
    return segment ? end_of_element(file, *segment) : std::nullopt;
  }
  if (head.starts_with("RIFF")) {
    return end_of_chunks(file);
  }
  const std::string first = head.substr(4);
  if (first == "ftyp" || first == "moov" || first == "mdat" || first == "wide") {
    return end_of_boxes(file);
  }
  return {};
}

std::optional<Time> length_of(const Reader& reader) {
  const AVFormatContext& file = reader.context();
  const std::optional<Time> stated = time_of(file.duration, {1, AV_TIME_BASE});
  if (!stated || *stated <= 0ns || reader.format().has(InputFormat::untimed)) {
    return std::nullopt;
  }
  // Into a Matroska or FLV header, some programs write the time at which the file ends.
  const Time start = std::max(reader.start().value_or(0ns), 0ns);
  const bool is_end = file.duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
                      !has_sample_tables(reader) && start < *stated;
  return is_end ? *stated - start : *stated;
}

Promise::Promise(Source& source, const Reader& reader, const std::stop_token& stop)
    : size_(source.size()), declared_(declared_size(source, stop)) {
  if (reader.format().has(InputFormat::states_length) &&
      reader.context().duration_estimation_method == AVFMT_DURATION_FROM_STREAM) {
    length_ = length_of(reader);
  }
  // The AVI demuxer shortens the length to match the bytes that it finds, but not the count of frames.
  for (const AVStream* stream : reader.streams()) {
    if (reader.format().has(InputFormat::decoding_times_only) && declared_ > size_ && is_video(*stream)) {
      length_ = std::max(length_, time_of(stream->nb_frames, stream->time_base));
    }
  }
  if (!has_sample_tables(reader)) {
    return;
  }
  // The header's own figure can be anything in a fragmented file, and the last sample may last any time.
  Time last_sample{};
  const Time start = reader.start().value_or(0ns);
  for (AVStream* stream : reader.streams()) {
    const int samples = is_video(*stream) || is_audio(*stream) ? avformat_index_get_entries_count(stream) : 0;
    for (int i = 0; i < samples; ++i) {
      const AVIndexEntry& sample = *avformat_index_get_entry(stream, i);
      declared_ = std::max(declared_.value_or(Bytes{}), Bytes{static_cast<std::uint64_t>(sample.pos)} +
                                                            Bytes{static_cast<std::uint64_t>(sample.size)});
      if ((sample.flags & AVINDEX_DISCARD_FRAME) == 0) {
        last_sample =
            std::max(last_sample, time_of(sample.timestamp, stream->time_base).value_or(0ns) - start);
      }
    }
  }
  length_ = last_sample;
  length_is_of_samples_ = true;
}

Result<> Promise::check_size() const {
  if (declared_ && *declared_ - size_ > *declared_ / 10) {
    return fail(
        errc::input_truncated,
        fmt::format("the input is truncated: it has {} of {} bytes", size_.count(), declared_->count()),
        "/input");
  }
  return {};
}

Result<> Promise::check_length(const Reach& reach, const Trim& trim) const {
  const bool whole = declared_ && *declared_ <= size_;
  // Where every byte has been read, a greater length is only the header's mistake, or that of a subtitle.
  const Bytes longest_index = std::max(size_ / 20, std::min(size_ / 4, kib(16)));
  const bool all_read = whole && !length_is_of_samples_ && reach.bytes + longest_index >= size_;
  const Time reached = reach.media;
  const auto reaches = [&](Time time) { return reached + std::max<Time>(500ms, time / 50) >= time; };
  if (trim.end && reaches(*trim.end)) {
    return {};
  }

  if (!length_ || all_read || reaches(*length_)) {
    return check_size();
  }
  return fail(
      whole ? errc::input_corrupt : errc::input_truncated,
      fmt::format("the input is {}: its header promises {:.1f} s, and what can be decoded ends at {:.1f} s",
                  whole ? "damaged" : "truncated", in_seconds(*length_), in_seconds(reached)),
      "/input");
}

}  // namespace tidepool::pipeline
