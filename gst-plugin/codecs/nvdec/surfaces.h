#pragma once

#include <memory>
#include <span>

#include <tidepool/cuda/copy.h>

#include "pool/backends/nvdec/capability.h"
#include "pool/backends/nvdec/cuvid.h"

namespace tidepool::nvdec {

/// An NVDEC decoder for one sequence, with the minimum number of surfaces. Not thread-safe.
class NvdecSurfaces {
 public:
  /// Pictures are cropped and scaled to `output`, which is their display size or half of it. Fails with
  /// `unsupported_setting` if the GPU cannot decode the sequence.
  [[nodiscard]] static Result<NvdecSurfaces> create(const cuda::Context& context, const NvdecCodec& codec,
                                                    const CUVIDEOFORMAT& sequence, Size output);

  /// Whether this decoder can be reused unchanged for another sequence.
  [[nodiscard]] bool matches(const CUVIDEOFORMAT& sequence, Size output) const;
  /// Changes the size while keeping the reference pictures. Fails with `unsupported_setting` if the new size
  /// is larger than the one that the decoder was created for.
  [[nodiscard]] Result<> resize(const CUVIDEOFORMAT& sequence, Size output);
  [[nodiscard]] int count() const { return static_cast<int>(settings_.ulNumDecodeSurfaces); }

  /// Starts decoding a picture, and does not wait for it.
  [[nodiscard]] Result<> decode(CUVIDPICPARAMS& picture) const;
  /// Waits for a picture, and copies its luma and interleaved chroma planes. Returns true if it is damaged.
  [[nodiscard]] Result<bool> download(const CUVIDPARSERDISPINFO& picture,
                                      std::span<const cuda::Plane> to) const;

 private:
  struct NvdecDecoderDeleter {
    cuda::Context context;
    const Cuvid* calls;
    void operator()(CUvideodecoder decoder) const;
  };

  NvdecSurfaces(std::unique_ptr<void, NvdecDecoderDeleter> decoder, const CUVIDEOFORMAT& sequence,
                Size output);

  [[nodiscard]] const cuda::Context& context() const { return decoder_.get_deleter().context; }
  [[nodiscard]] const Cuvid& calls() const { return *decoder_.get_deleter().calls; }

  std::unique_ptr<void, NvdecDecoderDeleter> decoder_;
  CUVIDDECODECREATEINFO settings_;
  Size output_;
};

/// The `unsupported_setting` error for a stream that is cropped at the left or the top.
[[nodiscard]] Result<> unsupported_crop_error();

/// The size of a sequence's pictures after cropping.
[[nodiscard]] Size display_size(const CUVIDEOFORMAT& sequence);

}  // namespace tidepool::nvdec
