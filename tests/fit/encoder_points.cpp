#include <array>
#include <stdexcept>

#include <fmt/format.h>

#include "service/pipeline/backends/software/memory_model.h"
#include "tests/fit/points.h"

namespace tidepool::fit {
namespace {

using codecs::EncoderChoices;
using codecs::EncoderLibrary;
using codecs::RateMode;
using enum codecs::SpeedPreset;
using enum codecs::RateMode;

constexpr std::nullopt_t usual = std::nullopt;

/// The picture is 16:9. tests/bench/software-plans checks the models on other settings than these.
struct Row {
  std::uint32_t height;
  std::uint32_t bit_depth;
  codecs::SpeedPreset speed;
  std::uint32_t threads;
  std::optional<std::uint32_t> lookahead;
  RateMode mode = quality;
  std::optional<std::uint32_t> b_frames;
  std::optional<std::uint32_t> ref_frames;
};

constexpr auto x264 = std::to_array<Row>({
    {144, 8, veryfast, 1},
    {144, 10, medium, 8},
    {288, 8, ultrafast, 1},
    {288, 8, placebo, 2, 20, quality, 4, 4},
    {288, 8, veryslow, 4},
    {288, 10, slower, 16},
    {432, 8, medium, 16},
    {432, 8, veryfast, 2, 120},
    {432, 8, fast, 3, 30, cbr, 16},
    {432, 10, superfast, 6},
    {576, 8, slow, 1, 10},
    {576, 8, veryfast, 12, 0, vbr, 0},
    {576, 10, faster, 2, 20, quality, 1, 12},
    {720, 8, ultrafast, 16},
    {720, 8, veryfast, 1, 60},
    {720, 8, medium, 4, 5, vbr},
    {720, 10, veryfast, 8, 25},
    {1080, 8, ultrafast, 2},
    {1080, 8, ultrafast, 4, 30},
    {1080, 8, superfast, 1},
    {1080, 8, veryfast, 2, 50},
    {1080, 8, veryfast, 16, 10},
    {1080, 8, faster, 4, 0, quality, 0, 6},
    {1080, 10, veryfast, 5, 15, cbr},
    {1440, 8, veryfast, 6, 20, quality, 2},
    {2160, 8, veryfast, 2, 15},
    {2160, 8, superfast, 8},
    {2160, 10, ultrafast, 1},
});

constexpr auto x265 = std::to_array<Row>({
    {144, 8, ultrafast, 1},
    {144, 10, veryslow, 4, 10},
    {144, 8, medium, 16},
    {144, 8, placebo, 8, 9},
    {288, 8, slow, 2},
    {288, 8, veryfast, 32},
    {288, 8, superfast, 2, 100},
    {288, 10, medium, 8, usual, cbr},
    {432, 8, fast, 1, 0},
    {432, 8, ultrafast, 4, 30, vbr, 12},
    {432, 10, faster, 2, 40, quality, 2, 6},
    {576, 8, medium, 16, 10},
    {720, 8, ultrafast, 1, 0},
    {720, 8, veryfast, 4, 30},
    {720, 10, superfast, 8},
    {1080, 8, ultrafast, 2, 40},
    {1080, 8, fast, 2, 6},
    {1080, 10, ultrafast, 16},
    {1080, 10, veryfast, 1, 5},
    {720, 8, ultrafast, 16, usual, vbr},
    {1080, 8, superfast, 2, usual, cbr},
    {2160, 8, ultrafast, 2},
});

constexpr auto svt_av1 = std::to_array<Row>({
    {144, 8, ultrafast, 1},
    {144, 8, medium, 16},
    {144, 10, slower, 4},
    {144, 8, veryslow, 2, 0},
    {144, 8, placebo, 1, 0},
    {144, 8, veryfast, 48},
    {288, 8, slow, 1, 0},
    {288, 8, slower, 2, 0},
    {288, 8, superfast, 2, 80, vbr},
    {288, 10, fast, 3, 0, cbr},
    {288, 10, veryfast, 8, usual, vbr},
    {432, 8, medium, 2},
    {432, 8, ultrafast, 24},
    {432, 10, faster, 1},
    {432, 8, slower, 1, 0},
    {432, 8, medium, 1, 48, vbr},
    {576, 8, fast, 2, 16, vbr},
    {576, 8, fast, 4, 0},
    {576, 8, superfast, 12, 0, vbr},
    {720, 8, veryfast, 1, 0, cbr},
    {720, 8, ultrafast, 6},
    {720, 8, medium, 3, 0},
    {720, 10, ultrafast, 2, 32, vbr},
    {1080, 8, superfast, 2},
    {1080, 8, ultrafast, 2, 0, cbr},
    {1080, 10, ultrafast, 4, 0},
    {2160, 8, ultrafast, 1},
});

constexpr auto vp9 = std::to_array<Row>({
    {144, 8, ultrafast, 1},
    {144, 8, placebo, 2},
    {144, 10, medium, 16},
    {288, 8, slow, 4, usual, vbr},
    {288, 10, superfast, 2, 25, vbr},
    {432, 8, medium, 1},
    {432, 10, veryfast, 8, usual, cbr},
    {576, 8, ultrafast, 16, 10, vbr},
    {720, 8, faster, 2},
    {720, 10, ultrafast, 1, usual, cbr},
    {1080, 8, superfast, 4, 25, vbr},
    {1080, 8, veryfast, 16},
    {1080, 10, superfast, 2},
    {2160, 8, ultrafast, 8},
});

Point point_for(EncoderLibrary library, const char* element, const Row& row) {
  const std::uint32_t width = row.height * 16 / 9;
  const std::uint32_t kbps = row.mode == quality ? 0 : width * row.height / 300;
  // An odd number of threads gets spare CPUs, on which x264 runs a lookahead thread.
  const std::uint32_t cpus = row.threads + row.threads % 2;
  const auto choice = codecs::choose(library,
                                     {.speed = row.speed,
                                      .bitrate_kbps = kbps > 0 ? std::optional{kbps} : usual,
                                      .constant_bitrate = row.mode == cbr,
                                      .lookahead = row.lookahead,
                                      .b_frames = row.b_frames,
                                      .ref_frames = row.ref_frames,
                                      .threads = row.threads},
                                     {width, row.height, row.bit_depth}, {cpus, cpus});
  const EncoderChoices& chosen = choice ? *choice : throw std::invalid_argument{choice.error().message};
  const std::uint32_t frames = pipeline::software::warm_up_frames(chosen);
  return {
      pipeline::software::encoder_footprint(chosen),
      fmt::format("videotestsrc horizontal-speed=2 num-buffers={} ! "
                  "video/x-raw,format={},width={},height={},framerate=25/1 ! adaptivepool name=pool ! "
                  "{} speed-preset={} threads={} rc-lookahead={} bitrate={} rate-control={}{} ! fakesink",
                  frames, row.bit_depth > 8 ? "I420_10LE" : "I420", width, row.height, element,
                  name_of(row.speed), row.threads, chosen.lookahead, kbps, row.mode == cbr ? "cbr" : "vbr",
                  reorders(library)
                      ? fmt::format(" b-frames={} ref-frames={}", chosen.b_frames, chosen.ref_frames)
                      : ""),
      cpus};
}

}  // namespace

std::vector<Point> encoder_points() {
  std::vector<Point> points;
  const auto add = [&](EncoderLibrary library, const char* element, std::span<const Row> rows) {
    for (const Row& row : rows) {
      points.push_back(point_for(library, element, row));
    }
  };
  add(EncoderLibrary::x264, "leanx264enc", x264);
  add(EncoderLibrary::x265, "leanx265enc", x265);
  add(EncoderLibrary::svt_av1, "leanav1enc", svt_av1);
  add(EncoderLibrary::vpx_vp9, "leanvp9enc", vp9);
  return points;
}

}  // namespace tidepool::fit
