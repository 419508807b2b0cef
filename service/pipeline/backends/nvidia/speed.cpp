#include "service/pipeline/backends/nvidia/nvidia.h"

namespace tidepool::pipeline::nvidia {
namespace {

/// Twice the time that it takes to start and end a context and a decoder on an H200.
constexpr double least_saving_seconds = 1;
/// CPU time for each pixel. Halving on the GPU saves the converter this much; without halving, splitting the
/// interleaved chroma costs it this much.
constexpr double converter_nanoseconds = 0.5;
/// With more CPUs than this, software decodes as fast as one thread can convert full-size downloaded
/// pictures.
constexpr std::uint32_t most_cpus_for_whole_pictures = 8;

/// CPU time to decode one pixel of the easiest clip that was measured. It is zero for the other codecs, which
/// are cheap in software or have not been measured on a GPU.
double decoding_nanoseconds(const std::string& codec) {
  return codec == "hevc" ? 3 : codec == "h264" ? 2 : codec == "vp9" ? 1.5 : 0;
}

}  // namespace

bool is_faster(const VideoTrack& source, double frames, bool halved, std::uint32_t cpus) {
  const double decoding = decoding_nanoseconds(source.codec);
  if (decoding <= 0 || (!halved && cpus > most_cpus_for_whole_pictures)) {
    return false;
  }
  const double saved = decoding + (halved ? converter_nanoseconds : -converter_nanoseconds);
  return frames * source.width * source.height * saved * 1e-9 / cpus >= least_saving_seconds;
}

}  // namespace tidepool::pipeline::nvidia
