// Copies, pictures, loudness and drawing, when every file of the job is remote.
#include <boost/algorithm/string/replace.hpp>

#include "tests/remote/bucket_fixture.h"

namespace tidepool::test {
namespace {

using testing::StartsWith;

class RemoteFeatures : public Bucket {
 protected:
  void add_sources() {
    media.write("words.srt", "1\n00:00:00,000 --> 00:00:01,500\nHello\n");
    ASSERT_EQ(run({"ffmpeg", "-f", "lavfi", "-i", "color=red:s=32x16", "-frames:v", "1", "logo.png"}).status,
              0);
    ASSERT_EQ(run({"ffmpeg", "-f", "lavfi", "-i", "testsrc2=s=160x120:d=2", "-f", "lavfi", "-i", "sine=d=2",
                   "-i", "words.srt", "-g", "10", "-c:s", "mov_text", "in.mp4"})
                  .status,
              0);
    for (const std::string name : {"in.mp4", "logo.png", "words.srt"}) {
      server().put(folder + name, media / name);
    }
  }

  /// Runs a job whose text has `@` wherever `place` belongs.
  [[nodiscard]] Json job_in(const std::string& place, const std::string& text) const {
    media.write("job.json", boost::algorithm::replace_all_copy(text, "@", place));
    const Exit exit = run(with_variables() + Words{TIDEPOOL_PROGRAM, "transcode", "--json", "--engine",
                                                   "software", "--job", "job.json"});
    EXPECT_THAT(exit.out + exit.err, has_no_secret());
    return must(wire::parse(exit.out));
  }
};

TEST_F(RemoteFeatures, MakeTheSameBytesAsOnFiles) {
  add_sources();
  for (
      const char* job : {
          R"({"input": "@in.mp4", "outputs": [
               {"path": "@drawn.mp4", "audio": {"loudness_lufs": -16},
                "video": {"threads": 1, "overlays": [{"image": "@logo.png"}], "burn_subtitles": {"file": "@words.srt"}}},
               {"path": "@burned.png", "video": {"burn_subtitles": {"track": 0}}},
               {"path": "@kept.mp4", "video": {"copy_if_possible": true}},
               {"path": "@series.jpg", "images": {"every_seconds": 1}},
               {"path": "@moving.gif"}, {"path": "@sound.flac"}, {"path": "@text.vtt"}]})",
          R"({"input": "@in.mp4", "trim": {"start_seconds": 0.5}, "outputs": [{"path": "@cut.mp4", "video": {"codec": "copy"}}]})",
          R"({"input": "@in.mp4", "outputs": [{"path": "@late.jpg", "images": {"at_seconds": 1.5}}]})"}) {
    ASSERT_EQ(outcome(job_in("", job)), "succeeded");
    ASSERT_EQ(outcome(job_in(object(""), job)), "succeeded");
  }
  for (const std::string name : {"drawn.mp4", "burned.png", "kept.mp4", "series-0002.jpg", "moving.gif",
                                 "sound.flac", "text.vtt", "cut.mp4", "late.jpg"}) {
    EXPECT_FALSE(contents_of(media / name).empty()) << name;
    EXPECT_TRUE(fetch(url(name)) == contents_of(media / name)) << name;
  }
}

TEST_F(RemoteFeatures, AnOverlayFollowsTheInputsRulesAndKeepsItsSecrets) {
  add_sources();
  const auto drawing = [&](const std::string& image) {
    return job_in(
        image,
        R"({"input": "in.mp4", "outputs": [{"path": "out.png", "overwrite": true, "video": {"overlays": [{"image": "@"}]}}]})");
  };
  const std::string signed_url = url("logo.png?key=hush");
  for (const auto& [image, code] :
       {std::pair<std::string, std::string>{"s3://other/logo.png", "remote_not_allowed"},
        {signed_url, "remote_not_allowed"},
        {object("none.png"), "input_not_found"}}) {
    const Json job = drawing(image);
    EXPECT_THAT(outcome(job), StartsWith(code));
    EXPECT_EQ(text_at(job, "/error/field"), "/outputs/0/video/overlays/0/image");
  }
  variables.push_back("TIDEPOOL_INPUT_HOSTS=" + server().port().address());
  EXPECT_EQ(outcome(drawing(signed_url)), "succeeded");
}

}  // namespace
}  // namespace tidepool::test
