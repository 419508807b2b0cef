#include <array>
#include <cmath>

#include <fmt/format.h>

#include "service/pipeline/backends/vaapi/capability_probe.h"
#include "service/pipeline/backends/vaapi/driver_memory.h"
#include "service/pipeline/backends/vaapi/vaapi.h"

namespace tidepool::pipeline::vaapi {

Result<EncoderStage> GpuEncoder::plan(const BranchRequest& branch, EncoderConfig config,
                                      FrameMemory input) const {
  auto encoder = plan_encoder_(gpu_, config);
  if (!encoder) {
    return fail(encoder.error());
  }
  EncoderStage& stage = encoder->stage;
  if (input == FrameMemory::device) {
    // When the encoder reads the decoder's own surfaces, it frees one of that size while the decoder's pool
    // is still growing. The pool then takes that surface, and none stays in the driver's cache.
    if (branch.video.renditions.size() == 1 && !needs_postproc(branch.video.source, branch.filters) &&
        (encoder->allocates_on_demand || !runs_ahead(stage.config))) {
      std::erase_if(stage.trailing_overheads,
                    [](const StageOverhead& overhead) { return overhead.reason == reason::driver_cache; });
    }
    return std::move(stage);
  }

  const PooledFrames surfaces = stage.input;
  std::uint64_t upload_surfaces = 3;
  // Some drivers crash when the CPU writes to a surface.
  const ElementSpec uploader =
      encoder->uploader.value_or(ElementSpec{stage.element.factory}.set("rate-control", "cqp"));
  if (const auto probed = run_probe(gpu_, {stage.config.picture.bit_depth, {uploader}, FrameMemory::host});
      !probed) {
    return probed.error().retryable
               ? fail(probed.error())
               : fail(errc::input_unsupported, "the encoder takes no frames from the CPU", "/input");
  }
  if (encoder->uploader) {
    // The encoder keeps its own copies in surfaces, and none of the pool's frames.
    upload_surfaces += total_frames(stage.holds);
    stage.holds.clear();
    stage.input = {surfaces.format, Domain::host(), surfaces.format.padded_host_bytes()};
  } else {
    // The last filter writes straight into the encoder's surfaces.
    stage.copies_slowly = true;
  }
  stage.overheads.push_back(
      {gpu_.domain, "upload", reason::driver, uploader_bytes + surfaces.bytes * upload_surfaces});
  return std::move(stage);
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
