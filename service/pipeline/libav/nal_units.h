#pragma once

#include <vector>

#include "service/pipeline/libav/av.h"

// The NAL units of H.264 and HEVC.
namespace tidepool::pipeline {

inline constexpr std::string_view nal_start_code{"\0\0\1", 3};

[[nodiscard]] bool has_nal_units(AVCodecID codec);
/// The size of the length field before each NAL unit in the stream's packets, or zero for Annex B start
/// codes.
[[nodiscard]] std::size_t nal_length_size(const AVCodecParameters& codec);
[[nodiscard]] std::size_t nal_length_size(std::string_view extradata, AVCodecID codec);

/// Splits a packet into NAL units, without their length fields or start codes. Returns none if a length
/// exceeds the packet.
[[nodiscard]] std::vector<std::string_view> nal_units(std::string_view packet, std::size_t length_size);
/// Like `nal_units`, but it does not search the picture data for start codes. In Annex B, the last unit is
/// therefore the first slice with all that follows it.
[[nodiscard]] std::vector<std::string_view> leading_nal_units(std::string_view packet, AVCodecID codec,
                                                              std::size_t length_size);
/// The units in a stream's extradata, which is an avcC or hvcC record, or in Annex B.
[[nodiscard]] std::vector<std::string_view> extradata_nal_units(std::string_view extradata, AVCodecID codec);
[[nodiscard]] unsigned nal_type(AVCodecID codec, std::string_view unit);
[[nodiscard]] bool is_slice(AVCodecID codec, std::string_view unit);

/// Repairs a length-prefixed packet that contains start codes. Some phones put several NAL units behind one
/// length field, and some muxers omit the length fields altogether. Returns a packet with a length field for
/// each unit, or null if no repair is needed.
[[nodiscard]] Packet with_separate_units(const AVPacket& packet, const AVCodecParameters& codec);

/// Returns an H.264 packet with the parameter sets from `extradata` prepended. Returns null for other codecs
/// and for Annex B streams.
[[nodiscard]] Packet with_parameter_sets(const AVPacket& packet, const AVCodecParameters& codec,
                                         std::string_view extradata);

}  // namespace tidepool::pipeline
