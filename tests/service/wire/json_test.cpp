#include "service/wire/json.h"

#include <limits>

#include <boost/json/serialize.hpp>
#include <gmock/gmock.h>

#include "tests/support/service/scratch.h"

namespace tidepool::wire {
namespace {

using test::error_of;
using testing::HasSubstr;

TEST(JsonText, NestsThirtyTwoDeepAndNoMore) {
  const auto nested = [](std::size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_TRUE(parse(nested(32)));
  for (const std::size_t depth : {33, 100'000}) {
    EXPECT_THAT(error_of(parse(nested(depth))).message, HasSubstr("32"));
  }
}

TEST(JsonText, RefusesAKeyThatIsInOneObjectTwice) {
  EXPECT_THAT(error_of(parse("{\"a\": {\"b\": 1},\n \"a\" : 2}")).message, HasSubstr("line 2, column 2"));
  for (const char* text : {R"([{"a": 1, "\u0061": 1}])", R"({"a": {"": "}", "": "\\"}})"}) {
    EXPECT_EQ(error_of(parse(text)).code, "malformed_json") << text;
  }
  for (const char* text :
       {R"({"a": {"a": ":"}, "b": [{"a": 1}, {"a": "\": {\"a\": 1, \"a\":"}]})", R"(" :")"}) {
    EXPECT_TRUE(parse(text)) << text;
  }
}

TEST(JsonText, NamesWrongEncodingsAndLookalikeCharacters) {
  using namespace std::string_view_literals;
  EXPECT_THAT(error_of(parse("{\0}\0"sv)).message, HasSubstr("UTF-8"));
  EXPECT_THAT(error_of(parse("{\u201Ca\u201D: 1}")).message, HasSubstr("curly quote"));
  EXPECT_THAT(error_of(parse("{\"a\":\u00A01}")).message, testing::ContainsRegex("column 6.*no-break space"));
}

TEST(JsonText, NamesCommentsAndTrailingCommas) {
  EXPECT_THAT(error_of(parse("// A job\n{}")).message, HasSubstr("comment"));
  EXPECT_THAT(error_of(parse("{\"a\": 1,\r\n}")).message, HasSubstr("comma"));
}

TEST(JsonText, PrintsAllButDecimalsAsBoostDoes) {
  std::string ascii;
  for (int code = 0; code < 0x80; ++code) {
    ascii += static_cast<char>(code);
  }
  const json::object value{{ascii, "\u00E9\"\u20AC\n\U0001F30A"},
                           {"", json::array{nullptr, true, false, 0, json::object{}, ascii}},
                           {"least", std::numeric_limits<std::int64_t>::min()},
                           {"most", std::numeric_limits<std::uint64_t>::max()}};
  EXPECT_EQ(print(value), json::serialize(value));
}

}  // namespace
}  // namespace tidepool::wire
