#include "service/pipeline/engines/common/driver_memory.h"
namespace tidepool::pipeline {
Bytes decoder_bytes(const Gpu&, const VideoTrack&, bool) { return mib(40); }
Bytes converter_bytes(const VideoTrack&) { return mib(40); }
Bytes deinterlacer_bytes(Bytes) { return mib(40); }
EncoderBuffers va_buffers(const Gpu&, const Picture&, const VideoSettings&) { return {}; }
EncoderBuffers vpl_buffers(const Gpu&, const Picture&, const VideoSettings&, std::uint32_t) { return {}; }
std::vector<Overhead> encoder_overheads(const Gpu&, const std::string&, const Picture&, const VideoSettings&,
                                        const EncoderBuffers&) {
  return {};
}
}  // namespace tidepool::pipeline
