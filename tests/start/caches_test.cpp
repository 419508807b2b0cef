#include <thread>

#include "service/pipeline/input/details.h"
#include "service/pipeline/plan/measurements/store.h"
#include "service/pipeline/plan/probe_findings.h"
#include "service/worker/answer_cache.h"
#include "tests/e2e/harness.h"

namespace tidepool::test {
namespace {

TEST(AnswerCache, StaysWithinItsSizeAndKeepsWhatWasUsedLast) {
  jobs::AnswerCache cache{kib(100)};
  cache.put("in use", {"answer", "stamp"});
  for (int index = 0; index < 1000; ++index) {
    cache.put(std::to_string(index), {std::string(1000, 'x')});
    ASSERT_LE(cache.size(), kib(100));
    ASSERT_TRUE(cache.find("in use"));
  }
  EXPECT_GT(cache.size(), kib(95));
  EXPECT_FALSE(cache.find("900"));
  EXPECT_TRUE(cache.find("999"));

  cache.put("in use", {std::string(kib(64).count(), 'x')});
  EXPECT_FALSE(cache.find("in use")) << "an answer that is too large still replaces the earlier one";
  for (int index = 0; index < 1000; ++index) {
    cache.erase(std::to_string(index));
  }
  EXPECT_EQ(cache.size(), Bytes{});
}

TEST(ProbeFindings, ComeBackWholeOrNotAtAll) {
  using pipeline::ProbeFindings;
  ProbeFindings found{{.format = "mp4", .video = VideoTrack{.codec = "hevc", .chroma = ""}}, mib(32)};
  found.media.video->coding = std::make_shared<pipeline::Coding>(
      pipeline::Coding{.projection = {.spherical = {"\0\xff", 2}}, .dynamic_hdr = {"HDR10+"}});
  found.media.details =
      std::make_shared<pipeline::InputDetails>(pipeline::InputDetails{.packets = {{3, {0.1, 25}}}});
  found.stats[pipeline::StatsScope::whole].even_gop = 0;
  const std::string text = found.print("one");

  const ProbeFindings again = ProbeFindings::parse(text, "one").value();
  EXPECT_EQ(again.media.video->chroma, "");
  EXPECT_EQ(again.media.video->coding->projection.spherical, found.media.video->coding->projection.spherical);
  EXPECT_EQ(again.media.details->packets.at(3).count, 0.1);
  EXPECT_EQ(again.stats.at(pipeline::StatsScope::whole).even_gop, 0U);
  EXPECT_EQ(again.print("one"), text);

  EXPECT_FALSE(ProbeFindings::parse(text, "two"));
  for (std::size_t index = 0; index < text.size(); ++index) {
    std::string damaged = text;
    damaged[index] ^= 1;
    ASSERT_FALSE(ProbeFindings::parse(damaged, "one") || ProbeFindings::parse(text.substr(0, index), "one"))
        << index;
  }
}

TEST(StoredTexts, ReadersSeeOneWholeTextWhileOthersWrite) {
  const ScratchFolder folder;
  const pipeline::MeasurementStore store{folder.path()};
  const Words texts{std::string(20'000, 'a') + "\nend", std::string(30'000, 'b')};
  store.write_text("key", texts[0]);
  std::vector<std::jthread> writers;
  for (const std::string& text : texts) {
    writers.emplace_back([&] {
      for (int turn = 0; turn < 50; ++turn) {
        store.write_text("key", text);
        EXPECT_EQ(std::ranges::count(texts, store.read_text("key").value_or("")), 1);
      }
    });
  }
  writers.clear();
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator{folder.path()}, {}), 1);
  EXPECT_FALSE(store.read("key")) << "a text is no number";
  EXPECT_FALSE(store.read_text("another key"));
}

}  // namespace
}  // namespace tidepool::test
