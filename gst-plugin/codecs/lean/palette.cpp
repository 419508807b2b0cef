#include "gst-plugin/support/palette.h"

#include <cmath>
#include <optional>

#include <fmt/format.h>

#include "gst-plugin/codecs/lean/libav.h"
#include "gst-plugin/support/filter_graph.h"

namespace tidepool::codecs {
namespace {

constexpr int palette_side = 16;
/// palettegen takes memory for each distinct colour, so it is shown at most about this many pixels.
constexpr double most_palette_samples = 65'536;

std::uint32_t argb_at(const AVFrame& rgb, int x, int y) {
  const std::uint8_t* pixel = rgb.data[0] + std::ptrdiff_t{y} * rgb.linesize[0] + std::ptrdiff_t{x} * 3;
  return 0xff000000U | std::uint32_t{pixel[0]} << 16U | std::uint32_t{pixel[1]} << 8U | pixel[2];
}

std::uint32_t* argb_row(const AVFrame& picture, int y) {
  return reinterpret_cast<std::uint32_t*>(picture.data[0] + std::ptrdiff_t{y} * picture.linesize[0]);
}

/// Copies every `step`th pixel of every `step`th row into the one format that the two filters take.
AvPtr<AVFrame> argb_copy(const AVFrame& rgb, int step, std::int64_t pts) {
  auto copy = allocated(av_frame_alloc());
  copy->format = AV_PIX_FMT_RGB32;
  copy->width = (rgb.width + step - 1) / step;
  copy->height = (rgb.height + step - 1) / step;
  copy->pts = pts;
  if (av_frame_get_buffer(copy.get(), 0) < 0) {
    throw std::bad_alloc{};
  }
  for (int y = 0; y < copy->height; ++y) {
    std::uint32_t* row = argb_row(*copy, y);
    for (int x = 0; x < copy->width; ++x) {
      row[x] = argb_at(rgb, x * step, y * step);
    }
  }
  return copy;
}

int sampling_step(const AVFrame& picture) {
  return static_cast<int>(std::ceil(std::sqrt(picture.width * 1.0 * picture.height / most_palette_samples)));
}

/// The mean squared error of a component.
double palette_error(const AVFrame& rgb, const AVFrame& mapped) {
  const auto* colours = reinterpret_cast<const std::uint32_t*>(mapped.data[1]);
  const int step = sampling_step(rgb);
  double sum = 0;
  double count = 0;
  for (int y = 0; y < rgb.height; y += step) {
    for (int x = 0; x < rgb.width; x += step, count += 3) {
      const std::uint32_t wanted = argb_at(rgb, x, y);
      const std::uint32_t given = colours[mapped.data[0][std::ptrdiff_t{y} * mapped.linesize[0] + x]];
      for (const unsigned shift : {0U, 8U, 16U}) {
        const double error = 1.0 * (wanted >> shift & 0xffU) - (given >> shift & 0xffU);
        sum += error * error;
      }
    }
  }
  return sum / count;
}

Result<AvPtr<AVFrame>> only_output_of(FilterGraph& graph) {
  Result<AvPtr<AVFrame>> picture = graph.receive();
  if (picture && !*picture) {
    return fail(errc::codec_failed, "the palette's filters gave no picture");
  }
  return picture;
}

class FilteredPalettes final : public PaletteMapper {
 public:
  explicit FilteredPalettes(unsigned colours) : colours_(colours) {}

  Result<AvPtr<AVFrame>> map(const AVFrame& picture) override {
    if (palette_) {
      if (auto mapped = apply(picture); !mapped || palette_error(picture, **mapped) <= most_error_) {
        return mapped;
      }
    }
    return make_palette(picture).and_then([&] { return apply(picture); }).map([&](AvPtr<AVFrame> mapped) {
      // This is about 2 dB worse than the palette is on its own picture.
      most_error_ = palette_error(picture, *mapped) * 1.5 + 2;
      return mapped;
    });
  }

 private:
  Result<> make_palette(const AVFrame& picture) {
    auto samples = argb_copy(picture, sampling_step(picture), 0);
    auto graph =
        FilterGraph::create({AV_PIX_FMT_RGB32, samples->width, samples->height},
                            {{"palettegen", fmt::format("stats_mode=single:max_colors={}", colours_)}});
    if (!graph) {
      return fail(std::move(graph.error()));
    }
    return graph->send(std::move(samples))
        .and_then([&] { return only_output_of(*graph); })
        .map([&](AvPtr<AVFrame> palette) {
          palette_ = std::move(palette);
          // When the first palette returns, the GIF encoder compares indexes with those of the previous
          // frame, although that had another palette. A number in the transparent entry keeps it from
          // returning.
          argb_row(*palette_, palette_side - 1)[palette_side - 1] = ++palettes_made_ & 0xffffffU;
        });
  }

  Result<AvPtr<AVFrame>> apply(const AVFrame& picture) {
    if (!mapping_) {
      // An ordered dither leaves still areas alike from frame to frame. `new` also empties the filter's cache
      // of colours, which would otherwise grow with the video's length.
      auto graph =
          FilterGraph::create({AV_PIX_FMT_RGB32, picture.width, picture.height},
                              {{"paletteuse", "new=1:dither=bayer:bayer_scale=4",
                                fmt::format("video_size={0}x{0}:pix_fmt={1}:time_base=1/25:pixel_aspect=1/1",
                                            palette_side, static_cast<int>(AV_PIX_FMT_RGB32))}});
      if (!graph) {
        return fail(std::move(graph.error()));
      }
      mapping_ = std::move(*graph);
    }
    auto palette = allocated(av_frame_clone(palette_.get()));
    palette->pts = ++pictures_;
    return mapping_->send_second(std::move(palette))
        .and_then([&] { return mapping_->send(argb_copy(picture, 1, pictures_)); })
        .and_then([&] { return only_output_of(*mapping_); });
  }

  const unsigned colours_;
  AvPtr<AVFrame> palette_;
  double most_error_ = 0;
  std::optional<FilterGraph> mapping_;
  std::uint32_t palettes_made_ = 0;
  std::int64_t pictures_ = 0;
};

}  // namespace

std::unique_ptr<PaletteMapper> PaletteMapper::create(unsigned colours) {
  return std::make_unique<FilteredPalettes>(colours);
}

}  // namespace tidepool::codecs
