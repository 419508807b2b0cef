#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include <tidepool/pool/error.h>

#include "gst-plugin/codecs/lean/canvas.h"

namespace tidepool::codecs {

/// The longest side that is decoded.
inline constexpr int longest_side = 16384;

/// What a stream says of its pictures.
struct PictureFormat {
  Geometry geometry;
  int width = 0;
  int height = 0;
  /// Zero for unknown, as in the parts of the colorimetry and in the chroma site.
  int aspect_numerator = 0;
  int aspect_denominator = 0;
  GstVideoColorimetry colour{};
  GstVideoChromaSite chroma_site = GST_VIDEO_CHROMA_SITE_UNKNOWN;
  bool interlaced = false;
  /// The pixel format itself has the full range, whatever the container says.
  bool always_full_range = false;
};

/// It is valid only during the call that shows it.
struct Picture {
  const Canvas& canvas;
  PictureFormat format;
  /// Of the part that is shown.
  Planes planes;
  /// Of the coded frame that it came from.
  std::uint32_t number = 0;
  bool top_field_first = false;
  bool repeats_field = false;
  bool damaged = false;
  /// Parts of it were transparent, and have been put over black.
  bool flattened = false;
  /// How many frames the decoder holds back to put them in order, where it says.
  std::uint32_t reordering = 0;
  /// CEA-708 triplets.
  std::span<const guint8> captions;
};

/// One codec library, drawing on an easel.
class PictureDecoder {
 public:
  using Coded = std::span<const guint8>;
  using Show = std::function<void(const Picture&)>;
  /// Sets the easel up for a picture that is about to be copied. False if it would not be shown.
  using Prepare = std::function<bool(const PictureFormat&)>;

  virtual ~PictureDecoder() = default;

  /// The format of a frame that can be decoded by itself. It allocates no picture, and changes nothing.
  /// A decoder that copies its pictures has no need to tell.
  [[nodiscard]] virtual std::optional<PictureFormat> peek(Coded coded) = 0;
  /// Shows the pictures that are ready. After `unsupported_setting` nothing will decode; any other error is
  /// of one frame. `alpha` is the frame's alpha channel, where that is coded apart.
  [[nodiscard]] virtual Result<> decode(Coded coded, Coded alpha, std::uint32_t number, bool keyframe,
                                        const Show& show) = 0;
  /// Shows all that are left, and flushes.
  virtual void drain(const Show& show) = 0;
  virtual void flush() = 0;
  /// The container's caps and configuration record, from the next frame on.
  virtual void configure(const GstStructure* caps, Coded record) = 0;
};

/// What the two libraries take, in caps' notation.
inline constexpr const char* decodable_caps =
    "video/x-h264,stream-format={avc,avc3,byte-stream},alignment=au;"
    "video/x-h265,stream-format={hvc1,hev1,byte-stream},alignment=au;"
    "video/x-av1,stream-format=obu-stream,alignment={tu,frame};video/x-vp9;video/x-vp8;"
    "video/mpeg,mpegversion={1,2,4},systemstream=false,parsed=true;video/x-libavcodec";

/// The easel must outlive the decoder.
[[nodiscard]] Result<std::unique_ptr<PictureDecoder>> open_libavcodec(const GstStructure* caps,
                                                                      PictureDecoder::Coded record,
                                                                      std::uint32_t threads, Easel& easel,
                                                                      PictureDecoder::Prepare prepare);
[[nodiscard]] Result<std::unique_ptr<PictureDecoder>> open_dav1d(std::uint32_t threads, Easel& easel);

}  // namespace tidepool::codecs
