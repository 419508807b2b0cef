#include "service/pipeline/backends/vaapi/driver_memory.h"

#include <algorithm>

#include <fmt/format.h>
#include <sys/utsname.h>

#include "pool/backends/va/surface_size.h"

namespace tidepool::pipeline {
namespace {

constexpr std::uint64_t most_bitstream_buffers = 16;

Bytes from_mebibytes(double mebibytes) {
  return Bytes{static_cast<std::uint64_t>(mebibytes * static_cast<double>(mib(1).count()))};
}

double megapixels(std::uint32_t width, std::uint32_t height) {
  return static_cast<double>(width) * height / 1e6;
}

/// An encoder's contexts, scaled pictures and motion data, in MiB: a constant, and three amounts for each
/// megapixel.
struct Fit {
  double constant;
  double base;
  double each_reference;
  double with_b_frames;
};

/// Discrete GPUs are modelled on DG2, and so are Meteor Lake and its successors, which have only its kind of
/// encoder. Other integrated GPUs are modelled on Tiger Lake. AV1 and VP9 are taken to be like HEVC.
Fit fit_for(const Gpu& gpu, const VideoSettings& video) {
  const bool h264 = video.codec == Codec::h264;
  if (!gpu.domain.is_integrated() || gpu.driver.only_low_power) {
    return h264 ? Fit{2.0, 2.74, 0.32, 0.66} : Fit{14.0, 13.98, 1.49, 2.5};
  }
  const bool low_power = video.low_power.value_or(false);
  if (h264) {
    return low_power ? Fit{4.1, 2.8, 0.39, 0.66} : Fit{4.2, 7.62, 0.68, 1.51};
  }
  Fit fit = low_power ? Fit{20.2, 5.9, 0.56, 0} : Fit{26.8, 7.75, 0.62, 1.67};
  if (video.bit_depth > 8U && (!low_power || video.speed > Speed::medium)) {
    fit.base += 4.8;
  }
  return fit;
}

}  // namespace

void describe_driver(const Gpu& gpu, VideoDesign& design) {
  const std::string& vendor = gpu.driver.vendor;
  utsname kernel{};
  ::uname(&kernel);
  design.driver =
      fmt::format("{:04x}:{:04x} {} {}", gpu.node.vendor, gpu.node.device, vendor, &kernel.release[0]);
  const bool modelled = vendor.find("iHD") != std::string::npos;
  // Mesa's drivers load LLVM.
  design.host_margins.estimated = modelled ? gpu_host_margin : 2;
  design.device_margins = {.estimated = modelled ? 1.1 : 1.5, .measured = 1.055};
}

Bytes decoder_bytes(const Gpu& gpu, const VideoTrack& source, std::uint64_t ahead) {
  const bool integrated = gpu.domain.is_integrated();
  const Bytes pixels = Bytes{source.width} * source.height;
  const bool compact = (source.codec == "h264" || source.codec == "hevc") && pixels >= Bytes{1280} * 1280;
  const Bytes bitstream = tidepool::va::size_class(compact ? pixels * 3 / 8 : pixels * 3 / 2);
  double motion_data = 0.33;
  if (source.codec == "hevc") {
    motion_data = integrated ? 0.1 : 0.36;
  } else if (source.codec == "av1") {
    motion_data = 0.5;
  }
  // The constant includes what the driver takes when it is opened.
  const double state = (integrated ? 9 : 22) +
                       motion_data * megapixels(source.width, source.height) * (source.decoder_frames + 1);
  // An H.264 stream that does not say how far it reorders is decoded a whole picture buffer ahead of its
  // output.
  const std::uint64_t buffers = std::max(
      ahead + 2, source.codec == "h264" ? source.decoder_frames + std::min<std::uint64_t>(ahead, 3) : 0);
  return from_mebibytes(state) + bitstream * std::min(buffers, most_bitstream_buffers);
}

Bytes converter_bytes(const VideoTrack& source) {
  return from_mebibytes(19 + 0.45 * megapixels(source.width, source.height));
}

Bytes deinterlacer_bytes(Bytes surface) { return mib(18) + surface * 4; }

EncoderBuffers va_buffers(const Picture& picture, const VideoSettings& video, std::uint32_t delayed) {
  const Bytes pixels = Bytes{picture.width}.rounded_up(Bytes{16}) * GST_ROUND_UP_16(picture.height);
  Bytes coded = pixels * 3 / 2 * picture.bit_depth / 8 + kib(64);
  if (video.codec == Codec::hevc) {
    // Half the compression that the lowest level for this size guarantees.
    coded = coded / (1 + (pixels > Bytes{983'040} ? 1 : 0) + (pixels > Bytes{2'228'224} ? 1 : 0));
  }
  const std::uint32_t pictures = *video.ref_frames + delayed + 1;
  return {pictures, pictures, tidepool::va::size_class(coded)};
}

std::vector<Holding> encoder_overheads(const Gpu& gpu, const std::string& stage, const Picture& picture,
                                       const VideoSettings& video, const EncoderBuffers& buffers) {
  const Fit fit = fit_for(gpu, video);
  const Bytes surface = gpu.surface_bytes(picture.width, picture.height, picture.bit_depth);
  const double each_megapixel =
      fit.base + fit.each_reference * *video.ref_frames + (video.b_frames > 0U ? fit.with_b_frames : 0);
  std::vector<Holding> overheads{
      {gpu.domain, stage, reason::reconstruction, surface * buffers.reconstructed, buffers.reconstructed},
      {gpu.domain, stage, reason::coded_buffers, buffers.coded_bytes * buffers.coded, buffers.coded},
      {gpu.domain, stage, reason::driver,
       from_mebibytes(fit.constant + each_megapixel * megapixels(picture.width, picture.height))},
      {gpu.domain, stage, reason::lookahead, buffers.lookahead_bytes},
      // The driver swaps each 10-bit reconstruction surface for one of another layout, and keeps the last
      // that it freed.
      {gpu.domain, stage, reason::driver_cache, picture.bit_depth > 8 ? surface : Bytes{}, 1},
  };
  std::erase_if(overheads, [](const Holding& overhead) { return overhead.bytes == Bytes{}; });
  return overheads;
}

}  // namespace tidepool::pipeline
