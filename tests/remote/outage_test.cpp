// Servers that are unavailable for longer than the retries last.
#include <csignal>

#include "service/net/remote/s3_folders.h"
#include "tests/remote/bucket_fixture.h"

namespace tidepool::test {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

/// The pauses between the tries of a request that always fails at once.
std::vector<milliseconds> pauses(std::uint32_t retries, milliseconds outage_limit,
                                 milliseconds retry_after = {}, double chance = 0) {
  std::vector<milliseconds> all;
  const remote::ClientOptions options{.retries = retries};
  options.outage_limit->time = outage_limit;
  remote::Failures failures{1, 0ms, retry_after};
  while (const auto pause = remote::pause_before_retry(options, failures, chance)) {
    all.push_back(*pause);
    failures = {failures.count + 1, failures.since_first + *pause, retry_after};
  }
  return all;
}

TEST(Retries, BackOffUntilTheyAreUsedUpAndTheOutageLimitHasPassed) {
  EXPECT_THAT(pauses(4, 0s), ElementsAre(500ms, 1s, 2s, 4s));
  EXPECT_THAT(pauses(4, 0s, 0s, 1), ElementsAre(250ms, 500ms, 1s, 2s));
  EXPECT_THAT(pauses(4, 30s), ElementsAre(500ms, 1s, 2s, 4s, 8s, 8s, 6500ms));
  EXPECT_THAT(pauses(6, 1s), ElementsAre(500ms, 1s, 2s, 4s, 8s, 8s));
  EXPECT_THAT(pauses(1, 10min), ElementsAre(500ms)) << "few retries ask for a quick failure";
}

TEST(Retries, WaitAsLongAsTheServerAsksWithinTheLimits) {
  EXPECT_THAT(pauses(4, 0s, 3s), ElementsAre(3s, 3s, 3s, 4s));
  EXPECT_THAT(pauses(4, 0s, 4min), ElementsAre());
  EXPECT_THAT(pauses(4, 10min, 4min), ElementsAre(4min, 4min, 2min));
  EXPECT_THAT(pauses(4, 10min, 24h), ElementsAre(10min));
}

using Outage = Bucket;

/// The default retries make five tries.
constexpr int failed_tries = 5;

TEST_F(Outage, EveryRequestOfAPublicationOutlastsIt) {
  std::map<std::string, int> tries;
  through_relay([&](const std::string& request) {
    const bool fails = ++tries[request.substr(0, request.find('\r'))] <= failed_tries;
    return Relay::Handling{.reply = fails ? unavailable_reply : ""};
  });
  remote::S3Session session = session_with(relay->address());
  session.client().options().outage_limit->time = 10min;
  remote::S3Uploads uploads{session};
  const remote::StagedUpload upload{{"media", folder + "a"}, false, "tag", {"media", folder + "marker"}};
  const std::vector<pipeline::PackageFile> files{{"1", {"one"}}, {"2", {"two"}}, {"3", {"three"}}};

  const pipeline::PackageFormat format{nullptr, [](std::string_view name) { return name != "2"; }, ".m3u8"};
  const std::string printed = must(uploads.stage(upload, {"text"}, {}));
  must(remote::upload_folder(session, upload.name.sibling("b"), format, files, {}));
  must(uploads.commit(upload, printed));
  must(remote::delete_folder(session, upload.name.sibling("b"), format));
  must(uploads.remove_marker(upload));
  relay.reset();
  EXPECT_THAT(objects(), testing::UnorderedElementsAre("a", "b/2"));
  EXPECT_EQ(fetch(url("a")), "text");
}

TEST_F(Outage, IsNotWaitedForAgainOnceItHasPassedTheLimit) {
  through_relay([&](const std::string& /*request*/) {
    ++requests;
    return Relay::Handling{.reply = unavailable_reply};
  });
  remote::S3Session session = session_with(relay->address());
  session.client().options().outage_limit->time = 1s;
  EXPECT_EQ(error_of(session.send({.name = {"media", "a"}})).code, "remote_unavailable");
  requests = 0;
  EXPECT_FALSE(session.send({.name = {"media", "a"}}));
  EXPECT_EQ(requests, failed_tries);
}

// The jobs run side by side, since each outage takes about ten seconds.
TEST_F(Outage, TheServiceKeepsARunThatWaitsForItsInputItsPartsOrItsCompletion) {
  add_noise("noise.wav", 3);
  server().put(folder + "noise.wav", media / "noise.wav");
  std::map<std::string, int> tries;
  through_relay([&](const std::string& request) {
    const bool is_midway =
        has(request, "/noise.wav ") && std::stoull(request.substr(request.find("bytes=") + 6)) > 12'000'000;
    const char* kind = is_midway                                                          ? "input"
                       : is_part(request) && !is_trial(request) && has(request, "/a.mp4") ? "part"
                       : is_completion(request) && has(request, "/b.mp4")                 ? "completion"
                                                                                          : nullptr;
    return Relay::Handling{.reply =
                               kind != nullptr && ++tries[kind] <= failed_tries ? unavailable_reply : ""};
  });
  variables.emplace_back("TIDEPOOL_REMOTE_RETRIES=4");
  const Service service{
      media.path(), state.path(), {"--max-jobs", "3", "--stall-timeout", "4s"}, with_variables()};
  const Words jobs{service.submit(fmt::format(
                       R"({{"input": "{}", "outputs": [{{"path": "c.mka", "audio": {{"codec": "copy"}}}}]}})",
                       object("noise.wav"))),
                   service.submit(job_json("clip.mkv", object("a.mp4"))),
                   service.submit(job_json("clip.mkv", object("b.mp4")))};
  for (const std::string& job : jobs) {
    const Json done = service.finished(job);
    EXPECT_EQ(outcome(done), "succeeded");
    EXPECT_EQ(number_at(done, "/attempts"), 1);
  }
  relay.reset();
  EXPECT_THAT(tries,
              AllOf(testing::SizeIs(3), testing::Each(testing::Pair(testing::_, testing::Gt(failed_tries)))));
  EXPECT_EQ(frames_of("a.mp4") + frames_of("b.mp4"), "50\n50\n");
  EXPECT_EQ(audio_md5("c.mka"), audio_md5("noise.wav"));
}

TEST_F(Outage, ACancelEndsTheWaitOfAPartOrACompletion) {
  variables.emplace_back("TIDEPOOL_REMOTE_RETRIES=4");
  for (const auto waits : {is_part, is_completion}) {
    requests = 0;
    through_relay([&](const std::string& request) {
      const bool fails = waits(request) && !is_trial(request);
      requests += fails ? 1 : 0;
      return Relay::Handling{.reply = fails ? reply_with(503, "", "Retry-After: 590\r\n") : ""};
    });
    // It is outside the test's folder, since the fail-fast cleanup after a cancel may leave its upload on a
    // busy machine.
    Process waiting{command("clip.mkv", {"s3://media/cancelled/" + folder + "a.mp4"}), media.path()};
    ASSERT_TRUE(eventually([&] { return requests > 0 || !waiting.running(); }));
    waiting.signal(SIGINT);
    EXPECT_THAT(outcome(must(wire::parse(waiting.wait().out))), StartsWith("cancelled"));
    EXPECT_EQ(requests, 1);
    relay.reset();
  }
}

TEST_F(Outage, ACancelDuringItDoesNotGiveUpAPublicationThatHasBegun) {
  through_relay([&](const std::string& request) {
    const bool fails = is_completion(request) && ++requests == 2;
    return Relay::Handling{.reply = fails ? reply_with(503, "", "Retry-After: 59\r\n") : ""};
  });
  const Service service{media.path(), state.path(), {}, with_variables()};
  const std::string job = service.submit(fmt::format(
      R"({{"input": "clip.mkv", "engine": "software", "outputs": [{{"path": "{}"}}, {{"path": "{}"}}]}})",
      object("a.mp4"), object("b.mkv")));
  ASSERT_TRUE(eventually([&] { return requests >= 2; }));
  (void)service.request("POST", job + "/cancel");
  EXPECT_EQ(outcome(service.finished(job)), "succeeded");
  EXPECT_EQ(frames_of("a.mp4") + frames_of("b.mkv"), "50\n50\n");
}

TEST_F(Outage, APublicationThatItInterruptsNamesWhatMayHaveBeenPublished) {
  variables.emplace_back("TIDEPOOL_REMOTE_RETRIES=0");
  through_relay([&](const std::string& request) {
    const bool is_down = requests > 0;
    requests += is_completion(request) ? 1 : 0;
    return Relay::Handling{.cut_after = requests > 0 ? 5 : SIZE_MAX,
                           .reply = is_down ? unavailable_reply : ""};
  });
  EXPECT_THAT(outcome(transcode("clip.mkv", {object("a.mp4")})),
              AllOf(StartsWith("remote_unavailable (retryable): "),
                    HasSubstr("may have been published: '" + object("a.mp4"))));
}

}  // namespace
}  // namespace tidepool::test
