#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include <tidepool/pool/error.h>

#include "gst-plugin/codecs/lean/decoder_allocator.h"

namespace tidepool::codecs {

/// The largest width or height that is decoded.
inline constexpr int max_dimension = 16384;

/// The format of a stream's pictures, according to its bitstream.
struct PictureFormat {
  FrameGeometry geometry;
  int width = 0;
  int height = 0;
  /// Zero means unknown here, and in the colorimetry and the chroma site.
  int aspect_numerator = 0;
  int aspect_denominator = 0;
  GstVideoColorimetry colour{};
  GstVideoChromaSite chroma_site = GST_VIDEO_CHROMA_SITE_UNKNOWN;
  bool interlaced = false;
  /// The pixel format is full range by definition, whatever the container says.
  bool always_full_range = false;
};

/// Valid only during the `OnPicture` call that receives it.
struct DecodedPicture {
  const FrameBuffer& frame_buffer;
  PictureFormat format;
  /// The layout of the visible area, after cropping.
  PlaneLayout planes;
  /// The number of the coded frame that produced the picture.
  std::uint32_t number = 0;
  bool top_field_first = false;
  bool repeats_field = false;
  bool damaged = false;
  /// The picture had transparent parts, which were composited over black.
  bool flattened = false;
  /// The decoder's reorder depth in frames, or zero if it does not report one.
  std::uint32_t reordering = 0;
  /// Closed captions, as CEA-708 cc_data triplets.
  std::span<const guint8> captions;
};

/// A codec library that decodes into buffers from a `DecoderAllocator`.
class PictureDecoder {
 public:
  using Coded = std::span<const guint8>;
  using OnPicture = std::function<void(const DecodedPicture&)>;
  /// Configures the allocator for a picture that is about to be copied. Returns false if the picture cannot
  /// be output.
  using Prepare = std::function<bool(const PictureFormat&)>;

  virtual ~PictureDecoder() = default;

  /// Returns the format of a keyframe without allocating a picture or changing the decoder's state. A decoder
  /// that copies its pictures may return nothing.
  [[nodiscard]] virtual std::optional<PictureFormat> peek(Coded coded) = 0;
  /// Decodes a frame and outputs the pictures that are ready. `unsupported_setting` is fatal to the stream;
  /// any other error affects only one frame. `alpha` is the frame's alpha channel, if that is coded
  /// separately.
  [[nodiscard]] virtual Result<> decode(Coded coded, Coded alpha, std::uint32_t number, bool keyframe,
                                        const OnPicture& output) = 0;
  /// Outputs the remaining pictures, then flushes.
  virtual void drain(const OnPicture& output) = 0;
  virtual void flush() = 0;
  /// Applies new caps and a new configuration record, from the next frame on.
  virtual void configure(const GstStructure* caps, Coded record) = 0;
};

/// The sink caps of `leandec`: the streams that libavcodec or dav1d decodes.
inline constexpr const char* decodable_caps =
    "video/x-h264,stream-format={avc,avc3,byte-stream},alignment=au;"
    "video/x-h265,stream-format={hvc1,hev1,byte-stream},alignment=au;"
    "video/x-av1,stream-format=obu-stream,alignment={tu,frame};video/x-vp9;video/x-vp8;"
    "video/mpeg,mpegversion={1,2,4},systemstream=false,parsed=true;video/x-libavcodec";

struct DecoderThreads {
  std::uint32_t count = 1;
  /// The threads work on parts of one picture, where the stream has such parts, and not on a picture each.
  bool share_pictures = false;
};

/// `allocator` must outlive the decoder.
[[nodiscard]] Result<std::unique_ptr<PictureDecoder>> open_libavcodec(const GstStructure* caps,
                                                                      PictureDecoder::Coded record,
                                                                      DecoderThreads threads,
                                                                      DecoderAllocator& allocator,
                                                                      PictureDecoder::Prepare prepare);
[[nodiscard]] Result<std::unique_ptr<PictureDecoder>> open_dav1d(std::uint32_t threads,
                                                                 DecoderAllocator& allocator);

}  // namespace tidepool::codecs
