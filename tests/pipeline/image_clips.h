#pragma once

#include <cmath>
#include <iterator>
#include <sstream>

#include "tests/pipeline/clips.h"

namespace tidepool::test {

/// A fixture for jobs that make pictures.
class ImageClips : public Clips {
 protected:
  /// ffmpeg's arguments for two seconds at 25 frames a second, in which a frame's grey tells its number.
  static constexpr const char* numbered =
      " -f lavfi -i 'color=s=64x48:d=2,format=yuv420p,geq=lum=16+4*N:cb=128:cr=128' ";

  [[nodiscard]] Output pictures(const std::string& name, std::optional<Images> images = {},
                                const VideoSettings& video = {}) const {
    return {.path = folder / name, .video = video, .overwrite = true, .images = images};
  }

  [[nodiscard]] Output small_video(const std::string& name = "out.mp4") const {
    return {folder / name, {.speed = Speed::ultrafast}, true};
  }

  [[nodiscard]] Job job_of(const std::string& input, std::vector<Output> outputs, Trim trim = {}) const {
    return {.input = folder / input, .engine = Engine::software, .outputs = std::move(outputs), .trim = trim};
  }

  /// The numbers of the frames of `numbered` that a file shows, in a grid of `columns` by `rows` on each of
  /// its pictures.
  [[nodiscard]] std::vector<int> numbers_in(const std::string& file, int columns = 1, int rows = 1) const {
    std::istringstream text{shell("ffmpeg -nostdin -v error -i " + file +
                                  " -vf format=rgb24,format=gray,scale=" + std::to_string(columns) + ":" +
                                  std::to_string(rows) +
                                  ":flags=area -fps_mode passthrough -f rawvideo - | od -An -v -tu1")};
    std::vector<int> numbers{std::istream_iterator<int>{text}, {}};
    for (int& number : numbers) {
      number = static_cast<int>(std::lround(number * 219.0 / 255 / 4));
    }
    return numbers;
  }

  /// The PSNR in RGB of a picture against the first frame that `filter` makes of `source`.
  [[nodiscard]] double likeness(const std::string& file, const std::string& source,
                                const std::string& filter) const {
    const std::string in_rgb = "scale=flags=accurate_rnd+full_chroma_int,format=gbrp,settb=1,setpts=N";
    return std::stod(shell("ffmpeg -nostdin -i " + file + " -i " + source + " -lavfi \"[1]" + filter +
                           ",trim=end_frame=1," + in_rgb + "[r];[0]trim=end_frame=1," + in_rgb +
                           "[o];[o][r]psnr\" -f null - 2>&1 | sed -n 's/.*average:\\([^ ]*\\).*/\\1/p'"));
  }

  /// Runs a job in a budget of just its floor.
  static Report run_at_floor(const JobPlan& plan) {
    expect_explained(plan);
    const Demand floor = plan.memory.floor();
    Limits limits{floor[Domain::host()]};
    for (const auto& [domain, bytes] : floor) {
      limits.device = domain.is_host() ? limits.device : bytes;
    }
    Report report = must(run_job(plan, {.budget = Budget{limits}}));
    EXPECT_THAT(report.warnings, are_warnings());
    EXPECT_EQ(report.progress.memory.floor, floor);
    return report;
  }
};

}  // namespace tidepool::test
