#pragma once

#include "pool/backends/cuda/driver.h"

// This header needs the driver's types, so it comes last.
#include <ffnvcodec/dynlink_nvcuvid.h>

/// NVIDIA's video decoder.
namespace tidepool::nvdec {

/// The functions of libnvcuvid. All but the parser's need a current context.
struct Cuvid {
  cuda::DriverCall<tcuvidGetDecoderCaps> decoder_caps{"cuvidGetDecoderCaps"};
  cuda::DriverCall<tcuvidCreateDecoder> decoder_create{"cuvidCreateDecoder"};
  cuda::DriverCall<tcuvidReconfigureDecoder> decoder_reconfigure{"cuvidReconfigureDecoder"};
  cuda::DriverCall<tcuvidDestroyDecoder> decoder_destroy{"cuvidDestroyDecoder"};
  cuda::DriverCall<tcuvidDecodePicture> decode{"cuvidDecodePicture"};
  cuda::DriverCall<tcuvidGetDecodeStatus> decode_status{"cuvidGetDecodeStatus"};
  cuda::DriverCall<tcuvidMapVideoFrame64> map{"cuvidMapVideoFrame64"};
  cuda::DriverCall<tcuvidUnmapVideoFrame64> unmap{"cuvidUnmapVideoFrame64"};

  cuda::DriverCall<tcuvidCreateVideoParser> parser_create{"cuvidCreateVideoParser"};
  cuda::DriverCall<tcuvidParseVideoData> parse{"cuvidParseVideoData"};
  cuda::DriverCall<tcuvidDestroyVideoParser> parser_destroy{"cuvidDestroyVideoParser"};
};

/// Loads the library on the first call, and caches the result. Fails with `device_unavailable`. Thread-safe.
[[nodiscard]] Result<const Cuvid*> cuvid();

}  // namespace tidepool::nvdec
