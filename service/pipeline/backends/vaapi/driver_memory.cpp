#include "service/pipeline/backends/vaapi/driver_memory.h"

#include <algorithm>

#include <fmt/format.h>
#include <sys/utsname.h>

#include "pool/backends/va/surface_size.h"

namespace tidepool::pipeline::vaapi {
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
struct EncoderStateModel {
  double constant;
  double base;
  double each_reference;
  double with_b_frames;
};

/// Discrete GPUs are modelled on DG2, and so are Meteor Lake and its successors, which have only DG2's kind
/// of encoder. Other integrated GPUs are modelled on Tiger Lake.
EncoderStateModel state_model_for(const VaGpu& gpu, const EncoderConfig& config) {
  const bool h264 = config.codec == Codec::h264;
  if (!gpu.domain.is_integrated() || gpu.driver.only_low_power) {
    return h264 ? EncoderStateModel{2.0, 2.74, 0.32, 0.66} : EncoderStateModel{14.0, 13.98, 1.49, 2.5};
  }
  const bool low_power = config.low_power.value_or(false);
  if (h264) {
    return low_power ? EncoderStateModel{4.1, 2.8, 0.39, 0.66} : EncoderStateModel{4.2, 7.62, 0.68, 1.51};
  }
  EncoderStateModel model =
      low_power ? EncoderStateModel{20.2, 5.9, 0.56, 0} : EncoderStateModel{26.8, 7.75, 0.62, 1.67};
  if (config.picture.bit_depth > 8 && (!low_power || config.speed > Speed::medium)) {
    model.base += 4.8;
  }
  return model;
}

}  // namespace

VideoChain empty_chain_on(const VaGpu& gpu) {
  // The driver and the runtime, once they are loaded.
  constexpr Bytes driver_host_bytes = mib(64);
  const std::string& vendor = gpu.driver.vendor;
  const bool modelled = vendor.find("iHD") != std::string::npos;
  utsname kernel{};
  ::uname(&kernel);
  return {.overheads = {{Domain::host(), "GPU driver", reason::driver, driver_host_bytes}},
          .device = gpu.node.path,
          .driver = fmt::format("{:04x}:{:04x} {} {}", gpu.node.vendor, gpu.node.device, vendor,
                                &kernel.release[0]),
          // Mesa's drivers load LLVM, which takes far more host memory.
          .host_margins = {.estimated = modelled ? gpu_host_margin : 2},
          .device_margins = {.estimated = modelled ? 1.1 : 1.5, .measured = 1.055}};
}

Bytes decoder_bytes(const VaGpu& gpu, const VideoTrack& source, std::uint64_t ahead) {
  const bool integrated = gpu.domain.is_integrated();
  const Bytes pixels = Bytes{source.width} * source.height;
  const bool compact = (source.codec == "h264" || source.codec == "hevc") && pixels >= Bytes{1280} * 1280;
  const Bytes bitstream = va::size_class(compact ? pixels * 3 / 8 : pixels * 3 / 2);
  double motion_data = 0.33;
  if (source.codec == "hevc") {
    motion_data = integrated ? 0.1 : 0.36;
  } else if (source.codec == "av1") {
    motion_data = 0.5;
  }
  // The constant includes what the driver takes when it is opened.
  const double state = (integrated ? 9 : 22) +
                       motion_data * megapixels(source.width, source.height) * (source.decoder_frames + 1);
  // An H.264 stream that does not state its reorder depth is decoded a whole picture buffer ahead of its
  // output.
  const std::uint64_t buffers = std::max(
      ahead + 2, source.codec == "h264" ? source.decoder_frames + std::min<std::uint64_t>(ahead, 3) : 0);
  return from_mebibytes(state) + bitstream * std::min(buffers, most_bitstream_buffers);
}

Bytes postproc_bytes(const VideoTrack& source) {
  return from_mebibytes(19 + 0.45 * megapixels(source.width, source.height));
}

Bytes deinterlacer_bytes(Bytes surface) { return mib(18) + surface * 4; }

Bytes tone_mapping_bytes(const VaGpu& gpu, const FrameFormat& format) {
  // Most of the constant is for the kernel that computes the colour table, whose runtime is large on Tiger
  // Lake.
  return mib(gpu.domain.is_integrated() ? 133 : 17) +
         gpu.surfaces({format.width, format.height, 10}).bytes * 2;
}

std::vector<StageOverhead> download_overheads(const PooledFrames& surfaces, std::uint32_t count) {
  // Arc and the newest integrated GPUs untile each surface into a buffer that lasts as long as the surface.
  // Otherwise the CPU untiles it into host memory, which `vaGetImage` copies once more. The driver also
  // leaves each surface mapped, which may count as the process's memory. The copies are too brief for a
  // measurement to be sure of seeing them.
  return {{surfaces.domain, "download", reason::driver, surfaces.bytes * count},
          {.stage = "download",
           .reason = reason::driver,
           .bytes = surfaces.bytes * (count + 2),
           .follows_data = true}};
}

std::vector<StageOverhead> encoder_overheads(const VaGpu& gpu, const std::string& stage,
                                             const EncoderConfig& config, const EncoderBuffers& buffers) {
  const EncoderStateModel model = state_model_for(gpu, config);
  const Picture& picture = config.picture;
  const Bytes surface = gpu.surfaces(picture).bytes;
  const double each_megapixel = model.base + model.each_reference * *config.ref_frames +
                                (config.b_frames > 0U ? model.with_b_frames : 0);
  std::vector<StageOverhead> overheads{
      {gpu.domain, stage, reason::reconstruction, surface * buffers.reconstructed, buffers.reconstructed},
      {gpu.domain, stage, reason::coded_buffers, buffers.coded_bytes * buffers.coded, buffers.coded},
      {gpu.domain, stage, reason::driver,
       buffers.driver_state.value_or(
           from_mebibytes(model.constant + each_megapixel * megapixels(picture.width, picture.height)))},
      {gpu.domain, stage, reason::lookahead, buffers.lookahead_bytes},
      // The driver swaps each 10-bit reconstruction surface for one of another layout, and keeps the last
      // that it freed.
      {gpu.domain, stage, reason::driver_cache, picture.bit_depth > 8 ? surface : Bytes{}, 1},
  };
  std::erase_if(overheads, [](const StageOverhead& overhead) { return overhead.bytes == Bytes{}; });
  return overheads;
}

}  // namespace tidepool::pipeline::vaapi
