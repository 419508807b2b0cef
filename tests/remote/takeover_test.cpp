// Attempts at one job that overlap, or are cut short, in a bucket.
#include <csignal>

#include "service/jobs/worker/process_workers.h"
#include "service/remote/parcels.h"
#include "tests/remote/bucket_fixture.h"

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

/// An attempt that removes its object, while a later one may publish the same bytes.
class TakingBack : public Bucket {
 protected:
  [[nodiscard]] static remote::S3Session session_with(const std::string& endpoint) {
    return {remote::S3{{.s3_endpoint = "http://" + endpoint,
                        .s3_region = "us-east-1",
                        .credentials = {access_key_id, secret_access_key}}},
            {.timeout = 2min, .upload_timeout = 2min, .retries = 2, .on_activity = [] {}}};
  }
  [[nodiscard]] pipeline::Parcel parcel(const std::string& mark) const {
    return {{"media", folder + "a.mp4"}, true, mark, {"media", folder + "note"}};
  }
  void publish(const std::string& mark) const {
    remote::S3Session session = session_with(server().port().address());
    remote::Parcels direct{session};
    must(direct.commit(parcel(mark), must(direct.stage(parcel(mark), {"same"}, {}))));
  }

  /// The first line of each request, without the object's path.
  [[nodiscard]] Words take_back(const Relay::Judge& judge) {
    Words lines;
    through_relay([&](const std::string& request) {
      const std::size_t query = request.find("a.mp4") + 5;
      lines.push_back(request.substr(0, request.find(' ')) +
                      request.substr(query, request.find(" HTTP/") - query));
      ++requests;
      return judge(request);
    });
    remote::S3Session session = session_with(relay->address());
    EXPECT_TRUE(remote::Parcels{session}.take_back(parcel("first")));
    relay.reset();
    return lines;
  }
};

TEST_F(TakingBack, EachTryLooksAgain) {
  publish("first");
  const Words sent = take_back([&](const std::string& /*request*/) {
    if (requests == 2) {
      publish("second");
    }
    return Relay::Fate{.reply = requests == 2 ? unavailable_reply : ""};
  });
  EXPECT_THAT(sent, ElementsAre("GET", "DELETE", "GET"));
  EXPECT_EQ(fetch(url("a.mp4")), "same");
}

TEST_F(TakingBack, ALookThatIsOldIsNotActedOn) {
  publish("first");
  const std::string as_it_was = fetch(url("a.mp4"), {"--include"});
  const Words sent = take_back([&](const std::string& /*request*/) {
    if (requests == 1) {
      publish("second");
      std::this_thread::sleep_for(5s);
    }
    return Relay::Fate{.reply = requests == 1 ? as_it_was : ""};
  });
  EXPECT_THAT(sent, ElementsAre("GET", "GET"));
  EXPECT_EQ(fetch(url("a.mp4")), "same");
}

TEST_F(TakingBack, ItNamesTheVersionIfItMay) {
  for (const bool may : {true, false}) {
    const Words sent = take_back([&](const std::string& request) {
      const bool is_refused = !may && request.find("?versionId=") != std::string::npos;
      return Relay::Fate{.reply = fmt::format("HTTP/1.1 {}\r\nx-amz-version-id: v+1\r\nETag: \"1\"\r\n"
                                              "x-amz-meta-tidepool-run: first\r\nContent-Length: 0\r\n\r\n",
                                              is_refused ? "403 Forbidden" : "200 OK")};
    });
    EXPECT_EQ(sent, (Words{"GET", "DELETE?versionId=v%2B1"} + (may ? Words{} : Words{"DELETE"})));
  }
}

/// Two nodes that share nothing but the bucket.
class Takeover : public Bucket {
 protected:
  [[nodiscard]] jobs::ProcessWorkers node(const fs::path& root, const std::string& endpoint) const {
    return jobs::ProcessWorkers{{.command = {TIDEPOOL_PROGRAM, {"tidepool", "worker", root}},
                                 .budget_name = "takeover",
                                 .remote = {.output_buckets = {"media"},
                                            .s3_endpoint = "http://" + endpoint,
                                            .s3_region = "us-east-1",
                                            .credentials = {access_key_id, secret_access_key},
                                            .scratch_dir = root,
                                            .timeout = 2min}}};
  }
  [[nodiscard]] jobs::ProcessWorkers other_node() const {
    return node(state.path(), server().port().address());
  }

  [[nodiscard]] Result<> attempt(std::uint32_t number, const std::string& endpoint,
                                 const jobs::Workers::OnPublish& on_publish) {
    const Reservation share = must(budget.reserve({"test", Demand{Domain::host(), mib(512)}}));
    return node(media.path(), endpoint)
        .run(job, {share.ticket(), "test", {"job", number}}, {}, [](const auto&) {}, on_publish);
  }

  Budget budget = must(Budget::open("takeover", {gib(2)}));
  Job job{.input = "clip.mkv",
          .engine = Engine::software,
          .outputs = {{.path = object("a.mp4"), .video = {.speed = Speed::ultrafast}},
                      {.path = object("b.m3u8"), .video = {.speed = Speed::ultrafast}}}};
};

TEST_F(Takeover, AnAttemptThatIsPausedWithLeaveToPublishCannotReplaceTheNextOne) {
  job.outputs[0].overwrite = job.outputs[1].overwrite = true;
  const std::string direct = server().port().address();
  Words newer;
  std::string newer_head;
  const Result<> stale = attempt(1, direct, [&](const jobs::Publication& publication) {
    EXPECT_THAT(server().uploads(folder), UnorderedElementsAre("a.mp4", "b.m3u8"));
    EXPECT_FALSE(must(other_node().clear_up(job, {"job", 1}, publication.receipt)));
    EXPECT_THAT(objects(), IsEmpty());
    job.outputs[0].video.height = 120;
    must(attempt(2, direct, [](const auto&) { return Result<>{}; }));
    EXPECT_FALSE(must(other_node().clear_up(job, {"job", 1}, publication.receipt))) << "it may be repeated";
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
      EXPECT_EQ(error_of(node(state.path(), closed.address()).clear_up(job, {"job", 1}, receipt)).code,
                "remote_unavailable");
      EXPECT_TRUE(other_node().clear_up(job, {"job", 1}, receipt).value_or(false));
      EXPECT_EQ(frames_of("b.m3u8"), "50\n");
    }
    return Relay::Fate{};
  });
  must(attempt(1, relay->address(), [&](const jobs::Publication& publication) {
    const std::scoped_lock lock{mutex};
    receipt = publication.receipt;
    return Result<>{};
  }));
  relay.reset();
  EXPECT_GE(requests, 2);
  EXPECT_TRUE(must(other_node().clear_up(job, {"job", 1}, receipt)));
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
      EXPECT_TRUE(other_node().clear_up(job, {"job", 1}, receipt).value_or(false));
      server().put(folder + "b.m3u8", media.write("theirs", "theirs"));
      finished = objects();
      return Relay::Fate{.reply = "HTTP/1.1 404 Not Found\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"};
    }
    return Relay::Fate{};
  });
  EXPECT_FALSE(attempt(1, relay->address(), [&](const jobs::Publication& publication) {
    const std::scoped_lock lock{mutex};
    receipt = publication.receipt;
    return Result<>{};
  }));
  relay.reset();
  EXPECT_THAT(finished, AllOf(Contains("a.mp4"), Contains(HasSubstr(".m4s"))));
  EXPECT_EQ(objects(), finished);
  EXPECT_FALSE(must(other_node().clear_up(job, {"job", 1}, receipt)));
  EXPECT_EQ(objects(), finished);
}

TEST_F(Takeover, PlanningAgainChecksTheOutputsOnlyIfItIsAskedTo) {
  server().put(folder + "a.mp4", media.write("theirs", "theirs"));
  jobs::ProcessWorkers workers = node(media.path(), server().port().address());
  EXPECT_EQ(error_of(workers.refit(job, {.limits = {gib(2)}}, {})).code, "none");
  EXPECT_EQ(error_of(workers.refit(job, {.limits = {gib(2)}, .checks_outputs = true}, {})).code,
            "output_exists");
}

TEST_F(Takeover, ARunThatIsRefusedLeaveTakesAwayWhatItStaged) {
  const Result<> refused = attempt(1, server().port().address(),
                                   [](const auto&) -> Result<> { return fail(errc::internal, "refused"); });
  EXPECT_EQ(error_of(refused).message, "refused");
  EXPECT_FALSE(must(other_node().clear_up(job, {"job", 2}, "")));
  EXPECT_THAT(objects(), IsEmpty());
}

TEST_F(Takeover, ACancelGivesUpASilentServerAndWhatItLeavesCanStillBeFound) {
  std::atomic<bool> silent = false;
  through_relay([&](const std::string& /*request*/) { return Relay::Fate{.ignored = silent}; });
  const Result<> cancelled = attempt(1, relay->address(), [&](const auto&) -> Result<> {
    silent = true;
    return fail(errc::cancelled, "cancelled");
  });
  relay.reset();
  EXPECT_EQ(error_of(cancelled).code, "cancelled");
  EXPECT_THAT(server().uploads(folder), UnorderedElementsAre("a.mp4", "b.m3u8"));
  const auto is_note = testing::MatchesRegex(R"(\.tidepool-.*\.part)");
  const auto is_segment = testing::MatchesRegex("b-[0-9a-f]{8}/.*");
  EXPECT_THAT(objects(),
              AllOf(Contains(is_note), Contains(is_segment), Each(testing::AnyOf(is_note, is_segment))));
  EXPECT_FALSE(must(other_node().clear_up(job, {"job", 1}, "")));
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
    return Relay::Fate{.ignored = held};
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
  EXPECT_FALSE(must(other_node().clear_up(job, {fs::path{cancelled}.filename(), 1}, "")));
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
