#include "service/net/webhooks/signer.h"

#include <gmock/gmock.h>

#include "tests/support/service/scratch.h"

namespace tidepool::webhooks {
namespace {

using test::must;
using testing::ElementsAre;

std::vector<std::string> headers_with(std::string_view secret) {
  return must(must(Signer::from_secret(secret))
                  .headers("msg_p5jXN8AQM9LWM0D4loKWxJek",
                           jobs::Time{std::chrono::milliseconds{1614265330'999}}, R"({"test": 2432232314})"));
}

// The vector of the Standard Webhooks libraries' own tests.
TEST(Signer, GivesTheKnownSignature) {
  EXPECT_THAT(headers_with("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"),
              ElementsAre("webhook-id: msg_p5jXN8AQM9LWM0D4loKWxJek", "webhook-timestamp: 1614265330",
                          "webhook-signature: v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="));
}

TEST(Signer, PlainTextIsTheKeyItself) {
  EXPECT_EQ(headers_with("tide"), headers_with("whsec_dGlkZQ=="));
  EXPECT_EQ(headers_with("tide"), headers_with("whsec_dGlkZQ"));
  EXPECT_NE(headers_with("tide"), headers_with("pool"));
}

TEST(Signer, WithoutASecretThereIsNoSignature) { EXPECT_EQ(headers_with("").size(), 2U); }

TEST(Signer, RefusesASecretThatIsNotTheBase64ItClaims) {
  for (const char* secret : {"whsec_", "whsec_====", "whsec_hush!", "whsec_hushh", "whsec_hush=hush"}) {
    const Error error = test::error_of(Signer::from_secret(secret));
    EXPECT_EQ(error.code, "invalid_setting") << secret;
    EXPECT_THAT(error.message, testing::Not(testing::HasSubstr("hush")));
  }
}

}  // namespace
}  // namespace tidepool::webhooks
