// Normalised audio is measured with FFmpeg's ebur128, which shares no state with the job.
#include <cmath>

#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;

class NormalisedAudio : public Clips {
 protected:
  struct Reading {
    double lufs;
    double dbtp;
  };

  /// ffmpeg's arguments for pink noise, which then passes through `filters`.
  static std::string noise(double seconds, const std::string& filters) {
    return " -f lavfi -i \"anoisesrc=c=pink:a=0.5:seed=1:r=48000:d=" + std::to_string(seconds) + "," +
           filters + "\" ";
  }

  [[nodiscard]] Reading measure(const std::string& file, int track = 0) const {
    const std::string log = shell("ffmpeg -nostdin -i " + file + " -map 0:a:" + std::to_string(track) +
                                  " -af ebur128=peak=true -f null - 2>&1");
    return {std::stod(log.substr(log.rfind(" I:") + 3)), std::stod(log.substr(log.rfind("Peak:") + 5))};
  }

  /// A job that gives each of the outputs the same settings.
  [[nodiscard]] Job normalise(const std::string& input, const std::vector<std::string>& outputs,
                              const AudioSettings& audio) const {
    Job made{.input = folder / input, .engine = Engine::software};
    for (const std::string& name : outputs) {
      made.outputs.push_back({.path = folder / name, .overwrite = true, .audio = audio});
    }
    return made;
  }

  void expect_reached(const Job& normalising) const {
    const Report report = must(transcode(normalising));
    EXPECT_THAT(report.warnings, are_warnings());
    for (const Output& output : normalising.outputs) {
      const Reading reading = measure(output.path.filename());
      EXPECT_NEAR(reading.lufs, *output.audio.loudness_lufs, 1) << output.path;
      EXPECT_LE(reading.dbtp, output.audio.true_peak_dbtp.value_or(-1)) << output.path;
    }
  }

  [[nodiscard]] std::string samples_in(const std::string& file) const {
    return shell("ffmpeg -nostdin -v error -i " + file + " -ac 1 -f u8 - | wc -c");
  }
};

TEST_F(NormalisedAudio, QuietLoudAndShortClipsReachTheTarget) {
  for (const auto& [seconds, filter] :
       {std::pair{2.0, "volume=-42dB"}, {2.0, "volume=30dB,aformat=s16"}, {0.6, "anull"}}) {
    SCOPED_TRACE(filter);
    make("-y in.wav", noise(seconds, filter) + "-c:a pcm_s24le");
    expect_reached(normalise("in.wav", {"out.m4a", "out.flac"}, {.loudness_lufs = -16}));
  }
}

TEST_F(NormalisedAudio, PeaksAreLimitedInEveryCodecAndTheGainMakesUpForIt) {
  // A plain gain would put the bursts far above the limit.
  make("in.wav", noise(3, R"(aeval='val(0)*if(lt(mod(t\,0.5)\,0.01)\,2\,0.15)')") + "-ac 2");
  const Reading source = measure("in.wav");
  ASSERT_GT(source.dbtp + (-14 - source.lufs), 4);
  expect_reached(normalise("in.wav", {"out.m4a", "out.mp3", "out.opus", "out.ac3", "out.wav"},
                           {.loudness_lufs = -14, .true_peak_dbtp = -2}));
  EXPECT_EQ(samples_in("out.wav"), "144000");
  EXPECT_EQ(samples_in("out.opus"), "144000");
}

TEST_F(NormalisedAudio, BangsOverAQuietBackgroundReachTheTarget) {
  // Only the bangs pass the meter's gate at first, so the loudness falls before it rises with the gain.
  make("in.wav", noise(4, R"(aeval='val(0)*if(lt(mod(t\,2)\,0.02)\,3\,0.03)')"));
  expect_reached(normalise("in.wav", {"out.wav"}, {.loudness_lufs = -16}));
}

TEST_F(NormalisedAudio, OneClickFromTheEncoderDoesNotCostTheTarget) {
  // At some gains, FFmpeg 5.1's AAC encoder overshoots the abrupt end of this tone by 5 dB.
  make("in.wav", sine_audio);
  expect_reached(normalise("in.wav", {"out.m4a"}, {.loudness_lufs = -7}));
}

TEST_F(NormalisedAudio, WhatALowBitrateCutsOffIsMadeUpFor) {
  make("in.wav", "-f lavfi -i anoisesrc=c=white:a=0.1:seed=1:r=48000:d=2");
  expect_reached(normalise("in.wav", {"out.mp3"}, {.bitrate_kbps = 32, .loudness_lufs = -23}));
}

TEST_F(NormalisedAudio, WithoutHighPeaksTheGainIsConstant) {
  make("in.wav", noise(2, R"(aeval='val(0)*if(lt(t\,1)\,0.1\,0.4)')"));
  expect_reached(normalise("in.wav", {"out.wav"}, {.loudness_lufs = -23}));
  make("first.wav", "-t 1 -i out.wav");
  make("second.wav", "-ss 1 -i out.wav");
  EXPECT_NEAR(measure("second.wav").lufs - measure("first.wav").lufs, 12, 0.5);
}

TEST_F(NormalisedAudio, EachOutputIsMeasuredAfterItsOwnDownmix) {
  make("in.wav", noise(2, "pan=5.1|FL=0.3*c0|FR=0.3*c0|FC=c0|LFE=c0|BL=0.5*c0|BR=-0.5*c0"));
  Job both = normalise("in.wav", {"surround.m4a", "stereo.m4a", "mono.m4a"}, {.loudness_lufs = -23});
  both.outputs[1].audio.channels = 2;
  both.outputs[2].audio.channels = 1;
  expect_reached(both);
  EXPECT_EQ(streams("stereo.m4a", "channels", "a"), "2");
}

TEST_F(NormalisedAudio, EachTrackIsMeasuredOverTheTrimAlone) {
  make("in.mkv", noise(6, R"(aeval='val(0)*if(between(t\,2.9\,5.1)\,0.03\,1)')") + noise(6, "anull") +
                     "-map 0 -map 1 -c:a flac");
  Job part = normalise("in.mkv", {"out.mka"}, {.loudness_lufs = -20});
  part.trim = {3s, 5s};
  expect_reached(part);
  EXPECT_NEAR(measure("out.mka", 1).lufs, -20, 1);
}

TEST_F(NormalisedAudio, StaysInSyncWithTheVideo) {
  make("in.mkv", flash_and_beep(2, 1) + "-preset ultrafast -c:a pcm_s16le");
  Job both = job("in.mkv", "limited.mkv");
  both.outputs[0].audio = {.codec = AudioCodec::pcm, .loudness_lufs = -5, .true_peak_dbtp = -6};
  both.outputs.push_back(job("in.mkv", "plain.mkv").outputs[0]);
  both.outputs[1].audio.codec = AudioCodec::pcm;
  EXPECT_EQ(must(transcode(both)).outputs.at(0).frames, 50U);
  EXPECT_LE(measure("limited.mkv").dbtp, -6);
  EXPECT_NEAR(flash_and_lag("limited.mkv").second, flash_and_lag("plain.mkv").second, 0.001);
  EXPECT_EQ(samples_in("limited.mkv"), "96000");
}

TEST_F(NormalisedAudio, SilenceAndAMomentAreLeftAloneWithAWarning) {
  for (const std::string& source : {noise(1, "volume=-75dB"), noise(0.2, "anull")}) {
    make("-y in.wav", source);
    EXPECT_THAT(must(transcode(normalise("in.wav", {"out.wav"}, {.loudness_lufs = -16}))).warnings,
                are_warnings("loudness_unmeasurable"));
    EXPECT_EQ(shell("ffmpeg -v error -i out.wav -f md5 -"), shell("ffmpeg -v error -i in.wav -f md5 -"));
  }
}

TEST_F(NormalisedAudio, ATargetOutOfReachIsReportedAndThePeakLimitStillHolds) {
  make("in.wav", sine_audio);
  const Job impossible = normalise("in.wav", {"out.m4a"}, {.loudness_lufs = -5, .true_peak_dbtp = -9});
  EXPECT_THAT(must(transcode(impossible)).warnings, are_warnings("loudness_missed"));
  const Reading reading = measure("out.m4a");
  EXPECT_LE(reading.dbtp, -9);
  EXPECT_GT(reading.lufs, -20);
}

TEST_F(NormalisedAudio, MeasuringIsNoStallAndCanBeCancelled) {
  make("minute.mka", "-f lavfi -i sine=d=60:r=8000 -c:a flac");
  make("in.mka", "-stream_loop 299 -i minute.mka -c copy");
  // The job would stall after a second in which nothing but the processor moves.
  std::stop_source stop;
  const RunOptions options{
      .stall_timeout = 100ms, .stop = stop.get_token(), .on_progress = [&](const Progress& progress) {
        EXPECT_EQ(progress.position, 0s);
        if (progress.elapsed > 1500ms) {
          stop.request_stop();
        }
      }};
  EXPECT_EQ(error_of(transcode(normalise("in.mka", {"out.m4a"}, {.loudness_lufs = -16}), options)).code,
            "cancelled");
  EXPECT_EQ(listing(), "in.mka minute.mka");
}

TEST_F(NormalisedAudio, IsInThePlanAndCountsLibavfilterOnce) {
  make("in.ts", picture() + sine_audio + "-flags +ildct+ilme -vf setfield=tff");
  const auto terms_of = [](const JobPlan& plan, const char* stage) {
    return std::ranges::count(plan.memory.terms, stage, &Term::stage);
  };
  for (const char* name : {"out.mp4", "out.mp3"}) {
    const JobPlan plan = must(plan_job(normalise("in.ts", {name}, {.loudness_lufs = -16})));
    expect_explained(plan);
    EXPECT_EQ(terms_of(plan, "loudness"), 1) << name;
    EXPECT_EQ(terms_of(plan, "libavfilter"), 1) << name;
    EXPECT_EQ(plan.effective.outputs.at(0).audio.at(0).true_peak_dbtp, -1);
  }
  EXPECT_EQ(terms_of(must(plan_job(normalise("in.ts", {"out.mp3"}, {}))), "libavfilter"), 0);
}

TEST_F(NormalisedAudio, BadSettingsAreRefusedAtTheirField) {
  for (const auto& [audio, field] : std::vector<std::pair<AudioSettings, std::string>>{
           {{.loudness_lufs = -4}, "loudness_lufs"},
           {{.loudness_lufs = -71}, "loudness_lufs"},
           {{.loudness_lufs = std::nan("")}, "loudness_lufs"},
           {{.codec = AudioCodec::copy, .loudness_lufs = -16}, "loudness_lufs"},
           {{.codec = AudioCodec::none, .loudness_lufs = -16}, "loudness_lufs"},
           {{.loudness_lufs = -16, .true_peak_dbtp = 1}, "true_peak_dbtp"},
           {{.true_peak_dbtp = -1}, "true_peak_dbtp"}}) {
    const Error error = error_of(validate(normalise("in.mkv", {"out.mp4"}, audio)));
    EXPECT_EQ(error.code, "invalid_job");
    EXPECT_EQ(error.field, "/outputs/0/audio/" + field);
  }
}

}  // namespace
}  // namespace tidepool::test
