#pragma once

#include "pool/backends/cuda/driver.h"

// It needs the driver's types first.
#include <ffnvcodec/dynlink_nvcuvid.h>

/// NVIDIA's video decoder.
namespace tidepool::nvdec {

/// The functions of libnvcuvid. All but the parser's need a current context.
struct Cuvid {
  cuda::Call<tcuvidGetDecoderCaps> decoder_caps{"cuvidGetDecoderCaps"};
  cuda::Call<tcuvidCreateDecoder> decoder_create{"cuvidCreateDecoder"};
  cuda::Call<tcuvidReconfigureDecoder> decoder_reconfigure{"cuvidReconfigureDecoder"};
  cuda::Call<tcuvidDestroyDecoder> decoder_destroy{"cuvidDestroyDecoder"};
  cuda::Call<tcuvidDecodePicture> decode{"cuvidDecodePicture"};
  cuda::Call<tcuvidGetDecodeStatus> decode_status{"cuvidGetDecodeStatus"};
  cuda::Call<tcuvidMapVideoFrame64> map{"cuvidMapVideoFrame64"};
  cuda::Call<tcuvidUnmapVideoFrame64> unmap{"cuvidUnmapVideoFrame64"};

  cuda::Call<tcuvidCreateVideoParser> parser_create{"cuvidCreateVideoParser"};
  cuda::Call<tcuvidParseVideoData> parse{"cuvidParseVideoData"};
  cuda::Call<tcuvidDestroyVideoParser> parser_destroy{"cuvidDestroyVideoParser"};
};

/// Loads the library on the first call, and gives the same answer from then on. Fails with
/// `device_unavailable`. Thread-safe.
[[nodiscard]] Result<const Cuvid*> cuvid();

}  // namespace tidepool::nvdec
