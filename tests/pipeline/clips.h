#pragma once

#include <string>

#include <gmock/gmock.h>
#include <tidepool/pipeline/run.h>

#include "tests/support/ffmpeg_parts.h"
#include "tests/support/service/scratch.h"

namespace tidepool::test {

/// A fixture that makes inputs and inspects outputs with ffmpeg.
class Clips : public testing::Test {
 protected:
  /// ffmpeg's arguments for two seconds of moving video at 25 frames a second, and for two seconds of audio.
  static std::string picture(const std::string& size = "320x240");
  static constexpr const char* sine_audio = " -f lavfi -i sine=duration=2 ";
  /// Tags the video as HDR10.
  static constexpr const char* hdr10 =
      " -vf setparams=color_trc=smpte2084:colorspace=bt2020nc:color_primaries=bt2020 ";

  /// Runs a shell command in the folder, and returns its output without the last newline.
  std::string shell(const std::string& command) const;
  void make(const std::string& name, const std::string& arguments) const;
  /// Copies a clip, and adds a display rotation of 90 degrees.
  void make_turned(const std::string& name, const std::string& source) const;

  /// A job at the fastest speed, on the software engine.
  [[nodiscard]] Job job(const std::string& input, const std::string& output, VideoSettings video = {}) const;

  /// The values of `entries` for each stream of a kind (`v` or `a`), joined by commas and spaces.
  [[nodiscard]] std::string streams(const std::string& file, const std::string& entries,
                                    const std::string& kind = "v") const;
  /// Compares `file` with `reference` as ffmpeg displays it, after applying `filter` to the reference.
  [[nodiscard]] double psnr(const std::string& file, const std::string& reference,
                            const std::string& filter = "null") const;
  /// The presentation times of the frames in a file's first stream of a kind.
  [[nodiscard]] std::vector<double> times(const std::string& file, const std::string& kind = "v") const;
  /// ffmpeg's arguments for `seconds` of black and silence, with a flash and a beep from `at` on for 0.2 s.
  static std::string flash_and_beep(int seconds, double at);
  /// Returns when the last flash starts, and how much later the last beep starts.
  [[nodiscard]] std::pair<double, double> flash_and_lag(const std::string& file) const;
  /// The names in the folder, hidden ones included, joined by spaces.
  [[nodiscard]] std::string listing() const { return shell("ls -A | xargs"); }

  ScratchFolder folder;
};

/// Checks that each term of the plan has a specific explanation, and that terms for frames have a frame
/// count.
inline void expect_explained(const JobPlan& plan) {
  for (const Term& term : plan.memory.terms) {
    SCOPED_TRACE(term.stage + ": " + term.reason);
    EXPECT_NE(explanation_of(term), explanation_of({}));
    EXPECT_GT(term.bytes, Bytes{});
    if (term.reason == reason::references || term.reason == reason::reconstruction ||
        term.reason == reason::in_flight) {
      EXPECT_GT(term.frames, 0U);
    }
  }
}

/// Matches a list of warnings with exactly these codes.
template <class... Codes>
auto are_warnings(Codes... codes) {
  return testing::ElementsAre(testing::Field(&Warning::code, codes)...);
}

}  // namespace tidepool::test
