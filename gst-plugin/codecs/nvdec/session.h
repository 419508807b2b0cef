#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "gst-plugin/codecs/nvdec/surfaces.h"

namespace tidepool::errc {
/// One coded frame cannot be decoded. Later frames may still decode.
inline constexpr ErrorKind damaged_frame{"damaged_frame"};
}  // namespace tidepool::errc

namespace tidepool::nvdec {

/// A decoded picture on the GPU. Valid only during the `OnPicture` call that receives it.
struct NvdecPicture {
  const CUVIDEOFORMAT& sequence;
  const CUVIDPARSERDISPINFO& details;
  const NvdecSurfaces& surfaces;
  /// The size at which the picture is downloaded.
  Size size;
  /// The number of the coded frame that produced the picture.
  std::uint32_t number = 0;
};

/// Decodes one stream with NVDEC. It owns the parser and the surfaces of the current sequence. Not
/// thread-safe.
class NvdecSession {
 public:
  using Coded = std::span<const std::uint8_t>;
  using OnPicture = std::function<void(const NvdecPicture&)>;

  /// The number of pictures that the GPU may decode while the caller handles an earlier one.
  static constexpr std::uint32_t pipelined_pictures = 2;

  /// `min_size` is passed to `download_size`. `output` is called from within `decode` and `drain`.
  NvdecSession(cuda::Context context, const NvdecCodec& codec, Size min_size, OnPicture output)
      : context_(std::move(context)), codec_(codec), min_size_(min_size), on_picture_(std::move(output)) {}
  NvdecSession(const NvdecSession&) = delete;
  NvdecSession& operator=(const NvdecSession&) = delete;
  ~NvdecSession() = default;

  [[nodiscard]] const NvdecCodec& codec() const { return codec_; }

  /// Decodes one whole frame or field. `headers` are parsed first if this is the start of the stream. Fails
  /// with `unsupported_setting` for a stream that the GPU cannot decode, or with `damaged_frame`.
  [[nodiscard]] Result<> decode(Coded coded, std::uint32_t number, bool keyframe, Coded headers = {});
  /// Outputs the remaining pictures, then flushes.
  [[nodiscard]] Result<> drain();
  /// Discards the parser's state, parameter sets included. The surfaces are kept for the next sequence.
  void flush();
  /// Frees the surfaces of a session that has been drained or flushed.
  void release_surfaces() { surfaces_.reset(); }
  /// Whether a picture of the coded frame `number` has yet to be output.
  [[nodiscard]] bool is_pending(std::uint32_t number) const;

 private:
  [[nodiscard]] Result<> open_parser();
  [[nodiscard]] Result<> parse(Coded coded, unsigned flags);
  /// Adapts a method to a parser callback. The parser does not report a callback's failure, so it is kept in
  /// `outcome_`.
  template <auto Method, class Argument>
  static int callback(void* self, Argument* argument);
  [[nodiscard]] Result<int> on_sequence(const CUVIDEOFORMAT& sequence);
  [[nodiscard]] Result<int> on_decode(CUVIDPICPARAMS& picture);
  [[nodiscard]] Result<int> on_display(const CUVIDPARSERDISPINFO& picture);

  const cuda::Context context_;
  const NvdecCodec& codec_;
  const Size min_size_;
  const OnPicture on_picture_;

  CUVIDEOFORMAT sequence_{};
  Size size_;
  std::optional<NvdecSurfaces> surfaces_;
  std::unique_ptr<void, tcuvidDestroyVideoParser*> parser_{nullptr, nullptr};
  /// These two describe the frame that is being parsed.
  std::uint32_t number_ = 0;
  bool keyframe_ = false;
  /// Maps each surface that awaits output to its coded frame's number. The parser's timestamps cannot be used
  /// for this, because it returns them sorted.
  std::map<int, std::uint32_t> waiting_;
  Result<> outcome_;
};

}  // namespace tidepool::nvdec
