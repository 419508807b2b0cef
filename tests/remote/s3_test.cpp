// Inputs and outputs in buckets, on real servers that verify signatures.
#include <atomic>
#include <csignal>

#include "service/jobs/worker/process_workers.h"
#include "service/remote/buckets.h"
#include "tests/remote/fixture.h"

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
using testing::StartsWith;
using testing::UnorderedElementsAre;

bool is_part(const std::string& request) {
  return request.starts_with("PUT ") && request.find("?partNumber=") != std::string::npos;
}

bool is_completion(const std::string& request) {
  return request.starts_with("POST ") && request.find("?uploadId=") != std::string::npos;
}

Words key_variables() {
  return {fmt::format("TIDEPOOL_S3_ACCESS_KEY_ID={}", access_key_id),
          fmt::format("TIDEPOOL_S3_SECRET_ACCESS_KEY={}", secret_access_key), "TIDEPOOL_INPUT_BUCKETS=media",
          "TIDEPOOL_OUTPUT_BUCKETS=media"};
}

/// Each test has a folder of its own in the bucket.
class Bucket : public RemoteJobs {
 protected:
  void SetUp() override {
    if (find_program("weed").empty()) {
      GTEST_SKIP() << "SeaweedFS is not installed";
    }
    variables = key_variables() + Words{"TIDEPOOL_S3_ENDPOINT=http://" + server().port().address()};
  }

  void TearDown() override {
    relay.reset();
    if (!IsSkipped()) {
      EXPECT_THAT(server().uploads(folder), IsEmpty());
    }
  }

  static const SeaweedFs& server() {
    static const SeaweedFs shared;
    return shared;
  }

  void through_relay(Relay::Judge judge) {
    variables.push_back("TIDEPOOL_S3_ENDPOINT=http://" +
                        relay.emplace(server().port(), std::move(judge)).address());
  }

  [[nodiscard]] std::string object(const std::string& name) const { return "s3://media/" + folder + name; }
  [[nodiscard]] std::string url(const std::string& name) const { return server().url(folder + name); }
  [[nodiscard]] Words objects() const { return server().objects(folder); }
  [[nodiscard]] std::string frames_of(const std::string& name) const {
    return run({"env", "http_proxy=", "ffprobe", "-v", "error", "-count_frames", "-select_streams", "v:0",
                "-show_entries", "stream=nb_read_frames", "-of", "csv=p=0", url(name)})
        .out.substr(0, 3);
  }

  const std::string folder = media.path().filename().native() + '/';
  std::atomic<int> requests = 0;
  std::optional<Relay> relay;
};

constexpr const char* odd_name = "a b+c%20d?e=f&g#é 東.mp4";

TEST_F(Bucket, AKeyIsTakenLetterForLetterInBothKindsOfAddressing) {
  const Json job = transcode("clip.mkv", {object(odd_name)});
  EXPECT_EQ(outcome(job), "succeeded");
  EXPECT_EQ(text_at(job, "/outputs/0/path"), object(odd_name));

  // libcurl takes every name under localhost for loopback.
  through_relay([&](const std::string& request) {
    EXPECT_THAT(request, HasSubstr("Host: media.localhost:"));
    return Relay::Fate{};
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
                      return Relay::Fate{};
                    }};
  variables = key_variables() +
              Words{"TIDEPOOL_S3_ENDPOINT=http://" + watch.address(), "TIDEPOOL_S3_SESSION_TOKEN=hush-token"};
  const std::string input = fmt::format("s3://media/{}", odd_name);
  const Words ladder{"s3://media/hls/film.m3u8", "--overwrite"};
  EXPECT_EQ(outcome(transcode(input, ladder)), "succeeded");
  EXPECT_EQ(outcome(transcode(input, ladder)), "succeeded");
  EXPECT_THAT(probe(state / "served/media/hls/film.m3u8", "nb_read_frames"), StartsWith("50"));
  const auto is_segment = [](const fs::directory_entry& entry) {
    return entry.path().filename() == "video0-00001.m4s";
  };
  EXPECT_EQ(std::ranges::count_if(fs::recursive_directory_iterator{state / "served"}, is_segment), 1);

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

TEST_F(Bucket, AnObjectIsReplacedOnlyWithOverwriteEvenIfItAppearsAtTheLastMoment) {
  const fs::path theirs = media.write("theirs", "theirs");
  through_relay([&](const std::string& request) {
    if (is_completion(request) && ++requests == 2) {
      server().put(folder + "b.mp4", theirs);
    }
    return Relay::Fate{};
  });
  const Json job = transcode("clip.mkv", {object("a.m3u8"), object("b.mp4"), "local.mp4"});
  EXPECT_THAT(outcome(job), StartsWith("output_exists: "));
  EXPECT_EQ(text_at(job, "/error/field"), "/outputs/1/path");
  EXPECT_THAT(objects(), ElementsAre("b.mp4")) << "the first output is taken back";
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
    return Relay::Fate{};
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
  EXPECT_EQ(second.size(), first.size());
  const std::map<std::string, std::string> types{
      {".m3u8", "application/vnd.apple.mpegurl"}, {".mp4", "video/mp4"}, {".m4s", "video/iso.segment"}};
  for (const std::string& name : second) {
    EXPECT_EQ(std::ranges::count(first, name), name == "film.m3u8" ? 1 : 0) << name;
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
  EXPECT_THAT(fetch(url("10.mka"), {"--head"}), HasSubstr("-4\"")) << "the tag counts the parts";
  EXPECT_EQ(sound_of(url("10.mka")), sound_of("10.wav"));
}

TEST_F(Bucket, FaultsAndLostRepliesAreOutlastedAndAFailedUploadLeavesNothing) {
  std::atomic<bool> broken = false;
  through_relay([&](const std::string& request) {
    if (is_part(request) && (++requests == 1 || broken)) {
      return Relay::Fate{.reply = unavailable_reply};
    }
    return Relay::Fate{.cut_after = is_completion(request) && ++requests == 3 ? 5 : SIZE_MAX};
  });
  EXPECT_EQ(outcome(transcode("clip.mkv", {object("a.mp4")})), "succeeded");
  EXPECT_EQ(frames_of("a.mp4"), "50\n");
  broken = true;
  EXPECT_THAT(outcome(transcode("clip.mkv", {object("b.mp4")})),
              StartsWith("remote_unavailable (retryable): "));
  relay.reset();
  EXPECT_THAT(objects(), ElementsAre("a.mp4"));
}

/// An attempt that removes its object, while a later one may publish the same bytes.
class TakingBack : public Bucket {
 protected:
  [[nodiscard]] static remote::Buckets client_of(const std::string& endpoint) {
    return {remote::S3{{.s3_endpoint = "http://" + endpoint,
                        .s3_region = "us-east-1",
                        .credentials = {access_key_id, secret_access_key}}},
            {.timeout = 2min, .upload_timeout = 2min, .retries = 2, .on_activity = [] {}}};
  }
  [[nodiscard]] pipeline::Parcel parcel(const std::string& mark) const {
    return {{"media", folder + "a.mp4"}, true, mark, {"media", folder + "note"}};
  }
  void publish(const std::string& mark) const {
    remote::Buckets direct = client_of(server().port().address());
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
    EXPECT_TRUE(client_of(relay->address()).take_back(parcel("first")));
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
