#include <gmock/gmock.h>

#include "api/cli/options/flag_values.h"
#include "api/cli/settings/secrets.h"
#include "api/cli/settings/setting_table.h"
#include "tests/support/service/scratch.h"

namespace tidepool::cli {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using test::error_of;
using test::must;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

using Pairs = std::vector<std::pair<std::string, std::string>>;
using Flags = std::map<std::string, std::string>;

class Loading : public testing::Test {
 protected:
  /// The file gets the two required settings after `text`.
  [[nodiscard]] Result<ServiceSettings> load(const std::string& text, const Environment& environment = {},
                                             const Flags& flags = {}) const {
    return load_settings({folder.write("t.toml", text + "\nmedia_root = 'm'\nstate_dir = 's'"), flags},
                         environment);
  }

  test::ScratchFolder folder;
};

TEST(Duration, AcceptsCommonSpellingsAndRefusesAmbiguousOnes) {
  for (const auto& [text, duration] :
       std::vector<std::pair<std::string, std::chrono::milliseconds>>{{"0", 0s},
                                                                      {"90", 90s},
                                                                      {"1.1", 1100ms},
                                                                      {"500ms", 500ms},
                                                                      {" 30 S ", 30s},
                                                                      {"5m", 5min},
                                                                      {"1.5\u00A0h", 90min},
                                                                      {"1h 30min", 90min},
                                                                      {"7 Days", 168h},
                                                                      {"2w", 336h},
                                                                      {"0.1ms", 1ms},
                                                                      {"36500d", longest_duration}}) {
    EXPECT_EQ(parse_duration(text), duration) << text;
  }
  for (const std::string& wrong : {""s, "s"s, "-1"s, "1,5h"s, "1e3"s, "1.2.3"s, "6M"s, "1 month"s, "1h30"s,
                                   "1m1h"s, "1 000"s, "1:30"s, "inf"s, "36501d"s, std::string(400, '9')}) {
    EXPECT_EQ(parse_duration(wrong), std::nullopt) << wrong;
  }
}

TEST(Config, IsReadWithAByteOrderMarkAndCrLf) {
  const ServiceSettings settings = must(parse_config(
      "\xEF\xBB\xBFlisten = 'localhost:2'\r\nmedia_root = 'media'\r\nstate_dir = '/state'\r\nstore = "
      "'sqlite:db'\r\n"
      "budget = 1024\r\ndevice_budget = '2\u00A0gib'\r\nbudget_name = 'farm'\r\npresets_dir = 'mine'\r\n"
      "max_jobs = 3\r\nmax_queued = '4'\r\nretention = '7d'\r\ndrain_timeout = 0\r\nstall_timeout = 1.5\r\n"
      "webhook_hosts = ['a', 'b:81']\r\nmax_body = '2 MB'\r\nmax_connections = 5\r\nidle_timeout = '1 "
      "min'\r\n"
      "log_format = 'JSON'\r\nlog_level = 'warning'",
      "/etc/t.toml"));
  EXPECT_EQ(settings.listen, "localhost:2");
  EXPECT_EQ(settings.media_root, "/etc/media");
  EXPECT_EQ(settings.state_dir, "/state");
  EXPECT_EQ(settings.database, "/etc/db");
  EXPECT_EQ(settings.presets_dir, "/etc/mine");
  EXPECT_EQ(must(limits_from(settings.budget)), (StatedLimits{kib(1), gib(2)}));
  EXPECT_EQ(settings.budget.name, "farm");
  EXPECT_EQ(settings.max_jobs, 3U);
  EXPECT_EQ(settings.max_queued, 4U);
  EXPECT_EQ(settings.retention, 168h);
  EXPECT_EQ(settings.drain_timeout, 0s);
  EXPECT_EQ(settings.stall_timeout, 1500ms);
  EXPECT_THAT(settings.webhook_hosts, ElementsAre("a", "b:81"));
  EXPECT_EQ(settings.max_body, Bytes{2'000'000});
  EXPECT_EQ(settings.max_connections, 5U);
  EXPECT_EQ(settings.idle_timeout, 1min);
  EXPECT_EQ(settings.log_format, LogFormat::json);
  EXPECT_EQ(settings.log_level, LogLevel::warning);
}

TEST_F(Loading, TheFileRoutesAreOnUnlessAnySourceTurnsThemOff) {
  EXPECT_TRUE(must(load("")).file_routes);
  EXPECT_EQ(must(load("")).max_upload, gib(16));
  EXPECT_EQ(must(load("max_upload = '2G'")).max_upload, gib(2));
  EXPECT_FALSE(must(load("file_routes = false")).file_routes);
  EXPECT_FALSE(must(load("", {{"TIDEPOOL_FILE_ROUTES", "0"}})).file_routes);
  EXPECT_FALSE(must(load("", {}, {{"file_routes", "Off"}})).file_routes);
  EXPECT_TRUE(must(load("file_routes = false", {}, {{"file_routes", "true"}})).file_routes);
  for (const char* wrong : {"file_routes = 'never'", "file_routes = []", "max_upload = 0"}) {
    EXPECT_EQ(error_of(load(wrong)).code, "invalid_setting") << wrong;
  }
}

TEST(Config, AnErrorNamesItsLineAndCause) {
  for (const auto& [line, cause] : Pairs{
           {"max-jobs = 2", " max_jobs?"},
           {"retension = 2", " retention?"},
           {"colour = 2", "listen, media_root, "},
           {"[server]", "no sections"},
           {"max_jobs = 0", "1024"},
           {"max_queued = 1.5", "max_queued"},
           {"budget = -1", "512MiB"},
           {"retention = 0", "forever"},
           {"listen = 8080", "listen"},
           {R"(state_dir = "a\u0000b")", "null characters"},
           {"webhook_hosts = [1]", "webhook_hosts"},
           {"log_format = 'xml'", "auto, json, text"},
           {"budget = 2G", "in quotes"},
           {"budget = \u201C2G\u201D", "curly quote"},
           {"budget\u00A0= 1", "no-break space"},
           {R"(media_root = "C:\media")", "single quotes"},
           {"log_level = 'error'", "given twice"},
           {"log_level = 'error'\r\nlisten = 'a'", "given twice"},
           {"media_root = 'caf\xE9'", "not UTF-8"},
       }) {
    const Error error = error_of(parse_config("log_level = 'info'\n" + line, "t.toml"));
    EXPECT_EQ(error.code, "invalid_setting") << line;
    EXPECT_THAT(error.message, AllOf(StartsWith("t.toml, line 2: "), HasSubstr(cause)));
  }
  for (const std::string& utf16 : {"#\0 \0"s, "\xFF\xFE#\0"s}) {
    EXPECT_THAT(error_of(parse_config(utf16, "t.toml")).message, HasSubstr("UTF-8"));
  }
}

TEST_F(Loading, NoErrorQuotesASecret) {
  folder.write("spaced", "9876 9876");
  folder.write("two", "9876\n9876");
  for (const char* line :
       {"token = 9876", "token = 98769876987698769876987", "token = t9876", "token = '9876",
        R"(token = "\9876")", "token = 1.9876e9876", "token '9876'", "token = '9876 9876'", "tokn = '9876'",
        "token_file = '9876'", "token_file = 'spaced'", "webhook_secret = ['9876']",
        "webhook_secret_file = 'two'", "store = 'mysql://me:9876@db'",
        "webhook_hosts = ['https://a.example/9876']"}) {
    std::string message = error_of(load(line)).message;
    message.erase(0, folder.path().native().size());
    EXPECT_THAT(message, AllOf(StartsWith("/t.toml, line 1: "), Not(HasSubstr("9876")))) << line;
  }
}

TEST_F(Loading, FlagsOverrideTheEnvironmentAndThatTheFile) {
  const ServiceSettings settings =
      must(load("max_jobs = 1\nmax_queued = 1\nmax_connections = 1\nretention = 1\nwebhook_hosts = ['a']",
                {{"TIDEPOOL_MAX_JOBS", "2"},
                 {"TIDEPOOL_MAX_QUEUED", "2"},
                 {"TIDEPOOL_MAX_CONNECTIONS", ""},
                 {"TIDEPOOL_MEDIA_ROOT", "here"},
                 {"TIDEPOOL_WEBHOOK_HOSTS", "b, c"},
                 {"TIDEPOOL_WEBHOOK_SECRET", "key"},
                 {"TIDEPOOL_CORPUS", "elsewhere"}},
                {{"max_jobs", "3"}, {"retention", "forever"}}));
  EXPECT_EQ(settings.max_jobs, 3U);
  EXPECT_EQ(settings.max_queued, 2U);
  EXPECT_EQ(settings.max_connections, 1U);
  EXPECT_EQ(settings.retention, std::nullopt);
  EXPECT_EQ(settings.media_root, "here");
  EXPECT_EQ(settings.database, folder / "s/jobs.sqlite");
  EXPECT_THAT(settings.webhook_hosts, ElementsAre("b", "c"));
}

TEST_F(Loading, AnErrorNamesItsVariableOrFlag) {
  EXPECT_THAT(error_of(load("", {{"TIDEPOOL_IDLE_TIMEOUT", "soon"}})).message,
              StartsWith("TIDEPOOL_IDLE_TIMEOUT "));
  EXPECT_THAT(error_of(load("", {}, {{"max_body", "1G"}})).message, StartsWith("--max-body "));
  EXPECT_THAT(error_of(load_settings({}, {})).message, HasSubstr("--media-root"));
  EXPECT_THAT(error_of(load_settings({}, {{"TIDEPOOL_CONFIG", folder / "none"}})).message,
              AllOf(StartsWith("TIDEPOOL_CONFIG: "), HasSubstr(std::generic_category().message(ENOENT))));
  EXPECT_THAT(error_of(load_settings({folder.path()}, {{"TIDEPOOL_CONFIG", "none"}})).message,
              AllOf(StartsWith("--config: "), HasSubstr(std::generic_category().message(EISDIR))));
}

TEST_F(Loading, SecretFilesMayHaveAByteOrderMarkCrLfAndComments) {
  folder.write("tokens", "\xEF\xBB\xBFone \r\n\r\n# Retired:\r\n#two\r\n\u00A0three==");
  folder.write("key", "\xEF\xBB\xBF# a key\r\n\r\n");
  const ServiceSettings settings = must(load("token_file = 'tokens'\nwebhook_secret_file = 'key'"));
  EXPECT_THAT(settings.tokens, ElementsAre("one", "three=="));
  EXPECT_EQ(settings.webhook_secret, "# a key");

  folder.write("tokens", "one\r\ntw\u00F6");
  EXPECT_THAT(error_of(load("token_file = 'tokens'")).message, HasSubstr("tokens, line 2: "));
  folder.write("tokens", "\xFF\xFEo\0"s);
  EXPECT_THAT(error_of(load("token_file = 'tokens'")).message, HasSubstr("UTF-8"));
}

TEST_F(Loading, ASecretAndItsFileAreOneSetting) {
  const std::string file = folder.write("tokens", "filed");
  EXPECT_THAT(must(load("token_file = 'none'", {{"TIDEPOOL_TOKEN", "given\n"}})).tokens,
              ElementsAre("given"));
  EXPECT_THAT(must(load("", {{"TIDEPOOL_TOKEN", "given"}}, {{"token_file", file}})).tokens,
              ElementsAre("filed"));
  EXPECT_THAT(error_of(load("token = 'a'\ntoken_file = 'tokens'")).message,
              testing::ContainsRegex("line 1: token .*line 2: token_file"));
}

TEST_F(Loading, WebhookHostsNeedASecret) {
  for (const std::string secret : {"", "webhook_secret = ' '"}) {
    EXPECT_THAT(error_of(load(secret, {}, {{"webhook_hosts", "a"}})).message,
                StartsWith("--webhook-hosts: "));
  }
}

TEST_F(Loading, OnlyTheNetworkNeedsStrongTokens) {
  const auto with_tokens = [&](const std::string& text) {
    return must(load("", {}, {{"token_file", folder.write("tokens", text)}}));
  };
  const std::string strong(16, 'x');
  EXPECT_THAT(with_tokens("\n").tokens, IsEmpty());
  EXPECT_THAT(error_of(check_tokens_for_network(with_tokens("\n"))).message, HasSubstr("--token-file"));
  EXPECT_THAT(error_of(check_tokens_for_network(with_tokens(strong + '\n' + strong.substr(1)))).message,
              AllOf(StartsWith("--token-file: "), HasSubstr("token 2 of 2"), Not(HasSubstr("xxx"))));
  EXPECT_TRUE(check_tokens_for_network(with_tokens(strong)));
}

TEST(SettingTable, TheDefaultsAreValid) {
  for (const Setting& setting : all_settings()) {
    const SettingValue given{&setting, std::string{setting.default_text}};
    EXPECT_TRUE(setting.default_text.empty() || overridden({}, {&given, 1})) << setting.name;
  }
}

TEST(SettingTable, TheExampleFileHasAValidLineForEach) {
  const std::string text = test::contents_of(TIDEPOOL_CONFIGS "/tidepool.toml");
  EXPECT_TRUE(load_settings({TIDEPOOL_CONFIGS "/tidepool.toml"}, {}));
  std::vector<std::string> names;
  std::istringstream lines{text};
  for (std::string line; std::getline(lines, line);) {
    if (line.find(" = ") != std::string::npos) {
      names.push_back(
          must(parse_config(line.substr(line.starts_with("# ") ? 2 : 0), "")).origins.rbegin()->first);
    }
  }
  std::vector<std::string> expected;
  for (const Setting& setting : all_settings()) {
    expected.emplace_back(setting.name);
  }
  EXPECT_THAT(names, testing::UnorderedElementsAreArray(expected));
}

TEST(SettingTable, TheDocsHaveARowWithTheDefaultOfEach) {
  const std::string page = test::contents_of(TIDEPOOL_CONFIGS "/../docs/reference/configuration.md");
  std::istringstream rows{page.substr(page.find("\n| `", page.find("\n## Settings")) + 1)};
  std::string row;
  for (const Setting& setting : all_settings()) {
    std::getline(rows, row);
    const std::string lead = "| `" + std::string{setting.name} + "` | ";
    EXPECT_THAT(row, StartsWith(setting.default_text.empty()
                                    ? lead
                                    : lead + '`' + std::string{setting.default_text} + "` |"));
  }
  std::getline(rows, row);
  EXPECT_EQ(row, "");
}

}  // namespace
}  // namespace tidepool::cli
