#include <gtest/gtest.h>
#include <tidepool/pool/bytes.h>

namespace tidepool {
namespace {

TEST(Bytes, OverflowSurvivesEveryLaterStep) {
  const Bytes huge = Bytes{1ULL << 40} * (1ULL << 40);
  EXPECT_TRUE(huge.overflowed());
  EXPECT_TRUE((huge + Bytes{1}).overflowed());
  EXPECT_TRUE((huge - gib(1)).overflowed());
  EXPECT_TRUE((huge / 2).overflowed());
  EXPECT_TRUE((huge * 0).overflowed());
  EXPECT_TRUE(huge.rounded_up(kib(4)).overflowed());
}

TEST(Bytes, SumsAndRoundingDoNotWrap) {
  const Bytes nearly{Bytes::overflow().count() - 10};
  EXPECT_TRUE((nearly + Bytes{100}).overflowed());
  EXPECT_TRUE(nearly.rounded_up(kib(4)).overflowed());
  EXPECT_EQ(Bytes{4097}.rounded_up(kib(4)), kib(8));
  EXPECT_EQ(kib(4).rounded_up(kib(4)), kib(4));
}

TEST(Bytes, DifferenceStopsAtZero) { EXPECT_EQ(kib(1) - kib(2), Bytes{}); }

TEST(Bytes, ParsesSizesAsPeopleWriteThem) {
  EXPECT_EQ(parse_bytes("1048576"), mib(1));
  EXPECT_EQ(parse_bytes("512MiB"), mib(512));
  EXPECT_EQ(parse_bytes("2G"), gib(2));
  EXPECT_EQ(parse_bytes("2gib"), gib(2));
  EXPECT_EQ(parse_bytes("2Gi"), gib(2));
  EXPECT_EQ(parse_bytes(" 2 GB "), Bytes{2'000'000'000});
  EXPECT_EQ(parse_bytes("2\u00A0GiB"), gib(2));
  EXPECT_EQ(parse_bytes("\u00A0 2\u202FGiB\u00A0\r\n"), gib(2));
  EXPECT_EQ(parse_bytes("1.5GiB"), mib(1536));
  EXPECT_EQ(parse_bytes("0.05k"), Bytes{51});
  EXPECT_EQ(parse_bytes("64B"), Bytes{64});
}

TEST(Bytes, RefusesWhatIsNotASize) {
  for (const char* text : {"", " ", "MiB", "-1", "1.5", "1.2.3G", "1.G", ".5G", "2 X", "2GiBs", "1,5G", "1e3",
                           "99999999999999999999", "17000000T"}) {
    EXPECT_EQ(parse_bytes(text), std::nullopt) << text;
  }
}

TEST(Bytes, PrintsInTheNearestUnit) {
  EXPECT_EQ(to_string(Bytes{512}), "512 B");
  EXPECT_EQ(to_string(mib(28)), "28.0 MiB");
  EXPECT_EQ(to_string(mib(1280)), "1.25 GiB");
}

}  // namespace
}  // namespace tidepool
