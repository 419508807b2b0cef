#include "service/pipeline/input/containers/byte_reader.h"

#include <algorithm>

#include "service/pipeline/file_io.h"

namespace tidepool::pipeline {

std::string ByteReader::at(std::uint64_t offset, std::size_t count) const {
  std::string data(count, '\0');
  std::size_t filled = 0;
  for (std::size_t got = 1; got > 0 && filled < count && !stop_.stop_requested(); filled += got) {
    got = source_.read(Bytes{offset} + Bytes{filled}, std::span{data}.subspan(filled), stop_).value_or(0);
  }
  data.resize(filled);
  note_file_movement();
  return data;
}

std::uint64_t ByteReader::number_at(std::uint64_t offset, std::size_t count) const {
  return big_endian(at(offset, count));
}

std::uint64_t ByteReader::find(std::string_view pattern, std::uint64_t from, std::uint64_t to) const {
  constexpr std::size_t step = 4096;
  for (; from < to; from += step) {
    if (const std::size_t found = at(from, step + pattern.size()).find(pattern); found != std::string::npos) {
      return std::min(from + found, to);
    }
  }
  return to;
}

}  // namespace tidepool::pipeline
