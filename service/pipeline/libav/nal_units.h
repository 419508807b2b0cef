#pragma once

#include <vector>

#include "service/pipeline/libav/av.h"

// The NAL units of H.264 and HEVC.
namespace tidepool::pipeline {

inline constexpr std::string_view nal_start_code{"\0\0\1", 3};

[[nodiscard]] bool has_nal_units(AVCodecID codec);
/// How many bytes give each unit's length in the stream's packets. Zero where start codes part the units.
[[nodiscard]] std::size_t nal_length_size(const AVCodecParameters& codec);

/// The units of a packet, without their lengths or start codes. Empty if the lengths do not add up.
[[nodiscard]] std::vector<std::string_view> nal_units(std::string_view packet, std::size_t length_size);
[[nodiscard]] unsigned nal_type(AVCodecID codec, std::string_view unit);
[[nodiscard]] bool is_slice(AVCodecID codec, std::string_view unit);

/// Some phones put several units, with start codes between them, behind one length, and some muxers leave out
/// the lengths altogether. This is the packet with a length for each unit, or null if it has those already.
[[nodiscard]] Packet with_separate_units(const AVPacket& packet, const AVCodecParameters& codec);

/// An H.264 packet with the parameter sets of its stream's record in front. Null for any other codec, and
/// where start codes part the units.
[[nodiscard]] Packet with_parameter_sets(const AVPacket& packet, const AVCodecParameters& codec,
                                         std::string_view record);

}  // namespace tidepool::pipeline
