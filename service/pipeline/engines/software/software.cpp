#include "service/pipeline/engines/software/software.h"

#include <fmt/core.h>

#include "service/pipeline/engines/common/cpu_stages.h"
#include "service/pipeline/engines/software/encoders.h"

namespace tidepool::pipeline::software {
namespace {

Result<Encoder> encoder_for(const VideoRequest& request) {
  if (request.settings.async_depth) {
    return refuse("async_depth", "the software engine has no async depth; its encoders take threads");
  }
  if (request.settings.low_power.value_or(false)) {
    return refuse("low_power", "only a GPU has a low-power mode");
  }
  switch (request.settings.codec) {
    case Codec::h264:
      return x264(request);
    case Codec::hevc:
      return x265(request);
    default:
      return refuse("codec", fmt::format("the software engine encodes h264 and hevc, not {}",
                                         name_of(request.settings.codec)));
  }
}

}  // namespace

Result<VideoDesign> design(const VideoRequest& request) {
  const Picture& picture = request.picture;
  auto encoder = encoder_for(request);
  if (!encoder) {
    return fail(std::move(encoder.error()));
  }
  const GstVideoFormat format = planar_format(picture.bit_depth);
  const std::string factory = encoder->element.factory;
  const std::string caps = fmt::format("video/x-raw,format={},width={},height={}",
                                       gst_video_format_to_string(format), picture.width, picture.height);
  if (is_installed(factory) && !accepts(factory, caps)) {
    return refuse(picture.width < picture.height ? "width" : "height",
                  fmt::format("{} cannot encode {}x{} at {} bits", factory, picture.width, picture.height,
                              picture.bit_depth));
  }
  VideoDesign design{.effective = encoder->effective};
  return add_cpu_stages(request, {format, encoder->needs}, design).map([&] {
    design.chain.push_back(std::move(encoder->element));
    design.overheads.push_back({Domain::host(), factory, reason::codec, encoder->own_bytes});
    return std::move(design);
  });
}

}  // namespace tidepool::pipeline::software
