#include <algorithm>
#include <array>

#include "service/pipeline/backends/nvidia/nvidia.h"

// The times are for an H200 beside a Xeon of its generation, and are nanoseconds for each pixel unless they
// say otherwise.
namespace tidepool::pipeline::nvidia {
namespace {

struct DecodingTime {
  std::string_view codec;
  /// The processor time of the easiest clip that was measured.
  double on_cpu;
  /// The time of one NVDEC engine, which is all that one stream can use.
  double on_gpu;
};

/// The other codecs are cheap in software, or have not been measured on a GPU.
constexpr std::array decoding_times{DecodingTime{"h264", 3, 0.7}, DecodingTime{"hevc", 6, 0.4},
                                    DecodingTime{"vp9", 3.5, 0.8}};

/// The time that it takes to start and end a context and a decoder.
constexpr double start_up_seconds = 0.6;
/// Halving on the GPU saves the converter this much. Without halving, splitting the interleaved chroma costs
/// it this much.
constexpr double converter_time = 0.5;
/// One job in software keeps no more CPUs busy than this.
constexpr std::uint32_t most_busy_cpus = 12;

/// The least processor time that the encoders take for each of the source's pixels.
double encoding_time(const VideoRequest& request) {
  double total = 0;
  for (const Rendition& rendition : request.renditions) {
    const double own = rendition.images ? 0 : rendition.settings.speed == Speed::ultrafast ? 5 : 15;
    total += own * rendition.picture.width * rendition.picture.height;
  }
  return total / request.source.width / request.source.height;
}

}  // namespace

bool is_faster(const VideoRequest& request, bool halved) {
  const VideoTrack& source = request.source;
  const auto* decoding = std::ranges::find(decoding_times, source.codec, &DecodingTime::codec);
  if (decoding == decoding_times.end()) {
    return false;
  }
  const double cpus = std::min(request.cpus, most_busy_cpus);
  const double encoding = encoding_time(request);
  const double in_software = (decoding->on_cpu + (halved ? converter_time : 0) + encoding) / cpus;
  const double with_gpu = std::max(decoding->on_gpu, ((halved ? 0 : converter_time) + encoding) / cpus);
  return request.frames * source.width * source.height * (in_software - with_gpu) * 1e-9 >= start_up_seconds;
}

}  // namespace tidepool::pipeline::nvidia
