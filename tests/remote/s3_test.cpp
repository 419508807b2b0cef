// Inputs and outputs in buckets, on real servers that verify signatures.
#include "tests/remote/bucket_fixture.h"

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;
using testing::UnorderedElementsAre;

constexpr const char* odd_name = "a b+c%20d?e=f&g#é 東.mp4";

TEST_F(Bucket, AKeyIsTakenLetterForLetterInBothKindsOfAddressing) {
  const Json job = transcode("clip.mkv", {object(odd_name)});
  EXPECT_EQ(outcome(job), "succeeded");
  EXPECT_EQ(text_at(job, "/outputs/0/path"), object(odd_name));

  // libcurl takes every name under localhost for loopback.
  through_relay([&](const std::string& request) {
    EXPECT_THAT(request, HasSubstr("Host: media.localhost:"));
    return Relay::Handling{};
  });
  variables = variables + Words{"TIDEPOOL_S3_ADDRESSING=virtual", "TIDEPOOL_S3_REGION=eu-west-3",
                                "TIDEPOOL_S3_ENDPOINT=http://localhost" + relay->address().substr(9)};
  EXPECT_EQ(outcome(transcode(object(odd_name), {object("second.mp4")})), "succeeded");
  EXPECT_THAT(objects(), UnorderedElementsAre(odd_name, "second.mp4"));
  EXPECT_EQ(frames_of("second.mp4"), "50\n");
  EXPECT_THAT(fetch(url("second.mp4"), {"--head"}), HasSubstr("Content-Type: video/mp4"));
}

TEST_F(RemoteJobs, RcloneTakesASessionTokenAndALadder) {
  if (find_program("rclone").empty() ||
      run({find_program("rclone"), "serve", "s3", "--help"}).out.find("--auth-key") == std::string::npos) {
    GTEST_SKIP() << "there is no rclone that has `serve s3`";
  }
  fs::create_directories(state / "served/media");
  fs::copy_file(media / "clip.mkv", state / "served/media" / odd_name);
  const LoopbackPort port{LoopbackPort::refuses};
  Process rclone{
      {"setpriv", "--pdeathsig", "KILL", find_program("rclone"), "serve", "s3", "--config", "", "--addr",
       port.address(), "--auth-key", fmt::format("{},{}", access_key_id, secret_access_key), "served"},
      state.path()};
  ASSERT_TRUE(
      eventually([&] { return rclone.err().find("Starting") != std::string::npos || !rclone.running(); }));
  const Relay watch{port, [](const std::string& request) {
                      EXPECT_THAT(request, AllOf(HasSubstr("x-amz-security-token: hush-token"),
                                                 HasSubstr(";x-amz-security-token")));
                      return Relay::Handling{};
                    }};
  variables = key_variables() +
              Words{"TIDEPOOL_S3_ENDPOINT=http://" + watch.address(), "TIDEPOOL_S3_SESSION_TOKEN=hush-token"};
  const std::string input = fmt::format("s3://media/{}", odd_name);
  const Words ladder{"s3://media/hls/film.m3u8", "--overwrite"};
  for (int run = 0; run < 3; ++run) {
    EXPECT_EQ(outcome(transcode(input, ladder)), "succeeded");
  }
  EXPECT_THAT(probe(state / "served/media/hls/film.m3u8", "nb_read_frames"), StartsWith("50"));
  const auto is_segment = [](const fs::directory_entry& entry) {
    return entry.path().filename() == "video0-00001.m4s";
  };
  EXPECT_EQ(std::ranges::count_if(fs::recursive_directory_iterator{state / "served"}, is_segment), 2);

  variables.emplace_back("TIDEPOOL_S3_SECRET_ACCESS_KEY=hush-wrong");
  EXPECT_THAT(outcome(transcode(input)), HasSubstr("SignatureDoesNotMatch"));
}

TEST_F(RemoteJobs, TheServiceDoesNotStartWithHalfAKeyOrAWrongList) {
  const fs::path two_lines = state.write("secret", "hush\nhush\n");
  for (const std::string& variable :
       Words{"TIDEPOOL_S3_ACCESS_KEY_ID=KEY", "TIDEPOOL_S3_SECRET_ACCESS_KEY=hush",
             "TIDEPOOL_S3_SESSION_TOKEN=hush", "TIDEPOOL_S3_SECRET_ACCESS_KEY_FILE=" + two_lines.native(),
             "TIDEPOOL_S3_REGION=a/b", "TIDEPOOL_S3_ENDPOINT=https://me:hush@s3.invalid",
             "TIDEPOOL_OUTPUT_BUCKETS=s3://media", "TIDEPOOL_INPUT_HOSTS=a.invalid:x",
             "TIDEPOOL_REMOTE_RETRIES=21"}) {
    const Exit exit = run({"env", variable, TIDEPOOL_PROGRAM, "serve", "--listen", "127.0.0.1:0",
                           "--media-root", ".", "--state-dir", state.path()});
    EXPECT_EQ(exit.status, 2) << variable;
    EXPECT_THAT(exit.err, AllOf(HasSubstr(variable.substr(0, variable.find('='))), has_no_secret()));
  }
}

TEST_F(Bucket, EachRefusalSaysWhatItIs) {
  server().put(folder + "clip.mkv", media / "clip.mkv");
  EXPECT_THAT(outcome(transcode(object("none.mkv"))), StartsWith("input_not_found: "));
  EXPECT_THAT(outcome(transcode(object("clip.mkv"), {object("clip.mkv"), "--overwrite"})),
              StartsWith("invalid_job: "));
  EXPECT_THAT(outcome(transcode("clip.mkv", {"s3://other/out.mp4"})), StartsWith("remote_not_allowed: "));
  variables.emplace_back("TIDEPOOL_OUTPUT_BUCKETS=media,other");
  EXPECT_THAT(outcome(transcode("clip.mkv", {"s3://other/out.mp4"})),
              AllOf(StartsWith("output_unwritable: "), HasSubstr("NoSuchBucket")));

  variables.emplace_back("TIDEPOOL_S3_SECRET_ACCESS_KEY=hush-wrong");
  EXPECT_THAT(outcome(transcode(object("clip.mkv"))),
              AllOf(StartsWith("input_unreadable: "), HasSubstr("SignatureDoesNotMatch")));

  // With no key it can read, and learns before it encodes that it cannot write.
  variables = variables + Words{"TIDEPOOL_S3_ACCESS_KEY_ID=", "TIDEPOOL_S3_SECRET_ACCESS_KEY="};
  const Json unsigned_job = transcode(object("clip.mkv"), {object("out.mp4")});
  EXPECT_THAT(outcome(unsigned_job), AllOf(StartsWith("output_unwritable: "), HasSubstr("AccessDenied")));
  EXPECT_EQ(number_at(unsigned_job, "/progress/frames"), 0);
  EXPECT_THAT(objects(), ElementsAre("clip.mkv"));
}

TEST_F(RemoteJobs, AnEndpointThatIsNotS3IsNamedAsTheCause) {
  if (find_program("nginx").empty()) {
    GTEST_SKIP() << "nginx is not installed";
  }
  const Nginx nginx{media.path(), ""};
  variables = key_variables() + Words{"TIDEPOOL_S3_ENDPOINT=http://" + nginx.plain.address()};
  const auto names_the_setting = HasSubstr("answered 404, but not as S3 does; see the setting s3_endpoint");
  EXPECT_THAT(outcome(transcode("s3://media/clip.mkv")),
              AllOf(StartsWith("input_unreadable: "), names_the_setting));
  EXPECT_THAT(outcome(transcode("clip.mkv", {"s3://media/out.mp4"})),
              AllOf(StartsWith("output_unwritable: "), names_the_setting));
}

TEST_F(Bucket, AnObjectIsReplacedOnlyWithOverwriteEvenIfItAppearsAtTheLastMoment) {
  const fs::path theirs = media.write("theirs", "theirs");
  through_relay([&](const std::string& request) {
    if (is_completion(request) && ++requests == 2) {
      server().put(folder + "b.mp4", theirs);
    }
    return Relay::Handling{};
  });
  const Json job = transcode("clip.mkv", {object("a.m3u8"), object("b.mp4"), "local.mp4"});
  EXPECT_THAT(outcome(job), StartsWith("output_exists: "));
  EXPECT_EQ(text_at(job, "/error/field"), "/outputs/1/path");
  EXPECT_THAT(objects(), ElementsAre("b.mp4")) << "the first output is rolled back";
  EXPECT_THAT(files_in(""), UnorderedElementsAre("clip.mkv", "theirs"));

  EXPECT_THAT(outcome(transcode("clip.mkv", {object("b.mp4")})), StartsWith("output_exists: "));
  EXPECT_EQ(fetch(url("b.mp4")), "theirs");
  EXPECT_EQ(outcome(transcode("clip.mkv", {object("b.mp4"), "local.mp4", "--overwrite"})), "succeeded");
  EXPECT_EQ(frames_of("b.mp4"), "50\n");
  EXPECT_EQ(probe("local.mp4", "nb_read_frames"), "50");
}

TEST_F(Bucket, ALadderIsPublishedPlaylistsLastAndReplacesTheEarlierOne) {
  std::string order;
  through_relay([&](const std::string& request) {
    const std::string line = request.substr(0, request.find(" HTTP/"));
    if (is_completion(request)) {
      order += 'M';
    } else if (line.starts_with("PUT ") && !is_part(request) && !line.ends_with(".part")) {
      order += line.ends_with(".m3u8") ? 'p' : 's';
    }
    return Relay::Handling{};
  });
  const Words ladder{object("film.m3u8"), "--renditions", "240,120",
                     "--segment-seconds", "0.5",          "--overwrite"};
  EXPECT_EQ(outcome(transcode("clip.mkv", ladder)), "succeeded");
  const Words first = objects();
  EXPECT_EQ(outcome(transcode("clip.mkv", ladder)), "succeeded");
  relay.reset();
  EXPECT_THAT(order, testing::MatchesRegex("(s{12,}pppM){2}"));
  EXPECT_EQ(frames_of("film.m3u8"), "50\n");

  const Words second = objects();
  EXPECT_EQ(second.size(), 2 * first.size() - 1);
  EXPECT_THAT(second, testing::IsSupersetOf(first));
  const std::map<std::string, std::string> types{
      {".m3u8", "application/vnd.apple.mpegurl"}, {".mp4", "video/mp4"}, {".m4s", "video/iso.segment"}};
  for (const std::string& name : second) {
    EXPECT_THAT(fetch(url(name), {"--head"}),
                HasSubstr("Content-Type: " + types.at(fs::path{name}.extension())));
  }
}

TEST_F(Bucket, MemoryDoesNotGrowWithTheFile) {
  std::vector<std::uint64_t> peaks;
  for (const int seconds : {10, 50}) {
    const std::string name = std::to_string(seconds);
    add_noise(name + ".wav", seconds);
    server().put(folder + name + ".wav", media / (name + ".wav"));
    const Exit exit = run(Words{"/usr/bin/time", "-o", "peak", "-f", "%M"} +
                          command(object(name + ".wav"), {object(name + ".mka"), "--audio-codec", "copy"}));
    const Json job = must(wire::parse(exit.out));
    ASSERT_EQ(outcome(job), "succeeded");
    EXPECT_GT(number_at(job, "/outputs/0/size_bytes"), seconds * 6'000'000U);
    // Unlike the job's own figure, this one covers the upload.
    peaks.push_back(kib(std::stoull(contents_of(media / "peak"))).count());
    EXPECT_LE(peaks.back(), number_at(job, "/memory/host/planned_bytes"));
    RecordProperty("peak_bytes_for_" + name, std::to_string(peaks.back()));
  }
  EXPECT_LT(peaks[1], peaks[0] + mib(12).count());
  EXPECT_THAT(fetch(url("10.mka"), {"--head"}), HasSubstr("-4\"")) << "the ETag counts the parts";
  EXPECT_EQ(audio_md5(url("10.mka")), audio_md5("10.wav"));
}

TEST_F(Bucket, FaultsAndLostRepliesAreOutlastedAndAFailedUploadLeavesNothing) {
  std::atomic<bool> broken = false;
  through_relay([&](const std::string& request) {
    if (is_part(request) && !is_trial(request) && (++requests == 1 || broken)) {
      return Relay::Handling{.reply = unavailable_reply};
    }
    return Relay::Handling{.cut_after = is_completion(request) && ++requests == 3 ? 5 : SIZE_MAX};
  });
  EXPECT_EQ(outcome(transcode("clip.mkv", {object("a.mp4")})), "succeeded");
  EXPECT_EQ(frames_of("a.mp4"), "50\n");
  broken = true;
  EXPECT_THAT(outcome(transcode("clip.mkv", {object("b.mp4")})),
              StartsWith("remote_unavailable (retryable): "));
  relay.reset();
  EXPECT_THAT(objects(), ElementsAre("a.mp4"));
}

}  // namespace
}  // namespace tidepool::test
