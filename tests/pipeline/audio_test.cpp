// Each audio channel reaches the right speaker at the right time.
#include <complex>
#include <cstring>
#include <map>
#include <numbers>
#include <sstream>

#include "tests/pipeline/clips.h"
#include "tests/pipeline/mp4_editor.h"

namespace tidepool::test {
namespace {

class Audio : public Clips {
 protected:
  static constexpr int rate = 8000;
  /// The frequency that identifies each speaker. Side and back speakers replace each other in a layout with
  /// only one pair.
  const std::map<std::string, int> tones{{"FL", 300},  {"FR", 600},  {"FC", 900},  {"LFE", 60}, {"BL", 1200},
                                         {"BR", 1500}, {"BC", 1800}, {"SL", 2100}, {"SR", 2400}};

  /// ffmpeg's arguments for the speakers' tones. `layout` joins their names with plus signs.
  [[nodiscard]] std::string tones_in(const std::string& layout, const std::string& seconds = "0.6") const {
    std::istringstream names{layout};
    std::string channels;
    for (std::string name; std::getline(names, name, '+');) {
      channels += (channels.empty() ? "" : "|") + ("0.3*sin(2*PI*t*" + std::to_string(tones.at(name)) + ")");
    }
    return " -f lavfi -i 'aevalsrc=" + channels + ":s=48000:d=" + seconds + ":c=" + layout + "' ";
  }

  [[nodiscard]] std::vector<float> samples_of(const std::string& file, const std::string& options) const {
    make("-y samples", "-i " + file + " -vn -ar 8000 " + options + " -f f32le");
    const std::string bytes = contents_of(folder / "samples");
    std::vector<float> samples(bytes.size() / sizeof(float));
    std::memcpy(samples.data(), bytes.data(), bytes.size());
    return samples;
  }

  /// Lists, for each channel of the file, the speakers whose tones it plays at `from` seconds, or `-` for
  /// none.
  [[nodiscard]] std::string tones_by_channel(const std::string& file, double from = 0.2) const {
    constexpr std::size_t window = rate / 5;
    const std::size_t channels = std::stoul(streams(file, "channels", "a"));
    const std::vector<float> samples = samples_of(file, "");
    std::string result;
    for (std::size_t channel = 0; channel < channels; ++channel) {
      std::string names;
      for (const auto& [name, hertz] : tones) {
        std::complex<double> sum;
        for (std::size_t at = 0; at < window; ++at) {
          sum += std::polar(1.0, 2 * std::numbers::pi * hertz * static_cast<double>(at) / rate) *
                 static_cast<double>(
                     samples.at((static_cast<std::size_t>(from * rate) + at) * channels + channel));
        }
        names += 2 * std::abs(sum) / window > 0.1 ? name : "";
      }
      result += (channel > 0 ? " " : "") + (names.empty() ? "-" : names);
    }
    return result;
  }

  /// Returns the number of seconds that are not silent.
  [[nodiscard]] double audible_seconds(const std::string& file) const {
    const std::vector<float> samples = samples_of(file, "-ac 1");
    double seconds = 0;
    for (auto block = samples.begin(); samples.end() - block >= rate / 100; block += rate / 100) {
      seconds += *std::max_element(block, block + rate / 100) > 0.03F ? 0.01 : 0;
    }
    return seconds;
  }

  Report convert(const std::string& input, const std::string& output) const {
    return must(
        transcode({.input = folder / input, .outputs = {{.path = folder / output, .overwrite = true}}}));
  }
};

TEST_F(Audio, EveryLayoutBecomesAStandardOneWithEachChannelInItsPlace) {
  const std::vector<std::array<std::string, 3>> layouts{
      {"FL+FR+LFE", "FL FR - LFE - -", "FL FR - LFE - -"},
      {"FL+FR+FC", "FL FR FC", "FL FR FC"},
      {"FL+FR+FC+BC", "FL FR FC BC", "FL FR FC BC BC"},
      {"FL+FR+BL+BR", "FL FR - BL BR", "FL FR BL BR"},
      {"FL+FR+FC+SL+SR", "FL FR FC SL SR", "FL FR FC SL SR"},
      {"FL+FR+FC+LFE+SL+SR", "FL FR FC LFE SL SR", "FL FR FC LFE SL SR"},
      {"FL+FR+FC+LFE+BC+SL+SR", "FL FR FC LFE BC BC SL SR", "FL FR FC LFE BC SL SR"},
      {"FL+FR+FC+LFE+BL+BR+SL+SR", "FL FR FC LFE BL BR SL SR", "FL FR FC LFE BL BR SL SR"}};
  for (const auto& [layout, in_aac, in_opus] : layouts) {
    make("-y in.wav", tones_in(layout));
    convert("in.wav", "out.webm");
    EXPECT_EQ(tones_by_channel("out.webm"), in_opus) << layout;
    convert("in.wav", "out.aac");
    EXPECT_EQ(tones_by_channel("out.aac"), in_aac) << layout;
    const std::string frame = contents_of(folder / "out.aac");
    EXPECT_NE((frame.at(2) & 1) | (frame.at(3) & 0xc0), 0)
        << "browsers reject AAC of configuration 0: " << layout;
  }
}

TEST_F(Audio, HeightChannelsAreMixedToTheirOwnSide) {
  for (const auto& [tones_of, layout, expected] :
       {std::array<std::string, 3>{"FL+FR+BL+BR", "FL+FR+TFL+TFR", "BLFL BRFR"},
        {"FL+FR+BC", "FL+FR+TC", "BCFL BCFR"}}) {
    // The height channels play the back speakers' tones.
    std::string input = tones_in(tones_of);
    input.replace(input.find(tones_of), tones_of.size(), layout);
    make("-y in.wav", input + "-c:a pcm_s16le");
    must(transcode({.input = folder / "in.wav",
                    .outputs = {{.path = folder / "out.m4a", .overwrite = true, .audio = {.channels = 2}}}}));
    EXPECT_EQ(tones_by_channel("out.m4a"), expected) << layout;
  }
}

TEST_F(Audio, PcmInMp4HasTheSizeAndByteOrderThatItsBoxStates) {
  for (const auto& [codec, tag, entry, bits] : {std::tuple{"s24be", "in24", "ipcm", 24},
                                                {"s24le", "in24", "ipcm", 24},
                                                {"s32le", "in32", "ipcm", 32},
                                                {"f32le", "fl32", "fpcm", 32},
                                                {"f64be", "fl64", "fpcm", 64}}) {
    make("-y plain.mov", tones_in("FL+FR") + "-c:a pcm_" + codec);
    Mp4Editor file{folder / "plain.mov"};
    const bool little_endian = std::string_view{codec}.ends_with("le");
    const std::string format = fields({0}) + static_cast<char>(little_endian) + static_cast<char>(bits);
    file.replace(tag, 0, box(entry, fields({0, 1, 0, 0, 0x20010, 0, 48000LL << 16}) + box("pcmC", format)));
    folder.write("in.mp4", file.bytes);
    convert("in.mp4", "out.m4a");
    EXPECT_EQ(tones_by_channel("out.m4a"), "FL FR") << codec;
  }
}

TEST_F(Audio, BurstyTimestampsGiveContinuousAudio) {
  make("even.mkv", tones_in("FC", "4") + "-c:a pcm_s16le");
  make("in.mkv", "-i even.mkv -c copy -bsf:a 'setts=ts=floor(TS/200)*200+mod(N\\,10)/10'");
  convert("in.mkv", "out.m4a");
  EXPECT_NEAR(audible_seconds("out.m4a"), 4, 0.05);
}

TEST_F(Audio, StaysInSyncAfterAGapOfAnyLength) {
  make("even.mkv", "-f lavfi -i sine=duration=2:r=8000 -c:a aac");
  // The second gap is too long to fill with silence.
  for (const int hours : {2, 1000}) {
    make("-y in.mkv",
         "-i even.mkv -c copy -bsf:a 'setts=ts=TS+gt(N\\,7)*" + std::to_string(hours) + "*3600000'");
    EXPECT_THAT(convert("in.mkv", "out.m4a").warnings, are_warnings());
    const std::string last =
        shell("ffprobe -v error -show_entries packet=pts_time -of default=nw=1:nk=1 out.m4a | tail -1");
    EXPECT_NEAR(std::stod(last), hours * 3600 + 2, 0.3) << hours;
  }
}

TEST_F(Audio, PacketsShorterThanMatroskasTickKeepTheirTimesWhenCopied) {
  make("in.mkv", tones_in("FL+FR", "1") + "-c:a truehd -strict experimental");
  must(transcode({.input = folder / "in.mkv",
                  .outputs = {{.path = folder / "out.mka", .audio = {.codec = AudioCodec::copy}}}}));
  EXPECT_NEAR(times("out.mka", "a").back(), 1, 0.01);
}

class Broadcast : public Audio {
 protected:
  /// Joins two parts of two seconds into `in.ts`. The second part's timestamps continue from the first's.
  void join(const std::string& first, const std::string& second) const {
    const std::string video = " -c:v libx264 -preset ultrafast ";
    make("-y a.ts", picture("64x64") + first + video);
    make("-y b.ts", picture("64x64") + second + video + "-output_ts_offset 2 -tables_version 1");
    shell("cat a.ts b.ts > in.ts");
  }

  void expect_whole() const {
    Job whole = job("in.ts", "out.mp4");
    whole.outputs[0].overwrite = true;
    const Report report = must(transcode(whole));
    EXPECT_THAT(report.warnings, are_warnings());
    EXPECT_EQ(report.outputs.at(0).frames, 100U);
    EXPECT_NEAR(audible_seconds("out.mp4"), 4, 0.1);
  }
};

TEST_F(Broadcast, KeepsTheSurroundChannelsThatBeginMidway) {
  join(tones_in("FL+FR", "2") + "-c:a ac3", tones_in("FL+FR+FC+LFE+SL+SR", "2") + "-c:a ac3");
  expect_whole();
  EXPECT_EQ(tones_by_channel("out.mp4", 1), "FL FR - - - -");
  EXPECT_EQ(tones_by_channel("out.mp4", 3), "FL FR FC LFE SL SR");
}

TEST_F(Broadcast, TracksContinueAcrossChangesOfCodecAndPid) {
  const std::string tone = tones_in("FL+FR", "2");
  for (const char* change : {"-c:a ac3", "-c:a aac -mpegts_start_pid 512", "-streamid 0:257 -streamid 1:256",
                             "-mpegts_start_pid 512 -mpegts_pmt_start_pid 4100"}) {
    SCOPED_TRACE(change);
    join(tone + "-c:a mp2", tone + change);
    expect_whole();
  }
}

}  // namespace
}  // namespace tidepool::test
