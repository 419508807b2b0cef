#include "service/pipeline/plan/measurements/calibration.h"

#include <fstream>
#include <thread>

#include <gmock/gmock.h>
#include <sys/stat.h>

#include "tests/support/service/scratch.h"

namespace tidepool::pipeline {
namespace {

/// A plan whose models come to 1000 MiB, with 100 MiB more for the input's data.
class Calibrating : public testing::Test {
 protected:
  void observe(std::uint64_t mebibytes, bool representative = true) const {
    calibration.record(store, {Domain::host(), mib(mebibytes + 500), mib(500), representative});
  }
  /// In MiB, without the part for the data.
  [[nodiscard]] double planned(Basis expected) const {
    std::vector<StageOverhead> corrected = overheads;
    EXPECT_EQ(calibration.apply(store, corrected), expected);
    EXPECT_EQ(corrected.at(1).bytes, mib(100));
    Bytes sum;
    for (const StageOverhead& held : corrected) {
      sum += held.bytes;
    }
    return std::round(static_cast<double>(sum.count()) / (1 << 20)) - 100;
  }
  [[nodiscard]] std::filesystem::path only_entry() const {
    return *std::filesystem::directory_iterator{folder.path()};
  }

  const test::ScratchFolder folder;
  const MeasurementStore store{folder.path()};
  const std::vector<StageOverhead> overheads{{Domain::host(), "encoder", reason::codec, mib(1000)},
                                             {.stage = "index", .bytes = mib(100), .follows_data = true}};
  mutable Calibration calibration{Domain::host(), "kind", {.estimated = 1.5, .measured = 1.1}, overheads};
};

TEST_F(Calibrating, TheFirstMeasurementReplacesTheEstimateAndLaterOnesLowerItSlowly) {
  EXPECT_EQ(planned(Basis::estimated), 1500);
  observe(800);
  EXPECT_EQ(planned(Basis::measured), 880);
  observe(400);
  EXPECT_EQ(planned(Basis::measured), 825);
}

TEST_F(Calibrating, AnyJobRaisesItAtOnceByWhatItsDataCannotExplain) {
  observe(800);
  observe(890, false);
  EXPECT_EQ(planned(Basis::measured), 880);
  observe(1100, false);
  EXPECT_EQ(planned(Basis::measured), 1100);
  observe(2100, false);
  EXPECT_EQ(planned(Basis::measured), 2060);
}

TEST_F(Calibrating, AJobThatIsNotRepresentativeNeverLowersIt) {
  observe(1300, false);
  EXPECT_EQ(planned(Basis::estimated), 1500);
  observe(800);
  observe(100, false);
  EXPECT_EQ(planned(Basis::measured), 880);
}

TEST_F(Calibrating, AJobThatFittedItsEstimateStillDoes) {
  observe(1590);
  EXPECT_EQ(planned(Basis::measured), 1500);
}

TEST_F(Calibrating, TheFirstMeasurementDoesNotCountOnTheDataHavingUsedItsAllowance) {
  observe(1200);
  EXPECT_EQ(planned(Basis::measured), 1320);
}

TEST_F(Calibrating, NoJobRaisesItsKindAboveTheLimitThatItRanIn) {
  ASSERT_EQ(planned(Basis::estimated), 1500);
  calibration.record(store, {.peak = mib(2095), .room = mib(500)});
  EXPECT_EQ(planned(Basis::measured), 2000);
}

TEST_F(Calibrating, AnEntryOfTheFirstFormatIsRead) {
  // The name is the SHA-256 of `kind`, and the checksum that of `kind 0.5000`.
  folder.write(
      "0b27c158feb36ab18a10ff687909ec730ece6280581dd407e2672359be7725dd.measurement",
      "tidepool-measurement 1 0.5000 ac4a03af3c006568d73588002915c9198b1358aa0dc7649b836cd84a5ba99bc7\n");
  EXPECT_EQ(store.read("kind"), 0.5);
}

TEST_F(Calibrating, AnEntryWithAnyByteChangedOrMissingIsNotBelieved) {
  observe(800);
  const std::filesystem::path entry = only_entry();
  const std::string whole = test::contents_of(entry);
  for (std::size_t place = 0; place < whole.size(); ++place) {
    std::string changed = whole;
    changed[place] ^= 1;
    for (const std::string& text : {changed, whole.substr(0, place)}) {
      std::ofstream{entry} << text;
      EXPECT_EQ(store.read("kind"), std::nullopt) << text;
    }
  }
  std::filesystem::remove(entry);
  ASSERT_EQ(::mkfifo(entry.c_str(), 0600), 0);
  EXPECT_EQ(store.read("kind"), std::nullopt);
  observe(800);
  EXPECT_EQ(store.read("kind"), 0.8);
}

TEST_F(Calibrating, UpdatesFromManyThreadsAreNotLost) {
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread{
        [&] { store.update("count", [](std::optional<double> count) { return count.value_or(0) + 1; }); }};
  }
  threads.clear();
  EXPECT_EQ(store.read("count"), 8);
}

TEST_F(Calibrating, OnlyEntriesThatAreLongUnusedAreRemoved) {
  const auto long_ago = std::filesystem::file_time_type::clock::now() - std::chrono::days{100};
  observe(800);
  std::filesystem::last_write_time(only_entry(), long_ago);
  EXPECT_EQ(store.read("kind"), std::nullopt);
  const std::filesystem::path expired = only_entry();
  folder.write("notes", "not Tidepool's");
  std::filesystem::last_write_time(folder / "notes", long_ago);
  for (const char* key : {"one", "two"}) {
    store.update(key, [](std::optional<double> /*none*/) { return 1; });
  }
  EXPECT_FALSE(std::filesystem::exists(expired));
  EXPECT_EQ(store.read("one"), 1);
  EXPECT_TRUE(std::filesystem::exists(folder / "notes"));
}

}  // namespace
}  // namespace tidepool::pipeline
