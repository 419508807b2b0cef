#include <algorithm>
#include <array>

#include "service/pipeline/backends/nvidia/nvidia.h"
#include "service/pipeline/input/coding.h"

namespace tidepool::pipeline::nvidia {
namespace {

/// Measured with driver 580 on an H200, from 256x256 to 8K. AV1 was not measured: it takes the larger of
/// HEVC's and VP9's figures, and extra surfaces for film grain.
struct NvdecModel {
  std::string_view codec;
  /// How far `min_num_decode_surfaces` exceeds the stream's decoded picture buffer.
  std::uint32_t spare_surfaces;
  /// Tables and buffers for coded data: a fixed part, and tenths of a byte for each pixel at 8 and 10 bits.
  Bytes tables;
  std::array<std::uint32_t, 2> tenths;
  Bytes host_tables;
};

constexpr std::array models{
    NvdecModel{"h264", 1, mib(12), {10, 20}, mib(12)}, NvdecModel{"hevc", 3, mib(18), {33, 48}, mib(12)},
    NvdecModel{"vp9", 1, mib(58), {5, 5}, mib(72)},    NvdecModel{"av1", 5, mib(58), {33, 48}, mib(72)},
    NvdecModel{"", 2, mib(10), {10, 10}, mib(12)},
};

constexpr Bytes page = mib(2);
constexpr std::uint64_t host_bytes_per_pixel = 8;

std::uint64_t rounded(std::uint64_t length, std::uint64_t unit) { return (length + unit - 1) / unit * unit; }

Bytes surface_bytes(nvdec::Size size, std::uint32_t bit_depth, std::uint32_t pitch_unit,
                    std::uint32_t row_unit) {
  const Bytes pitch{rounded(std::uint64_t{size.width} * (bit_depth > 8 ? 2 : 1), pitch_unit)};
  return (pitch * rounded(size.height, row_unit) * 3 / 2).rounded_up(page);
}

}  // namespace

nvdec::Size coded_size(const VideoTrack& source) {
  const std::uint32_t block = source.codec == "hevc" ? coding_of(source).smallest_block
                              : source.codec == "vp9" || source.codec == "av1" ? 1
                                                                               : 16;
  return {static_cast<std::uint32_t>(rounded(source.width, block)),
          static_cast<std::uint32_t>(rounded(source.height, block))};
}

std::vector<StageOverhead> decoder_overheads(const VideoTrack& source, nvdec::Size output, const Domain& gpu,
                                             const nvdec::NvdecProbe& probe) {
  const NvdecModel& model = *std::ranges::find_if(
      models, [&](const NvdecModel& entry) { return entry.codec == source.codec || entry.codec.empty(); });
  const nvdec::Size coded = coded_size(source);
  const std::uint64_t pixels = std::uint64_t{coded.width} * coded.height;
  const Bytes surface = surface_bytes(coded, source.bit_depth, 64, 32);
  const std::uint32_t surfaces = source.decoder_frames + model.spare_surfaces;
  const Bytes references = surface * surfaces;
  // To scale a picture, NVDEC first maps it at its full size.
  const bool scaled = output.width < source.width;
  const Bytes mapped = surface_bytes(output, source.bit_depth, 512, 2) + (scaled ? surface : Bytes{});
  const Bytes tables = model.tables + Bytes{pixels} * model.tenths.at(source.bit_depth > 8 ? 1 : 0) / 10;
  std::vector<StageOverhead> overheads{
      {gpu, "CUDA context", reason::driver, probe.context},
      {gpu, decoder_factory, reason::references, references, surfaces},
      {gpu, decoder_factory, reason::in_flight, mapped, scaled ? 2U : 1U},
      {gpu, decoder_factory, reason::codec, tables},
      {Domain::host(), "CUDA context", reason::driver, nvdec::driver_host_bytes + nvdec::context_host_bytes},
      {Domain::host(), decoder_factory, reason::codec,
       model.host_tables + Bytes{pixels} * host_bytes_per_pixel}};
  // A new context briefly holds thread stacks. It frees them before the decoder exists, so only the excess
  // counts.
  if (const Bytes more = probe.new_context - (probe.context + references + mapped + tables); more > Bytes{}) {
    overheads.push_back({gpu, "new CUDA context", reason::driver, more});
  }
  return overheads;
}

}  // namespace tidepool::pipeline::nvidia
