#include <algorithm>
#include <array>
#include <cerrno>

#include <dav1d/dav1d.h>
#include <fmt/format.h>

#include "gst-plugin/codecs/lean/libav.h"
#include "gst-plugin/codecs/lean/picture_decoder.h"
#include "gst-plugin/support/guard.h"

namespace tidepool::codecs {
namespace {

/// RAII for a reference-counted dav1d structure.
template <class T, void (*Unref)(T*)>
struct Dav1dRef : T {
  Dav1dRef() : T{} {}
  Dav1dRef(const Dav1dRef&) = delete;
  Dav1dRef& operator=(const Dav1dRef&) = delete;
  ~Dav1dRef() { Unref(this); }
};

GstVideoFormat format_of(const Dav1dSequenceHeader& sequence) {
  // The rows follow Dav1dPixelLayout, with one more for planar RGB. The columns are 8, 10 and 12 bits.
  constexpr std::array<std::array<GstVideoFormat, 3>, 5> formats{
      {{GST_VIDEO_FORMAT_GRAY8, GST_VIDEO_FORMAT_UNKNOWN, GST_VIDEO_FORMAT_UNKNOWN},
       {GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_I420_10LE, GST_VIDEO_FORMAT_I420_12LE},
       {GST_VIDEO_FORMAT_Y42B, GST_VIDEO_FORMAT_I422_10LE, GST_VIDEO_FORMAT_I422_12LE},
       {GST_VIDEO_FORMAT_Y444, GST_VIDEO_FORMAT_Y444_10LE, GST_VIDEO_FORMAT_Y444_12LE},
       {GST_VIDEO_FORMAT_GBR, GST_VIDEO_FORMAT_GBR_10LE, GST_VIDEO_FORMAT_GBR_12LE}}};
  const bool rgb = sequence.layout == DAV1D_PIXEL_LAYOUT_I444 && sequence.mtrx == DAV1D_MC_IDENTITY;
  return formats.at(rgb ? formats.size() - 1 : std::size_t{sequence.layout}).at(sequence.hbd);
}

PictureFormat format_of(const Dav1dSequenceHeader& sequence, int width, int height) {
  return {.geometry = FrameGeometry::for_dav1d(format_of(sequence), width, height),
          .width = width,
          .height = height,
          .colour = {sequence.color_range != 0 ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_16_235,
                     gst_video_color_matrix_from_iso(sequence.mtrx),
                     gst_video_transfer_function_from_iso(sequence.trc),
                     gst_video_color_primaries_from_iso(sequence.pri)},
          .chroma_site = sequence.chr == DAV1D_CHR_COLOCATED ? GST_VIDEO_CHROMA_SITE_COSITED
                                                             : GST_VIDEO_CHROMA_SITE_MPEG2};
}

bool is_supported(const PictureFormat& format) {
  return format.geometry.format != GST_VIDEO_FORMAT_UNKNOWN &&
         std::max(format.width, format.height) <= max_dimension;
}

class Dav1dDecoder final : public PictureDecoder {
 public:
  explicit Dav1dDecoder(DecoderAllocator& allocator) : allocator_(allocator) {}
  Dav1dDecoder(const Dav1dDecoder&) = delete;
  Dav1dDecoder& operator=(const Dav1dDecoder&) = delete;
  ~Dav1dDecoder() override { dav1d_close(&context_); }

  Result<> start(std::uint32_t threads) {
    Dav1dSettings settings;
    dav1d_default_settings(&settings);
    settings.n_threads = static_cast<int>(threads);
    settings.all_layers = 0;
    settings.logger.callback = nullptr;
    settings.allocator = {this,
                          [](Dav1dPicture* picture, void* self) {
                            return gst::guarded(DAV1D_ERR(ENOMEM), [&] {
                              return static_cast<Dav1dDecoder*>(self)->allocate(*picture);
                            });
                          },
                          [](Dav1dPicture* picture, void* /*self*/) {
                            delete static_cast<FrameBuffer*>(picture->allocator_data);
                          }};
    const int status = dav1d_open(&context_, &settings);
    return status < 0 ? fail(av_error(status, "dav1d cannot start")) : Result<>{};
  }

  std::optional<PictureFormat> peek(Coded coded) override {
    Dav1dSequenceHeader sequence{};
    if (dav1d_parse_sequence_header(&sequence, coded.data(), coded.size()) < 0) {
      return std::nullopt;
    }
    const PictureFormat format = format_of(sequence, sequence.max_width, sequence.max_height);
    return is_supported(format) ? std::optional{format} : std::nullopt;
  }

  Result<> decode(Coded coded, Coded /*alpha*/, std::uint32_t number, bool /*keyframe*/,
                  const OnPicture& output) override {
    Dav1dRef<Dav1dData, dav1d_data_unref> data;
    std::uint8_t* copy = dav1d_data_create(&data, coded.size());
    if (copy == nullptr) {
      throw std::bad_alloc{};
    }
    std::ranges::copy(coded, copy);
    data.m.timestamp = number_ = number;
    int status = 0;
    // Fetch one picture for each send, because two dav1d_get_picture calls in a row make dav1d wait for all
    // of its threads.
    while (data.sz > 0 && is_ok(status)) {
      status = dav1d_send_data(context_, &data);
      const int shown = output_next(output);
      status = is_ok(status) ? shown : status;
    }
    if (unsupported_) {
      return fail(errc::unsupported_setting,
                  fmt::format("the AV1 pictures are grey of more than 8 bits, or longer than {} on a side",
                              max_dimension));
    }
    return is_ok(status) ? Result<>{} : fail(av_error(status, "a frame cannot be decoded"));
  }

  void drain(const OnPicture& output) override {
    constexpr int max_errors = 64;
    // The first call only puts dav1d into draining mode.
    output_next(output);
    for (int status = 0, errors = 0; status != DAV1D_ERR(EAGAIN) && errors < max_errors;
         errors += status < 0 ? 1 : 0) {
      status = output_next(output);
    }
    flush();
  }

  void flush() override { dav1d_flush(context_); }
  /// dav1d needs no configuration record, since every keyframe repeats the sequence header.
  void configure(const GstStructure* /*caps*/, Coded /*record*/) override {}

 private:
  static bool is_ok(int status) { return status >= 0 || status == DAV1D_ERR(EAGAIN); }

  /// dav1d calls this on the thread that called `decode`.
  int allocate(Dav1dPicture& picture) {
    const PictureFormat format = format_of(*picture.seq_hdr, picture.p.w, picture.p.h);
    unsupported_ = unsupported_ || !is_supported(format);
    auto frame_buffer = unsupported_ ? nullptr : allocator_.take(format.geometry, number_);
    if (!frame_buffer) {
      return DAV1D_ERR(ENOMEM);
    }
    const PlaneLayout planes = format.geometry.planes();
    for (std::size_t plane = 0; plane < std::size(picture.data); ++plane) {
      picture.data[plane] = planes.strides[plane] > 0 ? frame_buffer->data + planes.offsets[plane] : nullptr;
    }
    picture.stride[0] = planes.strides[0];
    picture.stride[1] = planes.strides[1];
    picture.allocator_data = frame_buffer.release();
    return 0;
  }

  int output_next(const OnPicture& output) {
    Dav1dRef<Dav1dPicture, dav1d_picture_unref> picture;
    const int status = dav1d_get_picture(context_, &picture);
    if (status == 0) {
      const auto& frame_buffer = *static_cast<const FrameBuffer*>(picture.allocator_data);
      output({frame_buffer, format_of(*picture.seq_hdr, picture.p.w, picture.p.h),
              frame_buffer.geometry.planes(), static_cast<std::uint32_t>(picture.m.timestamp)});
    }
    return status;
  }

  DecoderAllocator& allocator_;
  Dav1dContext* context_ = nullptr;
  std::uint32_t number_ = 0;
  bool unsupported_ = false;
};

}  // namespace

Result<std::unique_ptr<PictureDecoder>> open_dav1d(std::uint32_t threads, DecoderAllocator& allocator) {
  auto decoder = std::make_unique<Dav1dDecoder>(allocator);
  return decoder->start(threads).map([&]() -> std::unique_ptr<PictureDecoder> { return std::move(decoder); });
}

}  // namespace tidepool::codecs
