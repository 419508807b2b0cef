#include <array>
#include <cmath>

#include <fmt/format.h>

#include "service/pipeline/backends/vaapi/capability_probe.h"
#include "service/pipeline/backends/vaapi/driver_memory.h"
#include "service/pipeline/backends/vaapi/vaapi.h"

namespace tidepool::pipeline::vaapi {
namespace {

Result<EncoderStage> fed_from_host(const VaGpu& gpu, SurfaceEncoder encoder) {
  EncoderStage& stage = encoder.stage;
  const PooledFrames surfaces = stage.input;
  std::uint64_t upload_surfaces = 3;
  if (encoder.uploader) {
    if (!run_probe(gpu, {stage.config.picture.bit_depth, {*encoder.uploader}, FrameMemory::host})) {
      return fail(errc::input_unsupported, "the encoder takes no frames from the CPU", "/input");
    }
    // The encoder keeps its own copies in surfaces, and none of the pool's frames.
    upload_surfaces += total_frames(stage.holds);
    stage.holds.clear();
    stage.input = {surfaces.format, Domain::host(), surfaces.format.padded_host_bytes()};
  } else {
    // The last filter writes straight into the encoder's surfaces.
    stage.copies_slowly = true;
  }
  stage.overheads.push_back(
      {gpu.domain, "upload", reason::driver, uploader_bytes + surfaces.bytes * upload_surfaces});
  return std::move(stage);
}

EncoderStage fed_from_gpu(const BranchRequest& branch, SurfaceEncoder encoder) {
  // When the encoder reads the decoder's own surfaces, it frees one of that size while the decoder's pool is
  // still growing. The pool then takes that surface, and none stays in the driver's cache.
  if (branch.video.renditions.size() == 1 && !needs_postproc(branch.video.source, branch.filters) &&
      (encoder.allocates_on_demand || !runs_ahead(encoder.stage.config))) {
    std::erase_if(encoder.stage.trailing_overheads,
                  [](const StageOverhead& overhead) { return overhead.reason == reason::driver_cache; });
  }
  return std::move(encoder.stage);
}

}  // namespace

Result<EncoderStage> GpuEncoder::plan(const BranchRequest& branch, EncoderConfig config,
                                      FrameMemory input) const {
  return plan_encoder_(gpu_, config).and_then([&](SurfaceEncoder encoder) -> Result<EncoderStage> {
    if (input == FrameMemory::host) {
      return fed_from_host(gpu_, std::move(encoder));
    }
    return fed_from_gpu(branch, std::move(encoder));
  });
}

Result<> check_gpu_settings(const EncoderConfig& config) {
  if (config.threads) {
    return refuse("threads", "a GPU's encoder has no threads to set");
  }
  if (config.quality && *config.quality != std::floor(*config.quality)) {
    return refuse("quality",
                  fmt::format("a GPU's encoder takes a whole number for quality, not {}", *config.quality));
  }
  if (config.codec == Codec::h264 && config.picture.bit_depth > 8) {
    return refuse("bit_depth", "a GPU encodes H.264 at 8 bits only");
  }
  return {};
}

std::uint32_t target_usage(Speed speed) {
  constexpr std::array<std::uint32_t, 10> usages{7, 7, 7, 6, 5, 4, 3, 2, 1, 1};
  return usages.at(static_cast<std::size_t>(speed));
}

}  // namespace tidepool::pipeline::vaapi
