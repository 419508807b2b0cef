#include <algorithm>

#include <fmt/format.h>

#include "tests/chaos/fault_injector.h"
#include "tests/support/service/event_reader.h"

namespace tidepool::test::chaos {
namespace {

using testing::AnyOf;
using testing::ElementsAreArray;
using testing::HasSubstr;

std::size_t setting(const char* variable, std::size_t otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : std::stoul(text);
}

Words names_of(const Files& files) {
  Words names;
  for (const auto& [name, contents] : files) {
    names.push_back(name);
  }
  return names;
}

class Chaos : public EndToEnd {
 protected:
  void SetUp() override {
    fmt::print("TIDEPOOL_CHAOS_SEED={} TIDEPOOL_CHAOS_JOBS={}\n", seed, test_jobs.size());
    const std::string clip = contents_of(media / "clip.mkv");
    media.write("cut.mkv", clip.substr(0, clip.size() * 2 / 3));
    // The ladder is made twice, so that replacing it must keep one segment folder and remove another.
    for (int made = 0; made < 2; ++made) {
      const Exit exit = tidepool(
          {"transcode", "clip.mkv", earlier_ladder / "film.m3u8", "--engine", "software", "--overwrite"});
      ASSERT_EQ(exit.status, 0) << exit.err;
    }
    for (const TestJob& test_job : test_jobs) {
      write_tree(media / test_job.folder(), earlier_files(test_job));
    }
  }

  /// The files that an overwriting job replaces at this output.
  [[nodiscard]] Files earlier(const std::string& output) const {
    return output.ends_with(".m3u8") ? read_output(earlier_ladder.path(), output)
                                     : Files{{output, "An earlier film."}};
  }

  [[nodiscard]] Files earlier_files(const TestJob& test_job) const {
    Files files;
    for (const std::string& output : test_job.overwrite ? test_job.outputs : Words{}) {
      files.merge(output.ends_with(".m3u8") ? read_tree(earlier_ladder.path()) : earlier(output));
    }
    return files;
  }

  /// Keeps a few jobs waiting, so that submissions go on for the whole run.
  void submit_all(const std::stop_token& stop) {
    constexpr std::size_t most_unfinished = 6;
    std::mt19937 random{seed};
    for (const TestJob& test_job : test_jobs) {
      ASSERT_TRUE(eventually(
          [&] { return test_job.number < client.ended() + most_unfinished || stop.stop_requested(); }));
      if (test_job.loses_reply) {
        client.submit_and_hang_up(test_job);
      }
      client.submit(test_job, stop);
      if (test_job.cancelled_at_once && !stop.stop_requested()) {
        client.cancel(test_job.number);
      }
      client.submit(test_jobs[random() % (test_job.number + 1)], stop);
    }
  }

  void run_to_the_end(FaultInjector& injector) {
    const std::jthread submitter{[this](const std::stop_token& stop) { submit_all(stop); }};
    for (std::size_t turn = 0; client.ended() < test_jobs.size() && !HasFailure();) {
      const std::size_t ended = client.ended();
      const bool moves_on = eventually([&] {
        injector.step();
        if (++turn % 25 == 0) {
          client.list();
        }
        return client.ended() > ended || HasFailure();
      });
      ASSERT_TRUE(moves_on) << "jobs neither finish nor fail: "
                            << client.list().value_or(wire::json::array{});
    }
  }

  /// Whether every frame of every rendition decodes.
  [[nodiscard]] testing::AssertionResult is_complete(const std::string& output, const Files& files) {
    if (complete.contains(files)) {
      return testing::AssertionSuccess();
    }
    const ScratchFolder copy;
    write_tree(copy.path(), files);
    const Exit probed = run({"ffprobe", "-v", "error", "-count_frames", "-select_streams", "v",
                             "-show_entries", "stream=nb_read_frames", "-of", "json", copy / output});
    const bool whole = probed.status == 0 && probed.err.empty() && [&] {
      const wire::json::array streams = must(wire::parse(probed.out)).at("streams").as_array();
      return std::ranges::count(streams, Json(wire::json::object{{"nb_read_frames", "50"}})) ==
             (output.ends_with(".m3u8") ? 2 : 1);
    }();
    if (!whole) {
      return testing::AssertionFailure() << output << " is not whole: " << probed.out << probed.err;
    }
    complete.insert(files);
    return testing::AssertionSuccess();
  }

  void expect_a_cause_for_its_end(const TestJob& test_job, const Json& job) const {
    const std::string end = text_at(job, "/state");
    const std::string code = text_at(job, "/error/code");
    EXPECT_LE(number_at(job, "/crashes"), 3U);
    if (end == "succeeded") {
      EXPECT_FALSE(test_job.bad_input);
    } else if (end == "cancelled") {
      EXPECT_TRUE(client.asked_to_cancel(test_job.number));
    } else if (code == "worker_crashed" || code == "stalled") {
      EXPECT_EQ(number_at(job, "/crashes"), 3U);
      EXPECT_TRUE(code == "stalled" || testing::Value(text_at(job, "/error/message"), HasSubstr("SIGKILL")));
    } else {
      EXPECT_TRUE(test_job.bad_input);
      EXPECT_THAT(code, AnyOf("input_truncated", "input_corrupt"));
    }
  }

  /// After a success the folder has the new outputs, the segments of a ladder that was replaced, and nothing
  /// else. Otherwise it is as it was.
  void expect_all_or_nothing(const TestJob& test_job, const Json& job) {
    Files expected;
    if (text_at(job, "/state") == "succeeded") {
      EXPECT_EQ(job.at("outputs").as_array().size(), test_job.outputs.size());
      for (const std::string& output : test_job.outputs) {
        Files files = read_output(media / test_job.folder(), output);
        EXPECT_TRUE(is_complete(output, files));
        expected.merge(files);
        expected.merge(test_job.overwrite ? earlier(output) : Files{});
      }
    } else {
      expected = earlier_files(test_job);
    }
    Files found = read_tree(media / test_job.folder());
    found.erase(std::string{missing_folder} + "/");
    ASSERT_THAT(names_of(found), ElementsAreArray(names_of(expected)));
    EXPECT_TRUE(found == expected) << "an earlier file was changed";
  }

  /// The last event of each job, and no other, is its final state.
  void expect_one_final_event_each(const Service& service, const wire::json::array& jobs) const {
    std::map<std::string, std::string> latest;
    for (const StreamedEvent& event : EventReader{service.url(), "after=0&follow=false"}.all()) {
      std::string& state_of_job = latest[text_at(event.data, "/job/id")];
      EXPECT_FALSE(is_final(state_of_job)) << "after " << state_of_job << " came " << event.data;
      state_of_job = text_at(event.data, "/type").substr(std::string_view{"job."}.size());
    }
    std::map<std::string, std::string> expected;
    for (const Json& job : jobs) {
      expected[text_at(job, "/id")] = text_at(job, "/state");
    }
    EXPECT_EQ(latest, expected);
  }

  const std::uint32_t seed = setting("TIDEPOOL_CHAOS_SEED", 1);
  const std::vector<TestJob> test_jobs = make_test_jobs(seed, setting("TIDEPOOL_CHAOS_JOBS", 24));
  Client client{test_jobs.size()};
  ScratchFolder earlier_ladder;
  std::set<Files> complete;
};

TEST_F(Chaos, EveryAcceptedJobEndsOnceWithAllItsFilesOrNone) {
  OutputWatch watch{media.path(), test_jobs};
  FaultInjector injector{{media.path(), state.path(), test_jobs, client, watch}, seed};
  run_to_the_end(injector);
  const Service& service = injector.stop_injecting();
  client.wait_for_cancels();
  ASSERT_FALSE(HasFailure()) << service.process.err();

  for (const TestJob& test_job : test_jobs) {
    client.submit(test_job, {});
  }
  EXPECT_TRUE(eventually([&] { return injector.workers_left() == 0; }));
  const Json budget = service.get("/v1/budget");
  EXPECT_EQ(number_at(budget, "/host/reserved_bytes"), 0U) << budget;
  EXPECT_EQ(number_at(budget, "/host/allocated_bytes"), 0U) << budget;

  const wire::json::array jobs = client.list().value();
  ASSERT_EQ(jobs.size(), test_jobs.size());
  expect_one_final_event_each(service, jobs);
  std::map<std::string, unsigned> figures = injector.counts();
  for (const Json& job : jobs) {
    SCOPED_TRACE(wire::print(job));
    expect_a_cause_for_its_end(test_jobs[test_job_of(job)], job);
    expect_all_or_nothing(test_jobs[test_job_of(job)], job);
    const std::string end = text_at(job, "/state");
    ++figures["jobs " + end + (end == "failed" ? " with " + text_at(job, "/error/code") : "")];
    figures["runs that died with their worker"] += number_at(job, "/crashes");
    figures["runs that died with the service"] += number_at(job, "/interruptions");
  }
  EXPECT_THAT(files_in(""), testing::UnorderedElementsAre("clip.mkv", "cut.mkv", "out"));
  EXPECT_EQ(files_in("out").size(), test_jobs.size());

  for (const OutputSnapshot& seen : watch.finish()) {
    if (!test_jobs[seen.test_job].overwrite || seen.files != earlier(seen.output)) {
      EXPECT_TRUE(is_complete(seen.output, seen.files)) << "seen in " << test_jobs[seen.test_job].folder();
      ++figures["outputs read as they appeared"];
    }
  }

  figures["submissions sent again"] = client.retries();
  for (const auto& [what, count] : figures) {
    fmt::print("{:6}  {}\n", count, what);
  }
  // The test proves nothing unless some faults actually hit a running job.
  EXPECT_GT(figures["runs that died with their worker"], 0U);
  EXPECT_GT(figures["runs that died with the service"], 0U);
  EXPECT_GT(figures["outputs read as they appeared"], 0U);
}

}  // namespace
}  // namespace tidepool::test::chaos
