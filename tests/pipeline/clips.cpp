#include "tests/pipeline/clips.h"

#include <cstdio>
#include <memory>

namespace tidepool::test {

std::string Clips::picture(const std::string& size) {
  return " -f lavfi -i testsrc=duration=2:rate=25:size=" + size + ",format=yuv420p ";
}

std::string Clips::shell(const std::string& command) const {
  const std::string line = "cd '" + folder.path().string() + "' && unset LD_PRELOAD && " + command;
  std::unique_ptr<FILE, int (*)(FILE*)> pipe{::popen(line.c_str(), "r"), ::pclose};
  std::string output;
  for (int letter = 0; (letter = std::fgetc(pipe.get())) != EOF;) {
    output += static_cast<char>(letter);
  }
  EXPECT_EQ(::pclose(pipe.release()), 0) << command;
  return output.substr(0, output.find_last_not_of('\n') + 1);
}

void Clips::make(const std::string& name, const std::string& arguments) const {
  shell("ffmpeg -nostdin -v error " + arguments + " " + name);
}

Job Clips::job(const std::string& input, const std::string& output, VideoSettings video) const {
  video.speed = video.speed.value_or(Speed::ultrafast);
  return {folder / input, Engine::software, {{folder / output, video}}};
}

std::string Clips::streams(const std::string& file, const std::string& entries,
                           const std::string& kind) const {
  return shell("ffprobe -v error -count_packets -of csv=p=0 -select_streams " + kind +
               " -show_entries stream=" + entries + " " + file + " | xargs");
}

double Clips::psnr(const std::string& file, const std::string& reference, const std::string& filter) const {
  return std::stod(
      shell("ffmpeg -nostdin -i " + file + " -i " + reference + " -lavfi '[1]" + filter +
            ",format=yuv420p,settb=1/25,setpts=N[r];[0]format=yuv420p,settb=1/25,setpts=N[o];[o][r]psnr' -f "
            "null - 2>&1 | sed -n 's/.*average:\\([^ ]*\\).*/\\1/p'"));
}

}  // namespace tidepool::test
