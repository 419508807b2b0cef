#include "service/pipeline/drawing/still_image.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>
extern "C" {
#include <libavutil/imgutils.h>
}

#include "gst-plugin/support/sprites.h"

namespace tidepool::pipeline {
namespace {

constexpr Bytes largest_still_file = mib(64);

struct StillSignature {
  std::size_t offset;
  std::string_view bytes;
  AVCodecID codec;
  /// The decoder's memory, in decoded pictures. A progressive JPEG keeps all of its coefficients, and WebP
  /// decodes its alpha as a second picture.
  std::uint64_t pictures;
};

constexpr auto still_signatures = std::to_array<StillSignature>({
    {0, "\x89PNG", AV_CODEC_ID_PNG, 1},
    {0, "\xff\xd8\xff", AV_CODEC_ID_MJPEG, 4},
    {8, "WEBP", AV_CODEC_ID_WEBP, 4},
    {0, "GIF8", AV_CODEC_ID_GIF, 2},
    {0, "BM", AV_CODEC_ID_BMP, 1},
    {0, {"II*\0", 4}, AV_CODEC_ID_TIFF, 4},
    {0, {"MM\0*", 4}, AV_CODEC_ID_TIFF, 4},
});

/// Fills `into` from the start of a file, and returns how much of it the file had.
Result<std::size_t> read_from_start(Source& file, std::span<char> into, const std::stop_token& stop) {
  std::size_t filled = 0;
  for (std::size_t count = 1; count > 0 && filled < into.size(); filled += count) {
    const Result<std::size_t> got = file.read(Bytes{filled}, into.subspan(filled), stop);
    if (!got) {
      return got;
    }
    count = *got;
  }
  return filled;
}

/// Learns a picture's size when the decoder asks for its memory, and refuses one that is too large.
struct StillAllocation {
  std::uint64_t pictures = 1;
  Bytes room;
  /// Before the decoder asks, it is the memory for the file alone.
  Bytes needed;
  PixelSize size;

  [[nodiscard]] bool is_too_large() const {
    return std::cmp_greater(std::max(size.width, size.height), longest_side);
  }

  static int get_buffer(AVCodecContext* decoder, AVFrame* frame, int flags) noexcept {
    constexpr int padding = 64;
    auto& self = *static_cast<StillAllocation*>(decoder->opaque);
    self.size = {frame->width, frame->height};
    const int bytes = av_image_get_buffer_size(static_cast<AVPixelFormat>(frame->format),
                                               frame->width + padding, frame->height + padding, 1);
    self.needed += Bytes{static_cast<std::uint64_t>(std::max(bytes, 0))} * self.pictures;
    return bytes < 0 || self.is_too_large() || self.needed > self.room
               ? AVERROR(ERANGE)
               : avcodec_default_get_buffer2(decoder, frame, flags);
  }
};

Result<StillImage> decode_still(const AVPacket& packet, const StillSignature& format, const std::string& name,
                                Bytes file_memory, const MemoryCeiling& ceiling) {
  const AvLog log;
  StillAllocation allocation{format.pictures, ceiling.room(), file_memory};
  const AVCodec* codec = avcodec_find_decoder(format.codec);
  const auto decoder = allocated(avcodec_alloc_context3(codec));
  decoder->opaque = &allocation;
  decoder->get_buffer2 = StillAllocation::get_buffer;
  // The JPEG decoder would conceal damage. The others report it anyway, and TIFF's would refuse unknown tags.
  decoder->err_recognition = format.codec == AV_CODEC_ID_MJPEG ? AV_EF_EXPLODE : 0;
  auto picture = allocated(av_frame_alloc());
  int status = avcodec_open2(decoder.get(), codec, nullptr);
  status = status < 0 ? status : avcodec_send_packet(decoder.get(), &packet);
  status = status < 0 ? status : avcodec_receive_frame(decoder.get(), picture.get());
  if (allocation.is_too_large()) {
    return fail(errc::input_unsupported,
                fmt::format("'{}' is {}x{}; the limit is {} on each side", name, allocation.size.width,
                            allocation.size.height, longest_side),
                "/input");
  }
  return ceiling.check(allocation.needed).and_then([&]() -> Result<StillImage> {
    if (status < 0) {
      return fail(errc::input_corrupt,
                  fmt::format("'{}' starts like an image but cannot be decoded as a still: {}", name,
                              log.explain(status)),
                  "/input");
    }
    const PixelSize size = codecs::is_stored_sideways(*picture) ? PixelSize{picture->height, picture->width}
                                                                : PixelSize{picture->width, picture->height};
    return StillImage{std::move(picture), size, allocation.needed};
  });
}

}  // namespace

Result<StillImage> read_still_image(Source& file, const std::string& name, const MemoryCeiling& ceiling,
                                    const std::stop_token& stop) {
  std::array<char, 12> head{};
  if (const auto read = read_from_start(file, head, stop); !read) {
    return fail(read.error());
  }
  const auto* format = std::ranges::find_if(still_signatures, [&](const StillSignature& known) {
    return std::string_view{head.data(), head.size()}.substr(known.offset).starts_with(known.bytes);
  });
  if (format == still_signatures.end()) {
    return fail(errc::input_not_media,
                fmt::format("'{}' is not a PNG, JPEG, WebP, GIF, BMP or TIFF image", name), "/input");
  }
  const Bytes size = file.size().value_or(Bytes::overflow());
  if (size > largest_still_file) {
    return fail(
        errc::input_unsupported,
        fmt::format("'{}' is too large for an overlay; the limit is {}", name, to_string(largest_still_file)),
        "/input");
  }
  // The JPEG decoder copies the file's data to unescape it.
  const Bytes file_memory = size * 2 + mib(1);
  const Packet packet = allocated(av_packet_alloc());
  return ceiling.check(file_memory)
      .and_then([&] {
        if (av_new_packet(packet.get(), static_cast<int>(size.count())) < 0) {
          throw std::bad_alloc{};
        }
        return read_from_start(file, {reinterpret_cast<char*>(packet->data), size.count()}, stop);
      })
      .and_then([&](std::size_t count) {
        av_shrink_packet(packet.get(), static_cast<int>(count));
        return decode_still(*packet, *format, name, file_memory, ceiling);
      });
}

}  // namespace tidepool::pipeline
