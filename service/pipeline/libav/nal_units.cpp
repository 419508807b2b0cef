#include "service/pipeline/libav/nal_units.h"

#include <algorithm>
#include <cstring>

#include "service/pipeline/byte_order.h"

namespace tidepool::pipeline {
namespace {

using namespace std::string_view_literals;

std::size_t find_start_code(std::string_view bytes) {
  const void* found = ::memmem(bytes.data(), bytes.size(), nal_start_code.data(), nal_start_code.size());
  return found == nullptr ? bytes.size() : static_cast<const char*>(found) - bytes.data();
}

/// Bytes before the first start code count as a unit too. Trailing zeros are dropped, since no NAL unit ends
/// in one.
void split_at_start_codes(std::string_view bytes, std::vector<std::string_view>& units) {
  while (!bytes.empty()) {
    const std::string_view unit = bytes.substr(0, find_start_code(bytes));
    if (const std::size_t last = unit.find_last_not_of('\0'); last != std::string_view::npos) {
      units.push_back(unit.substr(0, last + 1));
    }
    bytes.remove_prefix(std::min(unit.size() + nal_start_code.size(), bytes.size()));
  }
}

}  // namespace

bool has_nal_units(AVCodecID codec) { return codec == AV_CODEC_ID_H264 || codec == AV_CODEC_ID_HEVC; }

std::size_t nal_length_size(const AVCodecParameters& codec) {
  return nal_length_size(extradata_of(codec), codec.codec_id);
}

std::size_t nal_length_size(std::string_view extradata, AVCodecID codec) {
  const std::size_t field = codec == AV_CODEC_ID_H264 ? 4 : 21;
  const bool annex_b = extradata.size() <= field || extradata.starts_with(nal_start_code) ||
                       extradata.starts_with("\0\0\0\1"sv);
  return annex_b || !has_nal_units(codec) ? 0 : (extradata[field] & 3) + 1;
}

std::vector<std::string_view> nal_units(std::string_view packet, std::size_t length_size) {
  std::vector<std::string_view> units;
  if (length_size == 0) {
    split_at_start_codes(packet.substr(find_start_code(packet)), units);
    return units;
  }
  while (packet.size() > length_size) {
    const std::size_t length = big_endian(packet.substr(0, length_size));
    packet.remove_prefix(length_size);
    if (length > packet.size()) {
      return {};
    }
    if (length > 0) {
      units.push_back(packet.substr(0, length));
    }
    packet.remove_prefix(length);
  }
  return units;
}

std::vector<std::string_view> leading_nal_units(std::string_view packet, AVCodecID codec,
                                                std::size_t length_size) {
  if (length_size > 0) {
    return nal_units(packet, length_size);
  }
  std::vector<std::string_view> units;
  packet.remove_prefix(find_start_code(packet));
  while (packet.size() > nal_start_code.size()) {
    packet.remove_prefix(nal_start_code.size());
    if (is_slice(codec, packet)) {
      units.push_back(packet);
      break;
    }
    const std::size_t size = find_start_code(packet);
    split_at_start_codes(packet.substr(0, size), units);
    packet.remove_prefix(size);
  }
  return units;
}

std::vector<std::string_view> extradata_nal_units(std::string_view extradata, AVCodecID codec) {
  if (nal_length_size(extradata, codec) == 0) {
    return nal_units(extradata, 0);
  }
  const auto take = [&](std::size_t size) {
    const std::string_view taken = extradata.substr(0, size);
    extradata.remove_prefix(taken.size());
    return taken;
  };
  std::vector<std::string_view> units;
  const auto take_units = [&](std::uint64_t count) {
    for (; count > 0 && !extradata.empty(); --count) {
      if (const std::string_view unit = take(big_endian(take(2))); !unit.empty()) {
        units.push_back(unit);
      }
    }
  };
  if (codec == AV_CODEC_ID_H264) {
    // An avcC record has five bytes of header, then a counted list of SPS units and a counted list of PPS
    // units.
    take(5);
    take_units(big_endian(take(1)) & 0x1fU);
    take_units(big_endian(take(1)));
    return units;
  }
  // An hvcC record has 22 bytes of header, then a counted list of arrays, each with a type and a count.
  take(22);
  for (std::uint64_t arrays = big_endian(take(1)); arrays > 0; --arrays) {
    take(1);
    take_units(big_endian(take(2)));
  }
  return units;
}

unsigned nal_type(AVCodecID codec, std::string_view unit) {
  const auto header = static_cast<unsigned char>(unit.front());
  return codec == AV_CODEC_ID_H264 ? header & 0x1fU : header >> 1U & 0x3fU;
}

bool is_slice(AVCodecID codec, std::string_view unit) {
  return nal_type(codec, unit) <= (codec == AV_CODEC_ID_H264 ? 5 : 31);
}

Packet with_separate_units(const AVPacket& packet, const AVCodecParameters& codec) {
  constexpr std::size_t length_size = 4;
  if (nal_length_size(codec) != length_size) {
    return nullptr;
  }
  std::vector<std::string_view> outer = nal_units(bytes_of(packet), length_size);
  if (outer.empty() && bytes_of(packet).starts_with("\0\0\0\1"sv)) {
    outer = {bytes_of(packet)};
  }
  if (std::ranges::all_of(outer,
                          [](std::string_view unit) { return find_start_code(unit) == unit.size(); })) {
    return nullptr;
  }
  std::vector<std::string_view> units;
  for (const std::string_view unit : outer) {
    split_at_start_codes(unit, units);
  }
  std::string bytes;
  for (const std::string_view unit : units) {
    bytes.append(big_endian_bytes(unit.size(), length_size)).append(unit);
  }
  return with_bytes(packet, bytes);
}

Packet with_parameter_sets(const AVPacket& packet, const AVCodecParameters& codec,
                           std::string_view extradata) {
  const std::size_t length_size = nal_length_size(codec);
  if (codec.codec_id != AV_CODEC_ID_H264 || length_size == 0) {
    return nullptr;
  }
  std::string bytes;
  for (const std::string_view unit : extradata_nal_units(extradata, codec.codec_id)) {
    bytes.append(big_endian_bytes(unit.size(), length_size)).append(unit);
  }
  return with_bytes(packet, bytes.append(bytes_of(packet)));
}

}  // namespace tidepool::pipeline
