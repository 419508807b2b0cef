#include "tests/chaos/test_jobs.h"

#include <algorithm>
#include <random>

#include "service/wire/json.h"

namespace tidepool::test::chaos {
namespace {

namespace json = wire::json;

/// Returns every item once, in random order, before it repeats any.
template <class Item>
class ShuffledCycle {
 public:
  ShuffledCycle(std::mt19937& random, std::vector<Item> items) : random_(random), items_(std::move(items)) {}

  Item next() {
    if (taken_ % items_.size() == 0) {
      std::ranges::shuffle(items_, random_);
    }
    return items_[taken_++ % items_.size()];
  }

 private:
  std::mt19937& random_;
  std::vector<Item> items_;
  std::size_t taken_ = 0;
};

/// The sequences of faults that a job may get. Each delay is the upper limit of a random one, and a nonzero
/// `at_name` is replaced by a random one.
std::vector<std::vector<Fault>> fault_sequences() {
  constexpr std::chrono::milliseconds midway{150};
  constexpr unsigned any_name = 100;
  const Fault worker{FaultKind::kill_worker};
  const Fault service{FaultKind::kill_service};
  const Fault worker_midway{FaultKind::kill_worker, midway};
  const Fault service_midway{FaultKind::kill_service, midway};
  const Fault worker_publishing{.kind = FaultKind::kill_worker, .at_name = any_name};
  const Fault service_publishing{.kind = FaultKind::kill_service, .at_name = any_name};
  const Fault cancel_publishing{.kind = FaultKind::cancel, .at_name = any_name};
  return {{},
          {worker, worker, worker},
          {worker, worker, worker_publishing},
          {worker_midway, worker_publishing},
          {worker_publishing, {FaultKind::cancel}},
          {service, service_publishing},
          {service, service_midway},
          {service_publishing, worker_publishing},
          {{FaultKind::terminate_service, midway}},
          {{FaultKind::stop_worker}},
          {{FaultKind::cancel, midway}},
          {cancel_publishing}};
}

}  // namespace

std::string TestJob::json() const {
  json::array list;
  for (const std::string& name : outputs) {
    json::object output{{"path", folder() + "/" + name},
                        {"video", json::object{{"speed", "veryfast"}}},
                        {"overwrite", overwrite}};
    if (name.ends_with(".m3u8")) {
      output["renditions"] = json::array{json::object{{"height", 240}}, json::object{{"height", 120}}};
      output["segment_seconds"] = 0.5;
    }
    list.push_back(std::move(output));
  }
  return wire::print(
      json::object{{"input", bad_input ? "cut.mkv" : "clip.mkv"}, {"engine", "software"}, {"outputs", list}});
}

std::vector<TestJob> make_test_jobs(std::uint32_t seed, std::size_t count) {
  std::mt19937 random{seed};
  const auto one_in = [&](std::size_t size) {
    std::vector<int> items(size);
    items.front() = 1;
    return ShuffledCycle{random, items};
  };
  const std::string deeper = std::string{missing_folder} + "/film.mp4";
  ShuffledCycle<std::vector<std::string>> outputs{random,
                                                  {{"film.mp4"},
                                                   {"film.mkv"},
                                                   {deeper},
                                                   {"film.mp4", "film.mkv", deeper},
                                                   {"film.m3u8"},
                                                   {"film.mp4", "film.m3u8"}}};
  ShuffledCycle faults{random, fault_sequences()};
  ShuffledCycle bad_input = one_in(12);
  ShuffledCycle overwrite = one_in(3);
  ShuffledCycle loses_reply = one_in(4);
  ShuffledCycle cancelled_at_once = one_in(24);

  std::vector<TestJob> test_jobs;
  for (std::size_t number = 0; number < count; ++number) {
    TestJob& test_job = test_jobs.emplace_back(TestJob{number, outputs.next(), bad_input.next() != 0,
                                                       overwrite.next() != 0, loses_reply.next() != 0,
                                                       cancelled_at_once.next() != 0, faults.next()});
    // An output gets a hidden name and then its own.
    const std::size_t names = 2 * test_job.outputs.size();
    for (Fault& fault : test_job.faults) {
      fault.delay = std::chrono::milliseconds{random() % (fault.delay.count() + 1)};
      fault.at_name = fault.at_name == 0 ? 0 : 1 + random() % names;
    }
  }
  return test_jobs;
}

std::size_t test_job_writing(const std::string& path) { return std::stoul(path.substr(path.find('/') + 1)); }

}  // namespace tidepool::test::chaos
