// Inputs over http and https, from a real nginx.
#include <atomic>
#include <csignal>

#include <fmt/chrono.h>

#include "tests/remote/fixture.h"

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr const char* locations = R"(
  location = /signed { if ($arg_signature != hush) { return 403; } try_files /clip.mkv =404; }
  location = /private { if ($http_authorization != "Basic bWU6aHVzaA==") { return 401; } return 302 /private-too; }
  location = /private-too { if ($http_authorization = "") { return 401; } return 307 $other/clip.mkv?key=hush; }
  location = /elsewhere { return 302 $other/clip.mkv?key=hush; }
  location = /to-file { add_header Location file://$document_root/clip.mkv always; return 302; }
  location = /loop { return 302 /loop; }
  location = /broken { return 503; }
  location ~ ^/whole(/.*) { max_ranges 0; try_files $1 =404; }
  location = /endless { ssi on; ssi_types *; try_files /clip.mkv =404; }
)";

class WebInput : public RemoteJobs {
 protected:
  void SetUp() override {
    if (find_program("nginx").empty()) {
      GTEST_SKIP() << "nginx is not installed";
    }
    nginx.emplace(media.path(), locations);
    allow(nginx->plain.address() + ',' + nginx->secure.address());
  }

  void allow(const std::string& hosts) { variables.push_back("TIDEPOOL_INPUT_HOSTS=" + hosts); }
  [[nodiscard]] std::string url(const std::string& path) const {
    return "http://" + nginx->plain.address() + path;
  }

  /// Returns the URL of `path` through it.
  std::string through_relay(const std::string& path, Relay::Rule rule) {
    allow(relay.emplace(nginx->plain, std::move(rule)).address());
    return "http://" + relay->address() + path;
  }

  const Words copy_audio{"out.mka", "--audio-codec", "copy"};
  std::atomic<int> requests = 0;
  std::optional<Nginx> nginx;
  std::optional<Relay> relay;
};

TEST_F(WebInput, AnMp4WithItsIndexAtTheEndIsReadInRangesOverTls) {
  ASSERT_EQ(run({"ffmpeg", "-stream_loop", "19", "-i", "clip.mkv", "-c", "copy", "film é.mp4"}).status, 0);
  const std::string film = contents_of(media / "film é.mp4");
  ASSERT_GT(film.rfind("moov"), mib(1).count());
  const std::string input = "https://" + nginx->secure.address() + "/film é.mp4";
  EXPECT_THAT(outcome(transcode(input)), AllOf(StartsWith("input_unreadable: "), HasSubstr("certificate")));

  variables.push_back("TIDEPOOL_REMOTE_CA_FILE=" + nginx->certificate().native());
  const Json job = transcode(input);
  EXPECT_EQ(outcome(job), "succeeded");
  EXPECT_EQ(probe("out.mkv", "nb_read_frames"), "1000");
  EXPECT_THAT(nginx->log(), AllOf(HasSubstr(" 206 "), Not(HasSubstr(" 200 "))));
  EXPECT_LE(number_at(job, "/memory/host/peak_bytes"), number_at(job, "/memory/host/planned_bytes"));

  allow("localhost:" + nginx->secure.port());
  EXPECT_THAT(outcome(transcode("https://localhost:" + nginx->secure.port() + "/clip.mkv")),
              HasSubstr("certificate"));
}

TEST_F(WebInput, TlsToAPlainPortSuggestsTheOtherScheme) {
  EXPECT_THAT(outcome(transcode("https://" + nginx->plain.address() + "/clip.mkv")),
              AllOf(HasSubstr("TLS handshake failed"), HasSubstr("plain HTTP")));
}

TEST_F(WebInput, AServerWithoutRangesIsCopiedWholeIfItGivesALength) {
  EXPECT_EQ(outcome(transcode(url("/whole/clip.mkv"))), "succeeded");
  EXPECT_EQ(probe("out.mkv", "nb_read_frames"), "50");
  EXPECT_THAT(nginx->log(), AllOf(HasSubstr(" 200 "), Not(HasSubstr(" 206 "))));
  EXPECT_THAT(outcome(transcode(url("/endless"))),
              AllOf(StartsWith("input_unreadable: "), HasSubstr("no ranges")));
}

TEST_F(WebInput, EachFailureSaysWhatItIsAndWhetherToTryAgain) {
  media.write("empty", "");
  media.write("list.m3u8",
              "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n" + url("/clip.mkv") + "\n#EXT-X-ENDLIST\n");
  const std::pair<const char*, const char*> cases[]{{"/none?key=hush", "input_not_found: "},
                                                    {"/signed?signature=hushed", "input_unreadable: "},
                                                    {"/broken?key=hush", "remote_unavailable (retryable): "},
                                                    {"/empty?key=hush", "input_not_media: "},
                                                    {"/list.m3u8?key=hush", "input_not_media: "},
                                                    {"/loop", "input_unreadable: "},
                                                    {"/to-file", "remote_not_allowed: "},
                                                    {"/elsewhere", "remote_not_allowed: "}};
  for (const auto& [path, expected] : cases) {
    EXPECT_THAT(outcome(transcode(url(path))), StartsWith(expected)) << path;
  }
  EXPECT_THAT(nginx->log(), Not(HasSubstr("/clip.mkv")));
  EXPECT_FALSE(fs::exists(media / "out.mkv"));
}

TEST_F(WebInput, ARedirectTakesThePasswordToNoOtherOriginAndNeverLeavesTls) {
  allow(fmt::format("{},{},{}", nginx->plain.address(), nginx->other.address(), nginx->secure.address()));
  EXPECT_EQ(outcome(transcode("http://me:hush@" + nginx->plain.address() + "/private")), "succeeded");
  EXPECT_THAT(nginx->log(),
              AllOf(HasSubstr(nginx->other.port() + " /clip.mkv 206 -"), Not(HasSubstr("206 Basic"))));

  variables.push_back("TIDEPOOL_REMOTE_CA_FILE=" + nginx->certificate().native());
  EXPECT_THAT(outcome(transcode("https://" + nginx->secure.address() + "/elsewhere")),
              AllOf(StartsWith("remote_not_allowed: "), HasSubstr("from https to http")));
}

TEST_F(WebInput, ItResumesAfterCutsAndFaults) {
  add_noise("noise.wav", 1);
  const std::string input = through_relay("/noise.wav", [&](const std::string& /*request*/) {
    return ++requests == 4 ? Relay::Handling{.reply = unavailable_reply}
                           : Relay::Handling{.cut_after = 100'003};
  });
  EXPECT_EQ(outcome(transcode(input, copy_audio)), "succeeded");
  EXPECT_EQ(audio_md5("out.mka"), audio_md5("noise.wav"));
  EXPECT_GT(requests, 60);
}

TEST_F(WebInput, RetryAfterIsHonouredAsSecondsAndAsADate) {
  using Clock = std::chrono::system_clock;
  variables.emplace_back("TIDEPOOL_REMOTE_RETRIES=2");
  Clock::time_point allowed;
  const std::string input = through_relay("/clip.mkv", [&](const std::string& /*request*/) {
    EXPECT_GE(Clock::now(), allowed);
    if (++requests == 1) {
      allowed = Clock::now() + std::chrono::seconds{1};
      return Relay::Handling{.reply = reply_with(429, "", "Retry-After: 1\r\n")};
    }
    if (requests == 2) {
      allowed = std::chrono::ceil<std::chrono::seconds>(Clock::now()) + std::chrono::seconds{1};
      const std::tm date = fmt::gmtime(Clock::to_time_t(allowed));
      return Relay::Handling{
          .reply = reply_with(503, "", fmt::format("Retry-After: {:%a, %d %b %Y %T} GMT\r\n", date))};
    }
    return Relay::Handling{};
  });
  EXPECT_EQ(outcome(transcode(input)), "succeeded");
  relay.reset();
}

TEST_F(WebInput, AProbeDoesNotWaitForHours) {
  const std::string input = through_relay("/clip.mkv", [&](const std::string& /*request*/) {
    ++requests;
    return Relay::Handling{.reply = reply_with(503, "", "Retry-After: 7200\r\n")};
  });
  EXPECT_THAT(outcome(transcode(input)),
              AllOf(StartsWith("remote_unavailable (retryable): "), HasSubstr("a wait of 7200 s")));
  EXPECT_EQ(requests, 1);
}

TEST_F(WebInput, ABodyThatIsCutOffIsNeverAShortJob) {
  // A transport stream does not say how long it should be.
  ASSERT_EQ(run({"ffmpeg", "-stream_loop", "149", "-i", "clip.mkv", "-c", "copy", "long.ts"}).status, 0);
  const std::uint64_t size = fs::file_size(media / "long.ts");
  ASSERT_GT(size, mib(10).count());
  const std::string folder = through_relay("/", [&](const std::string& request) {
    const std::uint64_t first = std::stoull(request.substr(request.find("bytes=") + 6));
    const bool midway = first > size / 2 && first < size - mib(1).count();
    return Relay::Handling{.cut_after = request.starts_with("GET /whole") ? size / 2
                                        : midway                          ? 1000
                                                                          : SIZE_MAX};
  });
  for (const char* name : {"long.ts", "whole/long.ts"}) {
    EXPECT_THAT(outcome(transcode(folder + name, copy_audio + Words{"--allow-truncated"})),
                StartsWith("remote_unavailable (retryable): "));
    EXPECT_FALSE(fs::exists(media / "out.mka"));
  }
}

TEST_F(WebInput, AnInputThatIsReplacedMidwayFails) {
  add_noise("noise.wav", 2);
  const std::string input = through_relay("/noise.wav", [&](const std::string& /*request*/) {
    if (++requests == 6) {
      // The size stays, so only the ETag tells.
      fs::last_write_time(media / "noise.wav",
                          fs::last_write_time(media / "noise.wav") + std::chrono::hours{1});
    }
    return Relay::Handling{};
  });
  EXPECT_THAT(outcome(transcode(input, copy_audio)), StartsWith("input_changed (retryable): "));
  EXPECT_FALSE(fs::exists(media / "out.mka"));
}

TEST_F(WebInput, AReplyThatIsNotThePartAskedForIsRefused) {
  const Words heads{"Content-Range: bytes 1-4/9", "Content-Range: bytes 0-3/*", "Content-Range: bytes 0-1/9",
                    "Content-Range: bytes 0-999999/9999999",
                    "Content-Range: bytes 0-3/4\r\nContent-Encoding: gzip"};
  const std::string input = through_relay("/clip.mkv", [&](const std::string& /*request*/) {
    return Relay::Handling{
        .reply = fmt::format("HTTP/1.1 206 Partial Content\r\n{}\r\nContent-Length: 4\r\n\r\nabcd",
                             heads.at(requests++ % heads.size()))};
  });
  for (const std::string& head : heads) {
    EXPECT_THAT(outcome(transcode(input)), StartsWith("input_unreadable: ")) << head;
  }
  relay.reset();
}

TEST_F(WebInput, ASilentServerIsGivenUpAndHoldsUpNoCancel) {
  add_noise("noise.wav", 2);
  const std::string input = through_relay("/noise.wav", [&](const std::string& /*request*/) {
    return Relay::Handling{.ignored = ++requests >= 6};
  });
  variables.emplace_back("TIDEPOOL_REMOTE_TIMEOUT=1h");
  Process waiting{command(input, copy_audio), media.path()};
  ASSERT_TRUE(eventually([&] { return requests >= 6 || !waiting.running(); }));
  waiting.signal(SIGINT);
  EXPECT_THAT(outcome(must(wire::parse(waiting.wait().out))), StartsWith("cancelled"));

  variables.emplace_back("TIDEPOOL_REMOTE_TIMEOUT=200ms");
  EXPECT_THAT(outcome(transcode(input)),
              AllOf(StartsWith("remote_unavailable (retryable): "), HasSubstr("2 tries")));
}

TEST_F(WebInput, TheServiceKeepsASignedUrlForARestartAndShowsItNowhere) {
  std::atomic<bool> silent = false;
  const std::string input = through_relay("/signed?signature=hush", [&](const std::string& request) {
    // The probe reads the start once, and then the run does.
    requests += request.find("bytes=0-") == std::string::npos ? 0 : 1;
    return Relay::Handling{.ignored = silent && requests > 1};
  });
  silent = true;
  std::string job;
  std::string seen;
  {
    Service first{media.path(), state.path(), {}, with_variables()};
    job = first.submit(job_json(input, "out.mp4"));
    ASSERT_TRUE(eventually([&] { return requests > 1; }));
    seen = first.request("GET", job).body + first.request("GET", "/v1/jobs").body + first.process.err();
    const pid_t worker = first.process.children().at(0);
    for (const char* file : {"cmdline", "environ"}) {
      seen += contents_of(fmt::format("/proc/{}/{}", worker, file));
    }
  }
  silent = false;
  const Service service{media.path(), state.path(), {}, with_variables()};
  const Json done = service.finished(job);
  EXPECT_EQ(outcome(done), "succeeded");
  EXPECT_EQ(text_at(done, "/request/input"), "http://" + relay->address() + "/signed");

  const Reply plan = service.request("POST", "/v1/plans", job_json(input, "other.mp4"));
  EXPECT_THAT(plan.body, AllOf(HasSubstr("remote client"), HasSubstr("remote input")));
  const Reply refused = service.request("POST", "/v1/jobs", job_json(url("/clip.mkv?key=hush"), "other.mp4"));
  EXPECT_EQ(refused.status, 422);
  EXPECT_EQ(text_at(refused.json(), "/code"), "remote_not_allowed");
  HttpClient events{service.url()};
  events.request("GET", "/v1/events", {}, "Last-Event-ID: 0\r\n");
  while (seen.find("job.succeeded") == std::string::npos) {
    seen += events.next_piece().value();
  }
  EXPECT_THAT(
      seen + plan.body + refused.body + service.request("GET", "/v1/jobs").body + service.process.err(),
      has_no_secret());
  relay.reset();
}

TEST_F(WebInput, NothingIsAllowedByDefaultAndALocalJobLoadsNoClient) {
  variables.clear();
  EXPECT_THAT(outcome(transcode(url("/clip.mkv"))),
              AllOf(StartsWith("remote_not_allowed: "), HasSubstr("input_hosts")));
  EXPECT_EQ(nginx->log(), "");

  variables.emplace_back("LD_DEBUG=files");
  EXPECT_THAT(run(command(url("/clip.mkv"), {"out.mkv"})).err, HasSubstr("libcurl"));
  const Exit local = run(command("clip.mkv", {"out.mkv"}));
  EXPECT_EQ(local.status, 0);
  EXPECT_EQ(local.err.find("libcurl"), std::string::npos);
}

}  // namespace
}  // namespace tidepool::test
