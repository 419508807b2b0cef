#pragma once

#include <memory>
#include <span>

#include <tidepool/cuda/copy.h>

#include "pool/backends/nvdec/capability.h"
#include "pool/backends/nvdec/cuvid.h"

namespace tidepool::nvdec {

/// NVDEC's decoder for one sequence, with the fewest surfaces that it can be decoded in. For one thread at a
/// time.
class Surfaces {
 public:
  /// Pictures come out cropped, and at `output`, which is their own size or half of it.
  /// Fails with `unsupported_setting` for a sequence that the GPU cannot decode.
  [[nodiscard]] static Result<Surfaces> create(const cuda::Context& context, const Codec& codec,
                                               const CUVIDEOFORMAT& sequence, Size output);

  /// Whether another sequence differs in nothing that the decoder was made for.
  [[nodiscard]] bool suit(const CUVIDEOFORMAT& sequence, Size output) const;
  /// Goes on at another size with the pictures that it has. Fails with `unsupported_setting` if that is
  /// larger than the first.
  [[nodiscard]] Result<> resize(const CUVIDEOFORMAT& sequence, Size output);
  [[nodiscard]] int count() const { return static_cast<int>(made_.ulNumDecodeSurfaces); }

  /// Starts the GPU on a picture.
  [[nodiscard]] Result<> decode(CUVIDPICPARAMS& picture) const;
  /// Waits for a picture, and copies its luma and its interleaved chroma. True if it is damaged.
  [[nodiscard]] Result<bool> download(const CUVIDPARSERDISPINFO& picture,
                                      std::span<const cuda::Plane> to) const;

 private:
  struct Destroy {
    cuda::Context context;
    const Cuvid* calls;
    void operator()(CUvideodecoder decoder) const;
  };

  Surfaces(std::unique_ptr<void, Destroy> decoder, const CUVIDEOFORMAT& sequence, Size output);

  [[nodiscard]] const cuda::Context& context() const { return decoder_.get_deleter().context; }
  [[nodiscard]] const Cuvid& calls() const { return *decoder_.get_deleter().calls; }

  std::unique_ptr<void, Destroy> decoder_;
  CUVIDDECODECREATEINFO made_;
  Size output_;
};

/// The part of a sequence's pictures that is shown.
[[nodiscard]] Size shown_size(const CUVIDEOFORMAT& sequence);

}  // namespace tidepool::nvdec
