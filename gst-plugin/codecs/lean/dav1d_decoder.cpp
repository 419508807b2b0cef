#include <algorithm>
#include <array>
#include <cerrno>

#include <dav1d/dav1d.h>
#include <fmt/format.h>

#include "gst-plugin/codecs/lean/av.h"
#include "gst-plugin/codecs/lean/picture_decoder.h"
#include "gst-plugin/support/guard.h"

namespace tidepool::codecs {
namespace {

/// A structure of dav1d's that holds references.
template <class T, void (*Unref)(T*)>
struct Held : T {
  Held() : T{} {}
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() { Unref(this); }
};

GstVideoFormat format_of(const Dav1dSequenceHeader& sequence) {
  // By Dav1dPixelLayout, then planar RGB; and by depth.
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
  return {.geometry = Geometry::for_dav1d(format_of(sequence), width, height),
          .width = width,
          .height = height,
          .colour = {sequence.color_range != 0 ? GST_VIDEO_COLOR_RANGE_0_255 : GST_VIDEO_COLOR_RANGE_16_235,
                     gst_video_color_matrix_from_iso(sequence.mtrx),
                     gst_video_transfer_function_from_iso(sequence.trc),
                     gst_video_color_primaries_from_iso(sequence.pri)},
          .chroma_site = sequence.chr == DAV1D_CHR_COLOCATED ? GST_VIDEO_CHROMA_SITE_COSITED
                                                             : GST_VIDEO_CHROMA_SITE_MPEG2};
}

bool is_drawable(const PictureFormat& format) {
  return format.geometry.format != GST_VIDEO_FORMAT_UNKNOWN &&
         std::max(format.width, format.height) <= longest_side;
}

class Dav1d final : public PictureDecoder {
 public:
  explicit Dav1d(Easel& easel) : easel_(easel) {}
  Dav1d(const Dav1d&) = delete;
  Dav1d& operator=(const Dav1d&) = delete;
  ~Dav1d() override { dav1d_close(&context_); }

  Result<> start(std::uint32_t threads) {
    Dav1dSettings settings;
    dav1d_default_settings(&settings);
    settings.n_threads = static_cast<int>(threads);
    settings.all_layers = 0;
    settings.logger.callback = nullptr;
    settings.allocator = {
        this,
        [](Dav1dPicture* picture, void* self) {
          return gst::guarded(DAV1D_ERR(ENOMEM),
                              [&] { return static_cast<Dav1d*>(self)->allocate(*picture); });
        },
        [](Dav1dPicture* picture, void* /*self*/) { delete static_cast<Canvas*>(picture->allocator_data); }};
    const int status = dav1d_open(&context_, &settings);
    return status < 0 ? fail(av_error(status, "dav1d cannot start")) : Result<>{};
  }

  std::optional<PictureFormat> peek(Coded coded) override {
    Dav1dSequenceHeader sequence{};
    if (dav1d_parse_sequence_header(&sequence, coded.data(), coded.size()) < 0) {
      return std::nullopt;
    }
    const PictureFormat format = format_of(sequence, sequence.max_width, sequence.max_height);
    return is_drawable(format) ? std::optional{format} : std::nullopt;
  }

  Result<> decode(Coded coded, Coded /*alpha*/, std::uint32_t number, bool /*keyframe*/,
                  const Show& show) override {
    Held<Dav1dData, dav1d_data_unref> data;
    std::uint8_t* copy = dav1d_data_create(&data, coded.size());
    if (copy == nullptr) {
      throw std::bad_alloc{};
    }
    std::ranges::copy(coded, copy);
    data.m.timestamp = number_ = number;
    int status = 0;
    // Asking for a picture twice in a row would wait for all of its threads.
    while (data.sz > 0 && is_well(status)) {
      status = dav1d_send_data(context_, &data);
      const int shown = show_next(show);
      status = is_well(status) ? shown : status;
    }
    if (refused_) {
      return fail(errc::unsupported_setting,
                  fmt::format("the AV1 pictures are grey of more than 8 bits, or longer than {} on a side",
                              longest_side));
    }
    return is_well(status) ? Result<>{} : fail(av_error(status, "a frame cannot be decoded"));
  }

  void drain(const Show& show) override {
    constexpr int most_errors = 64;
    // The first call only tells it that nothing more comes.
    show_next(show);
    for (int status = 0, errors = 0; status != DAV1D_ERR(EAGAIN) && errors < most_errors;
         errors += status < 0 ? 1 : 0) {
      status = show_next(show);
    }
    flush();
  }

  void flush() override { dav1d_flush(context_); }
  /// Every keyframe repeats what the record says.
  void configure(const GstStructure* /*caps*/, Coded /*record*/) override {}

 private:
  static bool is_well(int status) { return status >= 0 || status == DAV1D_ERR(EAGAIN); }

  /// On the caller's thread.
  int allocate(Dav1dPicture& picture) {
    const PictureFormat format = format_of(*picture.seq_hdr, picture.p.w, picture.p.h);
    refused_ = refused_ || !is_drawable(format);
    auto canvas = refused_ ? nullptr : easel_.take(format.geometry, number_);
    if (!canvas) {
      return DAV1D_ERR(ENOMEM);
    }
    const Planes planes = format.geometry.planes();
    for (std::size_t plane = 0; plane < std::size(picture.data); ++plane) {
      picture.data[plane] = planes.strides[plane] > 0 ? canvas->data + planes.offsets[plane] : nullptr;
    }
    picture.stride[0] = planes.strides[0];
    picture.stride[1] = planes.strides[1];
    picture.allocator_data = canvas.release();
    return 0;
  }

  int show_next(const Show& show) {
    Held<Dav1dPicture, dav1d_picture_unref> picture;
    const int status = dav1d_get_picture(context_, &picture);
    if (status == 0) {
      const auto& canvas = *static_cast<const Canvas*>(picture.allocator_data);
      show({canvas, format_of(*picture.seq_hdr, picture.p.w, picture.p.h), canvas.geometry.planes(),
            static_cast<std::uint32_t>(picture.m.timestamp)});
    }
    return status;
  }

  Easel& easel_;
  Dav1dContext* context_ = nullptr;
  std::uint32_t number_ = 0;
  bool refused_ = false;
};

}  // namespace

Result<std::unique_ptr<PictureDecoder>> open_dav1d(std::uint32_t threads, Easel& easel) {
  auto decoder = std::make_unique<Dav1d>(easel);
  return decoder->start(threads).map([&]() -> std::unique_ptr<PictureDecoder> { return std::move(decoder); });
}

}  // namespace tidepool::codecs
