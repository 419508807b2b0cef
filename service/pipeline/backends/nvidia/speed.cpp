#include "service/pipeline/backends/nvidia/speed.h"

namespace tidepool::pipeline::nvidia {
namespace {

/// Twice what it takes to start and end a context and a decoder on an H200.
constexpr double least_saving_seconds = 1;
/// Of a CPU, for each pixel: what halving spares the converter, and what parting the chroma of a whole
/// picture adds.
constexpr double converter_nanoseconds = 0.5;
/// With more, software decodes as fast as one thread converts whole pictures that are downloaded.
constexpr std::uint32_t most_cpus_for_whole_pictures = 8;

/// Of a CPU, for each pixel of the easiest clip that was measured. Nothing is counted for the other codecs,
/// which are cheap in software or have not been measured on a GPU.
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
