// Attempts at one job that overlap, or are cut short, in a bucket.
#include <csignal>

#include "tests/remote/bucket_fixture.h"

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

TEST_F(Takeover, AnAttemptThatIsPausedAfterItsReceiptCannotReplaceTheNextOne) {
  job.outputs[0].overwrite = job.outputs[1].overwrite = true;
  const std::string direct = server().port().address();
  Words newer;
  std::string newer_head;
  const Result<> stale = attempt(1, direct, [&](const jobs::Publication& publication) {
    EXPECT_THAT(server().uploads(folder), UnorderedElementsAre("a.mp4", "b.m3u8"));
    EXPECT_FALSE(must(other_node().clean_up(job, {"job", 1}, publication.receipt)));
    EXPECT_THAT(objects(), IsEmpty());
    job.outputs[0].video.height = 120;
    must(attempt(2, direct, [](const auto&) { return Result<>{}; }));
    EXPECT_FALSE(must(other_node().clean_up(job, {"job", 1}, publication.receipt))) << "it may be repeated";
    newer = objects();
    newer_head = fetch(url("a.mp4")) + fetch(url("b.m3u8"));
    return Result<>{};
  });
  EXPECT_FALSE(stale);
  EXPECT_EQ(objects(), newer);
  EXPECT_TRUE(fetch(url("a.mp4")) + fetch(url("b.m3u8")) == newer_head);
  EXPECT_EQ(frames_of("b.m3u8"), "50\n");
}

TEST_F(Takeover, APublicationThatHasBegunIsFinishedByAnotherNodeOrElseLeftUndecided) {
  std::string receipt;
  std::mutex mutex;
  through_relay([&](const std::string& request) {
    if (is_completion(request) && ++requests == 2) {
      const std::scoped_lock lock{mutex};
      const LoopbackPort closed{LoopbackPort::refuses};
      EXPECT_EQ(error_of(node(state.path(), closed.address()).clean_up(job, {"job", 1}, receipt)).code,
                "remote_unavailable");
      EXPECT_TRUE(other_node().clean_up(job, {"job", 1}, receipt).value_or(false));
      EXPECT_EQ(frames_of("b.m3u8"), "50\n");
    }
    return Relay::Handling{};
  });
  must(attempt(1, relay->address(), [&](const jobs::Publication& publication) {
    const std::scoped_lock lock{mutex};
    receipt = publication.receipt;
    return Result<>{};
  }));
  relay.reset();
  EXPECT_GE(requests, 2);
  EXPECT_TRUE(must(other_node().clean_up(job, {"job", 1}, receipt)));
  EXPECT_EQ(frames_of("a.mp4") + frames_of("b.m3u8"), "50\n50\n");
  EXPECT_THAT(objects(), Each(testing::Not(HasSubstr(".tidepool"))));
}

TEST_F(Takeover, APausedAttemptLeavesAFinishedPublicationAloneThoughAnOutputWasReplaced) {
  std::string receipt;
  Words finished;
  std::mutex mutex;
  through_relay([&](const std::string& request) {
    if (is_completion(request) && ++requests == 2) {
      const std::scoped_lock lock{mutex};
      EXPECT_TRUE(other_node().clean_up(job, {"job", 1}, receipt).value_or(false));
      server().put(folder + "b.m3u8", media.write("theirs", "theirs"));
      finished = objects();
      return Relay::Handling{.reply =
                                 "HTTP/1.1 404 Not Found\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"};
    }
    return Relay::Handling{};
  });
  EXPECT_FALSE(attempt(1, relay->address(), [&](const jobs::Publication& publication) {
    const std::scoped_lock lock{mutex};
    receipt = publication.receipt;
    return Result<>{};
  }));
  relay.reset();
  EXPECT_THAT(finished, AllOf(Contains("a.mp4"), Contains(HasSubstr(".m4s"))));
  EXPECT_EQ(objects(), finished);
  EXPECT_FALSE(must(other_node().clean_up(job, {"job", 1}, receipt)));
  EXPECT_EQ(objects(), finished);
}

TEST_F(Takeover, ACompletionThatArrivesAsAnotherNodeClearsUpIsFollowedByTheRest) {
  must(attempt(1, server().port().address(), [&](const jobs::Publication& publication) {
    through_relay([&](const std::string& request) {
      if (request.starts_with("DELETE ") && ++requests == 1) {
        complete_first_output(publication.receipt);
      }
      return Relay::Handling{};
    });
    EXPECT_TRUE(must(node(state.path(), relay->address()).clean_up(job, {"job", 1}, publication.receipt)));
    relay.reset();
    return Result<>{};
  }));
  EXPECT_EQ(frames_of("a.mp4") + frames_of("b.m3u8"), "50\n50\n");
}

TEST_F(Takeover, APublicationThatCanBeNeitherFinishedNorUndoneIsAnErrorThatNamesWhatStays) {
  EXPECT_FALSE(attempt(1, server().port().address(), [&](const jobs::Publication& publication) {
    complete_first_output(publication.receipt);
    server().put(folder + "b.m3u8", media.write("theirs", "theirs"));
    for (int repeats = 0; repeats < 2; ++repeats) {
      EXPECT_THAT(error_of(other_node().clean_up(job, {"job", 1}, publication.receipt)).message,
                  testing::EndsWith("taken back safely: '" + object("a.mp4") + "'"));
    }
    return Result<>{};
  }));
  EXPECT_THAT(objects(), UnorderedElementsAre("a.mp4", "b.m3u8"));
  EXPECT_EQ(frames_of("a.mp4") + fetch(url("b.m3u8")), "50\ntheirs");
}

TEST_F(Takeover, PlanningAgainChecksTheOutputsOnlyIfItIsAskedTo) {
  server().put(folder + "a.mp4", media.write("theirs", "theirs"));
  jobs::ProcessWorkers workers = node(media.path(), server().port().address());
  EXPECT_EQ(error_of(workers.refit(job, {.limits = {gib(2)}}, {})).code, "none");
  EXPECT_EQ(error_of(workers.refit(job, {.limits = {gib(2)}, .checks_outputs = true}, {})).code,
            "output_exists");
}

TEST_F(Takeover, ARunThatMayNotPublishRemovesWhatItStaged) {
  const Result<> refused = attempt(1, server().port().address(),
                                   [](const auto&) -> Result<> { return fail(errc::internal, "refused"); });
  EXPECT_EQ(error_of(refused).message, "refused");
  EXPECT_FALSE(must(other_node().clean_up(job, {"job", 2}, "")));
  EXPECT_THAT(objects(), IsEmpty());
}

TEST_F(Takeover, ACancelGivesUpASilentServerAndWhatItLeavesCanStillBeFound) {
  std::atomic<bool> silent = false;
  through_relay([&](const std::string& /*request*/) { return Relay::Handling{.ignored = silent}; });
  const Result<> cancelled = attempt(1, relay->address(), [&](const auto&) -> Result<> {
    silent = true;
    return fail(errc::cancelled, "cancelled");
  });
  relay.reset();
  EXPECT_EQ(error_of(cancelled).code, "cancelled");
  EXPECT_THAT(server().uploads(folder), UnorderedElementsAre("a.mp4", "b.m3u8"));
  const auto is_marker = testing::MatchesRegex(R"(\.tidepool-.*\.part)");
  const auto is_segment = testing::MatchesRegex("b-[0-9a-f]{8}/.*");
  EXPECT_THAT(objects(),
              AllOf(Contains(is_marker), Contains(is_segment), Each(testing::AnyOf(is_marker, is_segment))));
  EXPECT_FALSE(must(other_node().clean_up(job, {"job", 1}, "")));
  EXPECT_THAT(objects(), IsEmpty());
}

TEST_F(Takeover, TheServiceClearsUpAfterAWorkerThatIsKilledOrCancelledWhileItUploads) {
  std::atomic<bool> holding = true;
  std::atomic<int> aborts = 0;
  through_relay([&](const std::string& request) {
    const bool held = holding && request.find("audio0.m3u8 HTTP") != std::string::npos;
    requests += held ? 1 : 0;
    aborts +=
        requests == 1 && request.starts_with("DELETE ") && request.find("?uploadId=") != std::string::npos
            ? 1
            : 0;
    return Relay::Handling{.ignored = held};
  });
  const Service service{media.path(), state.path(), {"--remote-timeout", "1h"}, with_variables()};
  const std::string cancelled = service.submit(job_json("clip.mkv", object("cancelled.m3u8")));
  ASSERT_TRUE(eventually([&] { return requests == 1; }));
  EXPECT_THAT(objects(), AllOf(Contains(HasSubstr(".m4s")), Each(testing::Ne("cancelled.m3u8"))));
  const Reply rival =
      service.request("POST", "/v1/jobs", job_json("clip.mkv", "S3" + object("cancelled.m3u8").substr(2)));
  EXPECT_EQ(text_at(rival.json(), "/code"), "output_conflict");
  EXPECT_EQ(service.request("POST", cancelled + "/cancel").status / 100, 2);
  EXPECT_EQ(text_at(service.finished(cancelled), "/state"), "cancelled");
  EXPECT_GT(aborts, 0);
  // A cancel does not wait for a server that a busy machine has slowed, so something may be left.
  job.outputs = {{.path = object("cancelled.m3u8")}};
  EXPECT_FALSE(must(other_node().clean_up(job, {fs::path{cancelled}.filename(), 1}, "")));
  EXPECT_THAT(objects(), IsEmpty());

  const std::string killed = service.submit(job_json("clip.mkv", object("film.m3u8")));
  ASSERT_TRUE(eventually([&] { return requests == 2; }));
  const Words staged = objects();
  const pid_t worker = service.process.children().at(0);
  EXPECT_THAT(contents_of(fmt::format("/proc/{}/environ", worker)) +
                  contents_of(fmt::format("/proc/{}/cmdline", worker)),
              has_no_secret());
  holding = false;
  ::kill(worker, SIGKILL);
  const Json done = service.finished(killed);
  relay.reset();
  EXPECT_EQ(outcome(done), "succeeded");
  EXPECT_EQ(number_at(done, "/attempts"), 2);
  EXPECT_EQ(frames_of("film.m3u8"), "50\n");
  EXPECT_THAT(objects(), Each(testing::Not(testing::AnyOfArray(staged))));
  EXPECT_THAT(service.process.err(), has_no_secret());
}

}  // namespace
}  // namespace tidepool::test
