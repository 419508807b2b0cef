// The audio codecs and files, and the choice between copying a track and encoding it.
#include <cmath>

#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;

class AudioFormats : public Clips {
 protected:
  [[nodiscard]] Job audio_job(const std::string& input, const std::string& output,
                              AudioSettings audio = {}) const {
    return {.input = folder / input,
            .engine = Engine::software,
            .outputs = {{.path = folder / output, .overwrite = true, .audio = std::move(audio)}}};
  }

  [[nodiscard]] EffectiveAudio planned(const std::string& input, const std::string& output,
                                       AudioSettings audio) const {
    return must(plan_job(audio_job(input, output, std::move(audio)))).effective.outputs.at(0).audio.at(0);
  }

  /// The hash of the decoded samples, in a format that holds every depth exactly.
  [[nodiscard]] std::string hash_of(const std::string& file, const std::string& filter = "anull") const {
    return shell("ffmpeg -nostdin -v error -i " + file + " -map 0:a -af " + filter +
                 " -c:a pcm_f64le -f md5 -");
  }

  [[nodiscard]] std::vector<float> decoded(const std::string& file) const {
    const std::string bytes = shell("ffmpeg -nostdin -v error -i " + file + " -map 0:a -f f32le - && echo .");
    std::vector<float> samples(bytes.size() / sizeof(float));
    std::copy_n(bytes.data(), samples.size() * sizeof(float), reinterpret_cast<char*>(samples.data()));
    return samples;
  }

  /// The signal-to-noise ratio in dB of the samples that begin at `delay`.
  static double likeness(const std::vector<float>& samples, const std::vector<float>& source,
                         std::size_t delay = 0) {
    double signal = 0;
    double noise = 0;
    for (std::size_t at = 0; at < source.size(); ++at) {
      signal += std::pow(source[at], 2);
      noise += std::pow(samples.at(at + delay) - source[at], 2);
    }
    return 10 * std::log10(signal / noise);
  }
};

TEST_F(AudioFormats, LossyFilesHaveTheSourcesSamplesInTheirPlaces) {
  // The second length is a whole number of AC-3 frames.
  for (const std::string length : {"30011", "30720"}) {
    make("-y in.wav",
         "-f lavfi -i 'aevalsrc=0.5*sin(2000*t+3000*t*t):s=48000:d=1,atrim=end_sample=" + length + "'");
    const std::vector<float> source = decoded("in.wav");
    for (const std::string name : {"out.mp3", "out.opus"}) {
      EXPECT_THAT(must(transcode(audio_job("in.wav", name))).warnings, are_warnings());
      const std::vector<float> samples = decoded(name);
      EXPECT_EQ(samples.size(), source.size()) << name;
      EXPECT_GT(likeness(samples, source), 20) << name;
    }
    // A raw AC-3 stream cannot state its encoder's delay.
    must(transcode(audio_job("in.wav", "out.ac3")));
    EXPECT_GT(likeness(decoded("out.ac3"), source, 256), 20);
  }
}

TEST_F(AudioFormats, LosslessCodecsKeepEveryBit) {
  const std::string noise =
      "-f lavfi -i 'aevalsrc=random(0)-0.5|random(1)/3|random(2)/5:s=96000:d=0.3:c=2.1' -c:a ";
  for (const auto& [codec, flac_bits] : {std::pair<std::string, std::string>{"pcm_s16le", "16"},
                                         {"pcm_s24le", "24"},
                                         {"pcm_s32le", ""},
                                         {"pcm_f32le", ""}}) {
    SCOPED_TRACE(codec);
    make("-y in.wav", noise + codec);
    const std::string hash = hash_of("in.wav");
    EXPECT_THAT(must(transcode(audio_job("in.wav", "out.wav"))).warnings, are_warnings());
    EXPECT_EQ(streams("out.wav", "codec_name,sample_rate,channel_layout", "a"), codec + ",96000,2.1");
    EXPECT_EQ(hash_of("out.wav"), hash);
    const Report report = must(transcode(audio_job("in.wav", "out.flac")));
    if (flac_bits.empty()) {
      EXPECT_THAT(report.warnings, are_warnings("depth_reduced"));
      continue;
    }
    EXPECT_EQ(streams("out.flac", "channel_layout,duration_ts,bits_per_raw_sample", "a"),
              "2.1,28800," + flac_bits);
    EXPECT_EQ(hash_of("out.flac"), hash);
  }
}

TEST_F(AudioFormats, ALosslessTrimIsExact) {
  make("in.flac", "-f lavfi -i anoisesrc=d=3:r=8000 -sample_fmt s32");
  Job part = audio_job("in.flac", "out.flac", {.copy_if_possible = true});
  part.trim = {1250ms, 2s};
  must(transcode(part));
  EXPECT_EQ(hash_of("out.flac"), hash_of("in.flac", "atrim=start_sample=10000:end_sample=16000"));
  part.outputs[0].audio = {.codec = AudioCodec::copy};
  EXPECT_EQ(error_of(plan_job(part)).field, "/outputs/0/audio/codec");
}

TEST_F(AudioFormats, AGapBecomesSilence) {
  make("even.mkv", "-f lavfi -i sine=duration=2:r=8000 -c:a pcm_s16le");
  make("in.mkv", "-i even.mkv -c copy -bsf:a 'setts=ts=TS+gt(N\\,7)*60000'");
  for (const std::string name : {"out.flac", "out.wav", "out.mp3"}) {
    must(transcode(audio_job("in.mkv", name)));
    EXPECT_NEAR(decoded(name).size(), 62 * 8000, 16) << name;
    EXPECT_NEAR(std::stod(streams(name, "duration", "a")), 62, 0.3) << name;
  }
}

TEST_F(AudioFormats, EachCodecGoesInSyncIntoEveryContainerThatHoldsIt) {
  make("in.mkv", flash_and_beep(2, 1) + "-preset ultrafast -c:a pcm_s16le");
  Job all{.input = folder / "in.mkv", .engine = Engine::software};
  for (const auto& [codec, extensions] : std::vector<std::pair<AudioCodec, std::vector<std::string>>>{
           {AudioCodec::mp3, {".mp4", ".mov", ".mkv", ".ts", ".m3u8"}},
           {AudioCodec::ac3, {".mp4", ".mov", ".mkv", ".ts", ".m3u8"}},
           {AudioCodec::flac, {".mp4", ".mkv"}},
           {AudioCodec::pcm, {".mov", ".mkv"}}}) {
    for (const std::string& extension : extensions) {
      all.outputs.push_back(job("in.mkv", std::string{name_of(codec)} + extension).outputs[0]);
      all.outputs.back().audio.codec = codec;
    }
  }
  EXPECT_THAT(must(transcode(all)).warnings, are_warnings());
  for (const Output& output : all.outputs) {
    const std::string name = output.path.filename();
    EXPECT_THAT(streams(name, "codec_name", "a"), testing::StartsWith(output.path.stem())) << name;
    EXPECT_NEAR(flash_and_lag(name).second, 0, 0.005) << name;
  }
}

TEST_F(AudioFormats, FilesKeepTagsAndWarnOnlyOfTracksOfTheirOwnKind) {
  folder.write("words.srt", "1\n00:00:00,200 --> 00:00:00,600\nhello\n");
  make("in.mkv", picture("64x64") + sine_audio +
                     "-i words.srt -metadata title=Tides -metadata artist=Moon -metadata:s:a title=Mono");
  std::string from = "in.mkv";
  for (const std::string name : {"out.opus", "out.flac", "out.wav", "out.mp3"}) {
    EXPECT_THAT(must(transcode(audio_job(std::exchange(from, name), name))).warnings, are_warnings()) << name;
    EXPECT_EQ(shell("ffprobe -v error -of default=nw=1:nk=1 -show_entries "
                    "stream_tags=title,artist:format_tags=title,artist " +
                    name + " | sort | xargs"),
              "Moon Tides")
        << name;
  }
  make("two.mkv", "-i in.mkv -map 0:a -map 0:a -c copy");
  EXPECT_THAT(must(transcode(audio_job("two.mkv", "out.mp3"))).warnings, are_warnings("track_dropped"));
}

TEST_F(AudioFormats, TracksAreCopiedIntoTheirOwnFiles) {
  for (const auto& [extension, codec] : {std::pair<std::string, std::string>{".mp3", "libmp3lame"},
                                         {".flac", "flac"},
                                         {".wav", "pcm_s24le"},
                                         {".opus", "libopus"},
                                         {".ac3", "ac3"}}) {
    make("in" + extension, "-f lavfi -i sine=d=0.71:r=48000 -c:a " + codec);
    must(transcode(audio_job("in" + extension, "out" + extension, {.codec = AudioCodec::copy})));
    EXPECT_EQ(hash_of("out" + extension), hash_of("in" + extension)) << extension;
  }
  EXPECT_EQ(error_of(plan_job(audio_job("in.ac3", "out.mp3", {.codec = AudioCodec::copy}))).field,
            "/outputs/0/audio/codec");
}

TEST_F(AudioFormats, RatesAndLayoutsAreFittedToTheCodec) {
  make("wide.wav", "-f lavfi -i anullsrc=r=96000:cl=7.1:d=0.2");
  make("narrow.wav", "-f lavfi -i sine=r=8000:d=0.2");
  for (const auto& [input, output, audio, expected] :
       std::vector<std::tuple<std::string, std::string, AudioSettings, std::string>>{
           {"wide.wav", "out.mp3", {}, "48000,2,128000"},
           {"wide.wav", "out.mp3", {.bitrate_kbps = 16}, "24000,2,16000"},
           {"wide.wav", "out.ac3", {}, "48000,6,384000"},
           {"narrow.wav", "out.mp3", {}, "8000,1,64000"},
           {"narrow.wav", "out.mp3", {.bitrate_kbps = 320}, "32000,1,320000"},
           {"narrow.wav", "out.ac3", {.bitrate_kbps = 96}, "32000,1,96000"}}) {
    const Report report = must(transcode(audio_job(input, output, audio)));
    EXPECT_EQ(streams(output, "sample_rate,channels,bit_rate", "a"), expected);
    EXPECT_EQ(std::ranges::count(report.warnings, "channels_reduced", &Warning::code),
              input == "wide.wav" ? 1 : 0);
  }
  EXPECT_THAT(must(transcode(audio_job("wide.wav", "out.mp3", {.channels = 2}))).warnings, are_warnings());
}

TEST_F(AudioFormats, WhatAFormatCannotDoIsRefusedAtItsField) {
  make("in.wav", "-f lavfi -i anullsrc=r=48000:cl=hexadecagonal:d=0.1");
  for (const auto& [output, audio, code, field] :
       std::vector<std::tuple<std::string, AudioSettings, std::string, std::string>>{
           {"out.mp3", {.bitrate_kbps = 100}, "unsupported_setting", "bitrate_kbps"},
           {"out.ac3", {.bitrate_kbps = 32}, "unsupported_setting", "bitrate_kbps"},
           {"out.flac", {.bitrate_kbps = 128}, "invalid_job", "bitrate_kbps"},
           {"out.wav", {.loudness_lufs = -23}, "unsupported_setting", "loudness_lufs"},
           {"out.flac", {}, "unsupported_setting", "channels"},
           {"out.mp3", {.codec = AudioCodec::aac}, "unsupported_setting", "codec"},
           {"out.mp4", {.codec = AudioCodec::pcm}, "unsupported_setting", "codec"},
           {"out.webm", {.codec = AudioCodec::mp3}, "unsupported_setting", "codec"},
           {"out.wav", {.tracks = {{0, 1}}}, "unsupported_setting", "tracks"}}) {
    const Error error = error_of(transcode(audio_job("in.wav", output, audio)));
    EXPECT_EQ(error.code, code) << output;
    EXPECT_EQ(error.field, "/outputs/0/audio/" + field) << output;
  }
  EXPECT_EQ(listing(), "in.wav");
}

TEST_F(AudioFormats, OnlyATrackThatMeetsTheSettingsIsCopied) {
  using enum AudioCodec;
  make("lc.m4a", std::string{sine_audio} + "-ac 2 -b:a 128k");
  // The newest FFmpeg cannot encode AAC Main, so the object type in the AudioSpecificConfig is changed to it.
  make("main.m4a", sine_audio);
  std::string relabelled = contents_of(folder / "main.m4a");
  relabelled.at(relabelled.find("\x12\x08", relabelled.rfind("esds"))) = 0x0a;
  folder.write("main.m4a", relabelled);
  make("surround.m4a", "-f lavfi -i anullsrc=cl=5.1:d=0.2");
  make("odd.m4a", "-f lavfi -i anullsrc=cl=2.1:d=0.2");
  make("short.mp4", picture("64x64") + "-f lavfi -i sine=d=0.5");
  make("in.ac3", sine_audio);
  make("in.wav", sine_audio);
  make("in.opus", sine_audio);
  for (auto [input, output, audio, expected] :
       std::vector<std::tuple<std::string, std::string, AudioSettings, AudioCodec>>{
           {"lc.m4a", "out.mp4", {.channels = 2}, copy},
           {"lc.m4a", "out.m3u8", {.codec = aac, .bitrate_kbps = 128}, copy},
           {"lc.m4a", "out.mp4", {.bitrate_kbps = 64}, aac},
           {"lc.m4a", "out.mp4", {.channels = 1}, aac},
           {"lc.m4a", "out.mp4", {.loudness_lufs = -16}, aac},
           {"lc.m4a", "out.mp4", {.codec = opus}, opus},
           {"lc.m4a", "out.webm", {}, opus},
           {"main.m4a", "out.mp4", {}, aac},
           {"surround.m4a", "out.mp4", {}, copy},
           {"odd.m4a", "out.mp4", {}, aac},
           {"short.mp4", "out.mp4", {}, copy},
           {"short.mp4", "out.m3u8", {}, aac},
           {"in.ac3", "out.mp4", {}, aac},
           {"in.ac3", "out.mp4", {.codec = ac3}, copy},
           {"in.ac3", "out.mkv", {}, copy},
           {"in.wav", "out.mp4", {}, aac},
           {"in.wav", "out.mov", {.codec = pcm}, copy},
           {"in.opus", "out.webm", {}, copy}}) {
    SCOPED_TRACE(testing::Message() << input << " to " << output);
    EXPECT_NE(planned(input, output, audio).codec, copy);
    audio.copy_if_possible = true;
    const EffectiveAudio effective = planned(input, output, audio);
    EXPECT_EQ(effective.codec, expected) << effective.reason;
    EXPECT_NE(effective.reason, "");
  }
}

TEST_F(AudioFormats, EachTrackIsCopiedOrEncodedOnItsOwn) {
  make("in.ts", std::string{sine_audio} + "-map 0 -map 0 -ac 2 -c:a:0 aac -c:a:1 ac3");
  must(transcode(audio_job("in.ts", "out.mp4", {.channels = 2, .copy_if_possible = true})));
  EXPECT_EQ(streams("out.mp4", "codec_name", "a"), "aac aac");
  const auto frames_of = [&](const std::string& file) {
    return shell("ffmpeg -v error -i " + file + " -map 0:a:0 -c copy -bsf:a aac_adtstoasc -f md5 -");
  };
  EXPECT_EQ(frames_of("out.mp4"), frames_of("in.ts"));
}

}  // namespace
}  // namespace tidepool::test
