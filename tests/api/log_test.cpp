#include <array>
#include <future>

#include <fcntl.h>
#include <gmock/gmock.h>

#include "api/cli/serve/log_events.h"
#include "pool/unique_fd.h"
#include "tests/support/service/scratch.h"

namespace tidepool::cli {
namespace {

namespace json = wire::json;
using test::must;
using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

std::string logged(LogFormat format, const std::function<void(Log&)>& write,
                   LogLevel least = LogLevel::info) {
  const test::ScratchFolder folder;
  {
    const UniqueFd file{::open(folder.write("log", "").c_str(), O_WRONLY | O_CLOEXEC)};
    Log log{file.get(), format, least};
    write(log);
  }
  return test::contents_of(folder / "log");
}

struct Pipe {
  explicit Pipe(int flags = 0) {
    std::array<int, 2> ends{};
    EXPECT_EQ(::pipe2(ends.data(), O_CLOEXEC), 0);
    out = UniqueFd{ends[0]};
    in = UniqueFd{ends[1]};
    EXPECT_EQ(::fcntl(in.get(), F_SETFL, flags), 0);
  }

  [[nodiscard]] std::string read_to_end() const {
    std::string text;
    std::array<char, 4096> block{};
    for (ssize_t got = 0; (got = ::read(out.get(), block.data(), block.size())) > 0;) {
      text.append(block.data(), got);
    }
    return text;
  }

  UniqueFd out;
  UniqueFd in;
};

/// More records than a pipe and the log's queue can hold together.
constexpr std::uint64_t flood_size = 1500;

void flood(Log& log) {
  for (std::uint64_t i = 0; i < flood_size; ++i) {
    log.write(LogLevel::info, "filler", std::string(2000, 'x'));
  }
}

TEST(Log, AJobsEndHasItsIdAttemptAndCodeInJsonUnlessOnATerminal) {
  const jobs::Record record{
      .id = "j1", .state = jobs::State::failed, .error = Error{"stalled", "no frames"}, .attempts = 2};
  json::object line =
      must(wire::parse(logged(LogFormat::automatic, [&](Log& log) { log_change(log, record); }))).as_object();
  EXPECT_THAT(line.at("time").as_string().c_str(), testing::MatchesRegex("20..-..-..T..:..:..\\....Z"));
  line.erase("time");
  EXPECT_EQ(line, (json::object{{"level", "warning"},
                                {"event", "job_failed"},
                                {"message", "no frames"},
                                {"job_id", "j1"},
                                {"attempt", 2},
                                {"code", "stalled"}}));
  EXPECT_THAT(
      logged(LogFormat::text, [&](Log& log) { log_change(log, record); }),
      EndsWith("Z level=warning event=job_failed message=\"no frames\" job_id=j1 attempt=2 code=stalled\n"));
}

TEST(Log, ControlCharactersAndInvalidUtf8AreEscaped) {
  const auto write = [](Log& log) {
    log_worker_output(log, "j1", "a\nlevel=error \"{}\" %s \x1b[2J\x7f\xff\u009B\u2028\u00E9\u20AC");
  };
  const std::string quoted = R"("a\nlevel=error \"{}\" %s \u001b[2J\u007f)"
                             "\uFFFD"
                             R"(\u009b\u2028)"
                             "\u00E9\u20AC\"";
  EXPECT_THAT(logged(LogFormat::text, write), EndsWith(" message=" + quoted + " job_id=j1\n"));
  EXPECT_THAT(logged(LogFormat::json, write), EndsWith("\"message\":" + quoted + ",\"job_id\":\"j1\"}\n"));
}

TEST(Log, ALongValueIsTruncated) {
  const std::string line =
      logged(LogFormat::text, [](Log& log) { log_worker_output(log, "", std::string(9000, 'x')); });
  EXPECT_THAT(line, EndsWith(" message=" + std::string(2000, 'x') + "...\n"));
}

TEST(Log, TheLevelFiltersRecordsButNotThePlainLine) {
  const auto write = [](Log& log) {
    log_stop(log);
    log.write_plain("ready");
    log_fault(log, {"store_failed", "full"});
  };
  EXPECT_THAT(logged(LogFormat::text, write, LogLevel::error),
              testing::MatchesRegex(
                  "ready\ntime=[^ ]* level=error event=service_fault message=full code=store_failed\n"));
}

TEST(Log, OfAWebhooksUrlOnlyTheHostAppears) {
  for (const char* url :
       {"https://me:hush@a.example:81/hush@hush", "http://a.example:81?hush", "a.example:81"}) {
    const jobs::Webhook webhook{url, jobs::WebhookState::pending, 3, "status 500"};
    EXPECT_THAT(logged(LogFormat::text, [&](Log& log) { log_webhook_attempt(log, {"j1", webhook}); }),
                AllOf(EndsWith("job_id=j1 attempt=3 host=a.example:81\n"), Not(HasSubstr("hush"))));
  }
}

TEST(Log, RecordsDroppedAtAFullPipeAreCounted) {
  for (const int flags : {0, O_NONBLOCK}) {
    Pipe pipe{flags};
    std::future<std::string> text;
    std::uint64_t dropped = 0;
    {
      Log log{pipe.in.get(), LogFormat::json, LogLevel::info};
      pipe.in = {};
      flood(log);
      dropped = log.dropped();
      text = std::async(std::launch::async, [&] { return pipe.read_to_end(); });
    }
    std::uint64_t written = 0;
    std::uint64_t reported = 0;
    std::istringstream lines{text.get()};
    for (std::string line; std::getline(lines, line);) {
      const json::value record = must(wire::parse(line));
      written += record.at("event") == "filler" ? 1 : 0;
      reported += record.at("event") == "log_dropped" ? record.at("count").to_number<std::uint64_t>() : 0;
    }
    EXPECT_GT(dropped, 0U);
    EXPECT_EQ(reported, dropped);
    EXPECT_EQ(written + dropped, flood_size);
  }
}

TEST(Log, ClosesEvenIfNobodyReads) {
  Pipe pipe;
  std::make_unique<Log>(pipe.in.get(), LogFormat::text, LogLevel::info)
      ->write_plain(std::string(mib(2).count(), 'x'));
  pipe.in = {};
  EXPECT_EQ(pipe.read_to_end().size(), mib(2).count() + 1);
}

TEST(LogEvents, TheStartSaysHowToWriteAPlainWebhookSecretAndDoesNotShowIt) {
  const auto start_with = [](const std::string& secret) {
    ServiceSettings settings;
    settings.webhook_secret = secret;
    return logged(LogFormat::json, [&](Log& log) { log_start(log, settings, "budget", {}, 1); });
  };
  // The last is "hush" in base64.
  EXPECT_THAT(start_with("hush"), AllOf(HasSubstr("webhook_secret_not_encoded"), HasSubstr("whsec_"),
                                        Not(HasSubstr("hush")), Not(HasSubstr("aHVzaA"))));
  EXPECT_THAT(start_with("whsec_aHVzaA=="), Not(HasSubstr("webhook")));
  EXPECT_THAT(start_with(""), Not(HasSubstr("webhook")));
}

}  // namespace
}  // namespace tidepool::cli
