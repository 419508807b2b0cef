#include "service/net/webhooks/allowed_hosts.h"

#include <gmock/gmock.h>

#include "tests/support/service/scratch.h"

namespace tidepool::webhooks {
namespace {

using test::error_of;
using test::must;
using testing::HasSubstr;
using testing::Not;

AllowedHosts some_hosts() {
  return must(
      AllowedHosts::parse({"Hooks.invalid", "ci.invalid:8443", "*.farm.invalid", "127.0.0.1:9", "[::1]:9"}));
}

TEST(AllowedHosts, AllowsWhatIsListedHoweverItIsSpelt) {
  for (const char* url :
       {"https://hooks.invalid/a?b=c#d", "HTTP://HOOKS.invalid", "https://hooks.invalid:443/",
        "https://ci.invalid:8443/", "https://a.b.farm.invalid/", "http://127.0.0.1:9/", "http://127.1:9/",
        "http://[0:0::1]:9/"}) {
    EXPECT_EQ(error_of(some_hosts().check(url)).code, "none") << url;
  }
}

TEST(AllowedHosts, RefusesOtherHostsAndPortsWithoutRepeatingThePath) {
  for (const std::string start :
       {"https://other.invalid", "https://hooks.invalid:22", "http://hooks.invalid:443",
        "https://a.hooks.invalid", "https://hooks.invalid.other.invalid", "https://ci.invalid",
        "https://farm.invalid", "https://myfarm.invalid", "https://other.invalid#.farm.invalid",
        "https://other.invalid?@hooks.invalid", "https://other.invalid/a.farm.invalid",
        "http://127.0.0.1:10"}) {
    const Error error = error_of(some_hosts().check(start + "/hush?hush"));
    EXPECT_EQ(error.code, "webhook_not_allowed") << start;
    EXPECT_EQ(error.field, "/webhook");
    EXPECT_THAT(error.message, Not(HasSubstr("hush")));
  }
}

TEST(AllowedHosts, AnEmptyListAllowsNone) {
  EXPECT_EQ(error_of(AllowedHosts{}.check("https://hooks.invalid/")).code, "webhook_not_allowed");
}

TEST(AllowedHosts, AUrlThatNoListCouldAllowIsAnInvalidJob) {
  for (const std::string& url : std::vector<std::string>{
           "", "hooks.invalid/hush", "ftp://hooks.invalid/hush", "file:///hush", "https://",
           "https://.farm.invalid/", "https://user:hush@hooks.invalid/",
           "https://hooks.invalid@other.invalid/", "https://@hooks.invalid/",
           "https://other.invalid\\.farm.invalid/", "https://%C3%A9.farm.invalid/",
           "https://hooks.invalid:0/", "https://hooks.invalid:65536/", "https://hooks.invalid/hush\r\nA: b",
           "http://[::1%25lo]:9/", std::string{"https://hooks.invalid"} + '\0' + ".other.invalid/",
           "https://hooks.invalid/" + std::string(webhook_url.longest, 'a')}) {
    const Error error = error_of(some_hosts().check(url));
    EXPECT_EQ(error.code, "invalid_job") << url;
    EXPECT_EQ(error.field, "/webhook");
    EXPECT_THAT(error.message, Not(HasSubstr("hush")));
  }
}

TEST(AllowedHosts, RefusesAPatternThatIsNotAHost) {
  for (const char* pattern :
       {"", "*", "*.", "a*.invalid", "a.*.invalid", "https://a.invalid/hush", "a.invalid:", "a.invalid:x",
        "hush@a.invalid", "*.127.0.0.1", "::1", "a.invalid b.invalid"}) {
    const Error error = error_of(AllowedHosts::parse({pattern}));
    EXPECT_EQ(error.code, "invalid_setting") << pattern;
    EXPECT_THAT(error.message, Not(HasSubstr("hush")));
  }
}

}  // namespace
}  // namespace tidepool::webhooks
