#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "gst-plugin/codecs/nvdec/surfaces.h"

namespace tidepool::errc {
/// One coded frame cannot be read. Those after it may be.
inline constexpr ErrorKind damaged_frame{"damaged_frame"};
}  // namespace tidepool::errc

namespace tidepool::nvdec {

/// A decoded picture on the GPU. It is valid only during the call that shows it.
struct Picture {
  const CUVIDEOFORMAT& sequence;
  const CUVIDPARSERDISPINFO& details;
  const Surfaces& surfaces;
  /// At which it is downloaded.
  Size size;
  /// Of the coded frame that it came from.
  std::uint32_t number = 0;
};

/// One stream on NVDEC: its parser, and the surfaces of the current sequence. For one thread at a time.
class Session {
 public:
  using Coded = std::span<const std::uint8_t>;
  using Show = std::function<void(const Picture&)>;

  /// Pictures that the GPU may be at work on while the caller deals with an earlier one.
  static constexpr std::uint32_t pipelined_pictures = 2;

  /// `least` is as for `download_size`. `show` is called within `decode` and `drain`.
  Session(cuda::Context context, const Codec& codec, Size least, Show show)
      : context_(std::move(context)), codec_(codec), least_(least), show_(std::move(show)) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() = default;

  [[nodiscard]] const Codec& codec() const { return codec_; }

  /// Takes one whole frame or field. `headers` are read first if the stream starts here. Fails with
  /// `unsupported_setting` for a stream that the GPU cannot decode, and with `damaged_frame`.
  [[nodiscard]] Result<> decode(Coded coded, std::uint32_t number, bool keyframe, Coded headers = {});
  /// Shows all that are left, and flushes.
  [[nodiscard]] Result<> drain();
  /// Forgets the stream, its parameter sets included. The surfaces stay for the next sequence.
  void flush();
  /// Whether a picture of that coded frame is still to be shown.
  [[nodiscard]] bool owes(std::uint32_t number) const;

 private:
  [[nodiscard]] Result<> open_parser();
  [[nodiscard]] Result<> parse(Coded coded, unsigned flags);
  /// The parser's callback, whose failure it would not report.
  template <auto Method, class Argument>
  static int callback(void* self, Argument* argument);
  [[nodiscard]] Result<int> on_sequence(const CUVIDEOFORMAT& sequence);
  [[nodiscard]] Result<int> on_decode(CUVIDPICPARAMS& picture);
  [[nodiscard]] Result<int> on_display(const CUVIDPARSERDISPINFO& picture);

  const cuda::Context context_;
  const Codec& codec_;
  const Size least_;
  const Show show_;

  CUVIDEOFORMAT sequence_{};
  Size size_;
  std::optional<Surfaces> surfaces_;
  std::unique_ptr<void, tcuvidDestroyVideoParser*> parser_{nullptr, nullptr};
  /// Of the frame that is being parsed.
  std::uint32_t number_ = 0;
  bool keyframe_ = false;
  /// By surface, the coded frames whose pictures wait there. The parser's own timestamps will not do, since
  /// it hands them out sorted.
  std::map<int, std::uint32_t> waiting_;
  Result<> outcome_;
};

}  // namespace tidepool::nvdec
