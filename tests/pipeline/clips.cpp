#include "tests/pipeline/clips.h"

#include <cstdio>
#include <iterator>
#include <memory>
#include <sstream>

namespace tidepool::test {

std::string Clips::picture(const std::string& size) {
  return " -f lavfi -i testsrc=duration=2:rate=25:size=" + size + ",format=yuv420p ";
}

std::string Clips::shell(const std::string& command) const {
  skip_without_ffmpeg_parts(command);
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

void Clips::make_turned(const std::string& name, const std::string& source) const {
  // FFmpeg 5 has no -display_rotation, so the second command is the fallback.
  shell("ffmpeg -nostdin -v quiet -display_rotation 90 -i " + source + " -c copy " + name +
        " || ffmpeg -nostdin -v error -i " + source + " -c copy -metadata:s:v rotate=90 " + name);
}

Job Clips::job(const std::string& input, const std::string& output, VideoSettings video) const {
  video.speed = video.speed.value_or(Speed::ultrafast);
  return {folder / input, Engine::software, {{folder / output, video}}};
}

std::string Clips::streams(const std::string& file, const std::string& entries,
                           const std::string& kind) const {
  // ffprobe also lists each stream under its program. Those lines are removed.
  return shell("ffprobe -v fatal -count_packets -of csv -select_streams " + kind +
               " -show_entries program=:stream=" + entries + " " + file +
               " | sed -n '/^program/,/^$/d; s/^stream,//p' | sed 's/,side_data.*//; s/,$//' | xargs");
}

double Clips::psnr(const std::string& file, const std::string& reference, const std::string& filter) const {
  // Both sides get the same matrix, because FFmpeg 7 would convert between a tagged and an untagged one.
  const std::string alike = "format=yuv420p,setparams=colorspace=bt709,settb=1/25,setpts=N";
  return std::stod(shell("ffmpeg -nostdin -i " + file + " -i " + reference + " -lavfi '[1]" + filter + "," +
                         alike + "[r];[0]" + alike +
                         "[o];[o][r]psnr' -f "
                         "null - 2>&1 | sed -n 's/.*average:\\([^ ]*\\).*/\\1/p'"));
}

std::vector<double> Clips::times(const std::string& file, const std::string& kind) const {
  std::istringstream text{
      shell("ffprobe -v quiet -of default=nw=1:nk=1 -show_entries frame=best_effort_timestamp_time "
            "-select_streams " +
            kind + ":0 " + file)};
  return {std::istream_iterator<double>{text}, {}};
}

std::string Clips::flash_and_beep(int seconds, double at) {
  const std::string when = "'between(t," + std::to_string(at - 0.001) + "," + std::to_string(at + 0.2) + ")'";
  const std::string length = std::to_string(seconds);
  return " -f lavfi -i \"color=size=64x64:duration=" + length + ",negate=enable=" + when +
         ",format=yuv420p\" -f lavfi -i \"aevalsrc=" + when +
         "*sin(4000*t):sample_rate=48000:duration=" + length + "\" ";
}

std::pair<double, double> Clips::flash_and_lag(const std::string& file) const {
  // The audio is timed as a player does it: from its first timestamp, by counting samples.
  const std::string log = shell("ffmpeg -nostdin -i " + file +
                                " -vf negate,blackdetect=d=0.01 -af "
                                "asetpts=STARTPTS+N/SR/TB,silencedetect=d=0.01:n=0.1 -f null - 2>&1");
  const auto after = [&](const std::string& word, std::size_t before) {
    return std::stod(log.substr(log.rfind(word, before) + word.size()));
  };
  const double flash = after("black_start:", std::string::npos);
  return {flash, after("silence_end:", log.rfind("silence_start:")) - flash};
}

}  // namespace tidepool::test
