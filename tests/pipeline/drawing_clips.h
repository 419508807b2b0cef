#pragma once

#include <iterator>
#include <sstream>

#include <fmt/format.h>

#include "service/pipeline/byte_order.h"
#include "tests/pipeline/clips.h"

namespace tidepool::test {

/// A fixture with a clip of 50 frames, a logo, and subtitles to burn in.
class DrawingClips : public Clips {
 protected:
  /// The second cue starts between two frames.
  static constexpr const char* two_cues =
      "1\n00:00:00,400 --> 00:00:01,000\nCaf\xc3\xa9 <i>au lait</i>\n\n"
      "2\n00:00:01,210 --> 00:00:01,600\nSecond cue\nin two lines\n";

  DrawingClips() {
    make("in.mkv", picture() + "-preset ultrafast -qp 0 -g 10");
    folder.write("words.srt", two_cues);
  }

  /// Makes `logo.png`: 64x48 coloured bars, which fade out towards the left.
  void make_logo() const {
    make("logo.png",
         "-f lavfi -i "
         "\"smptebars=size=64x48,format=gbrap,gblur=2,geq=r='r(X,Y)':g='g(X,Y)':b='b(X,Y)':a='min(8*X,"
         "255)'\" -frames:v 1");
  }

  /// A lossless job that replaces `out.mkv`.
  [[nodiscard]] Job drawing(const std::string& input, VideoSettings video) const {
    video.quality = video.quality.value_or(0);
    Job made = job(input, "out.mkv", video);
    made.outputs[0].overwrite = true;
    return made;
  }

  /// The PSNR of the frame of `file` that is least like its reference. `inputs` and `graph` make the
  /// reference in ffmpeg, and both are compared sample by sample, whatever their tags.
  [[nodiscard]] double worst_psnr(const std::string& inputs, const std::string& graph,
                                  const std::string& file = "out.mkv") const {
    const std::string alike = "setparams=colorspace=bt709:range=tv,settb=1/25,setpts=N";
    const std::string worst = shell(fmt::format(
        "ffmpeg -nostdin {} -i {} -lavfi \"{},{}[r];[{}:v]{}[o];[o][r]psnr\" -an -f null - 2>&1 | "
        "sed -n 's/.*PSNR.* min:\\([^ ]*\\).*/\\1/p'",
        inputs, file, graph, alike, count_inputs(inputs), alike));
    return std::stod(worst);
  }

  /// The Y, Cb and Cr of one even pixel of the first frame of `out.mkv`.
  [[nodiscard]] std::vector<int> samples_at(int x, int y, bool deep = false) const {
    std::istringstream text{shell(fmt::format(
        "ffmpeg -nostdin -v error -i out.mkv -vf crop=2:2:{}:{} -frames:v 1 -f rawvideo - | od -An -v -tu{}",
        x, y, deep ? 2 : 1))};
    const std::vector<int> all{std::istream_iterator<int>{text}, {}};
    return {all.at(0), all.at(4), all.at(5)};
  }

  /// Writes PGS subtitles that show a white box from 0.4 s to 1.2 s.
  void write_pgs(const std::string& name, int canvas_width, int canvas_height, int x, int y, int width,
                 int height) const {
    const auto two = [](int value) { return pipeline::big_endian_bytes(value, 2); };
    const auto one = [](int value) { return pipeline::big_endian_bytes(value, 1); };
    const auto segment = [&](int milliseconds, int type, const std::string& body) {
      return "PG" + pipeline::big_endian_bytes(std::uint64_t{90} * milliseconds, 4) + two(0) + two(0) +
             one(type) + two(static_cast<int>(body.size())) + body;
    };
    std::string runs;
    for (int row = 0; row < height; ++row) {
      runs += one(0) + two(0xc000 + width) + one(1) + two(0);
    }
    const std::string canvas = two(canvas_width) + two(canvas_height) + one(0x10);
    folder.write(
        name, segment(400, 0x16,
                      canvas + two(0) + one(0x80) + two(0) + one(1) + two(0) + two(0) + two(x) + two(y)) +
                  segment(400, 0x14, two(0) + one(1) + one(235) + one(128) + one(128) + one(255)) +
                  segment(400, 0x15,
                          two(0) + one(0) + one(0xc0) + pipeline::big_endian_bytes(runs.size() + 4, 3) +
                              two(width) + two(height) + runs) +
                  segment(400, 0x80, "") + segment(1200, 0x16, canvas + two(1) + one(0) + two(0) + one(0)) +
                  segment(1200, 0x80, ""));
  }

  /// Returns an error's code and field.
  template <class T>
  [[nodiscard]] static std::string refusal(const Result<T>& outcome) {
    return error_of(outcome).code + " " + error_of(outcome).field;
  }

 private:
  static int count_inputs(const std::string& arguments) {
    int count = 0;
    for (std::size_t at = arguments.find("-i "); at != std::string::npos;
         at = arguments.find("-i ", at + 1)) {
      ++count;
    }
    return count;
  }
};

}  // namespace tidepool::test
