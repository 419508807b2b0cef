#include "service/pipeline/libav/captions.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/libav/nal_units.h"

namespace tidepool::pipeline {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view identifier = "GA94\x03";
constexpr std::size_t triplet = 3;
constexpr std::size_t max_triplets = 31;

/// Builds an SEI message of the type "user data registered by ITU-T T.35". It needs no emulation prevention,
/// because triplets with their marker bits set cannot form a start code.
std::string sei_message(std::string_view data) {
  std::string payload = std::string{"\xb5\x00\x31"sv}.append(identifier);
  payload += static_cast<char>(0x40U | data.size() / triplet);
  payload += '\xff';
  for (std::size_t at = 0; at + triplet <= data.size(); at += triplet) {
    payload += static_cast<char>(data[at] | 0xf8);
    payload += data.substr(at + 1, 2);
  }
  payload += '\xff';
  return std::string{'\x04', static_cast<char>(payload.size())} + payload + '\x80';
}

}  // namespace

std::string_view caption_data_in(std::string_view frame) {
  // Caption data precedes the slices. Only parameter sets and the encoder's version string come before it.
  constexpr std::size_t bytes_searched = 8192;
  const std::size_t found = frame.substr(0, bytes_searched).find(identifier);
  const std::size_t start = found + identifier.size() + 2;
  if (found == std::string_view::npos || start > frame.size()) {
    return {};
  }
  return frame.substr(start, (frame[start - 2] & max_triplets) * triplet);
}

std::set<std::string> caption_services(std::string_view data) {
  constexpr int packet_start = 3;
  std::set<std::string> services;
  for (; data.size() >= triplet; data.remove_prefix(triplet)) {
    const bool valid = (data[0] & 4) != 0;
    const int type = data[0] & 3;
    // A CEA-608 control code selects one of the two caption channels of its field.
    if (valid && type < 2 && (data[1] & 0x70) == 0x10) {
      services.insert(fmt::format("CC{}", 1 + 2 * type + ((data[1] & 8) != 0 ? 1 : 0)));
    }
    const int service = static_cast<unsigned char>(data[2]) >> 5U;
    if (valid && type == packet_start && service >= 1 && service <= 6) {
      services.insert(fmt::format("SERVICE{}", service));
    }
  }
  return services;
}

std::string with_caption_data(std::string_view frame, AVCodecID codec, std::string_view data) {
  const std::vector<std::string_view> units = nal_units(frame, 0);
  const auto slice =
      std::ranges::find_if(units, [&](std::string_view unit) { return is_slice(codec, unit); });
  if (slice == units.end() || slice->size() < 2) {
    return std::string{frame};
  }
  // The first SEI unit reuses the slice's start code. In HEVC the SEI units must also have the slice's
  // temporal id.
  const std::string header = codec == AV_CODEC_ID_H264 ? "\x06" : std::string{'\x4e', (*slice)[1]};
  const auto place = static_cast<std::size_t>(slice->data() - frame.data());
  std::string joined{frame.substr(0, place)};
  for (std::size_t at = 0; at < data.size(); at += max_triplets * triplet) {
    joined.append(header).append(sei_message(data.substr(at, max_triplets * triplet))).append("\0\0\1"sv);
  }
  return joined.append(frame.substr(place));
}

}  // namespace tidepool::pipeline
