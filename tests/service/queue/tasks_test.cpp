// What gets into the queue, which tasks nodes see, and what a lease allows.
#include <atomic>
#include <set>

#include "tests/service/queue/contract.h"

namespace tidepool::store {

TEST_P(QueueContract, EnqueueRefusesAUsedKeyAndAFullQueueAndMayBeRepeated) {
  const Record first = job("a");
  const jobs::Idempotency key{"key", "request"};
  must(store->enqueue(first, key, {"a"}, 1));
  must(store->enqueue(first, key, {"a"}, 1));
  EXPECT_EQ(error_of(store->enqueue(job("b"), key, {"a"}, 1)).code, "idempotency_conflict");
  EXPECT_EQ(error_of(store->enqueue(job("b"), {}, {"a"}, 1)).code, "queue_full");
  EXPECT_EQ(must(store->last_event_id()), 1);

  ClaimedTask claim = claimed();
  EXPECT_EQ(error_of(store->enqueue(job("b"), {}, {}, 1)).code, "queue_full");
  claim.record.start();
  must(store->update(claim.task, claim.record));
  const Record second = job("b");
  must(store->enqueue(second, {}, {}, 1));
  claim.record.requeue({});
  must(store->release(claim.task, claim.record));
  EXPECT_EQ(error_of(store->enqueue(job("c"), {}, {}, 2)).code, "queue_full");
  must(store->cancel(second.id));
  must(store->enqueue(job("c"), {}, {}, 2));
}

TEST_P(QueueContract, AnOutputConflictsWithItselfItsFoldersAndWhatIsBeneathIt) {
  const Record first = add(job("a"), {"out/hls", "s3://bucket/films/a.mp4", "/root/\xff"});
  for (const char* path : {"out/hls", "out", "out/hls/0/index.m3u8", "s3://bucket/films", "/root/\xff/a"}) {
    const Error error = error_of(store->enqueue(job("b"), {}, {"free", path}, 10));
    EXPECT_EQ(error.code, "output_conflict");
    EXPECT_THAT(error.message, testing::AllOf(HasSubstr(first.id), HasSubstr(path)));
    EXPECT_EQ(error.field, "/outputs/1/path");
  }
  add(job("b"), {"free", "out/hls2", "out/hl", "s3://bucket/films/b.mp4", "s3://other/films", "/root/\xfe"});
  must(store->cancel(first.id));
  add(job("c"), {"out/hls/a"});
}

TEST_P(QueueContract, ASeriesConflictsWithEachOfItsPictures) {
  add(job("a"), {"a/t-%04d.jpg", "b/t-0002.jpg"});
  for (const char* path : {"a/t-0007.jpg", "a/t-%01d.jpg", "b/t-%04d.jpg"}) {
    EXPECT_EQ(error_of(store->enqueue(job("b"), {}, {path})).code, "output_conflict") << path;
  }
  add(job("c"), {"a/t.jpg", "a/u-%04d.jpg", "b/t-0003.jpg"});
}

TEST_P(QueueContract, OfRacingSubmissionsOnlyThoseThatMayAreAccepted) {
  std::atomic<int> with_path = 0;
  std::atomic<int> with_key = 0;
  together(8, [&](int number) {
    const auto other = store->is_shared() ? must(database->open()) : nullptr;
    jobs::JobQueue* own = other ? other.get() : store.get();
    with_path += own->enqueue(job("a"), {}, {number % 2 == 0 ? "out" : "out/a"}, 10).has_value();
    with_key += own->enqueue(job("b"), jobs::Idempotency{"key", "request"}, {}, 10).has_value();
    for (int i = 0; i < 3; ++i) {
      EXPECT_THAT(error_of(own->enqueue(job("c"), {}, {}, 9)).code, testing::AnyOf("none", "queue_full"));
    }
  });
  EXPECT_EQ(with_path, 1);
  EXPECT_EQ(with_key, 1);
  EXPECT_EQ(must(store->unfinished()).size(), 9U);
}

TEST_P(QueueContract, TasksAreInLineByPriorityAndThenByArrivalAndAClaimMakesNoEvent) {
  add(job("lowest", {}, INT32_MIN));
  const Record first = add(job("first"));
  const Record second = add(job("second"));
  const Record urgent = add(job("urgent", {}, INT32_MAX));
  EXPECT_THAT(inputs_of(must(store->front(9))), ElementsAre("urgent", "first", "second", "lowest"));
  EXPECT_EQ(must(store->front(1)).at(0).priority, INT32_MAX);
  EXPECT_EQ(must(store->front(9)).at(3).priority, INT32_MIN);

  const std::vector<jobs::TaskId> choices{{urgent.id}, {"gone"}, {second.id}, {first.id, 1}};
  for (const Record& next : {urgent, second}) {
    EXPECT_EQ(must(store->claim(choices, "a", 1h)).value().record.id, next.id);
  }
  EXPECT_FALSE(must(store->claim(choices, "a", 1h)));
  EXPECT_THAT(inputs_of(must(store->front(9))), ElementsAre("first", "lowest"));
  EXPECT_EQ(must(store->get(second.id)).state, State::queued);
  EXPECT_EQ(task_of(second.id).lease.node, "a");
  EXPECT_EQ(must(store->last_event_id()), 4);
}

TEST_P(QueueContract, ATaskHasItsJobsEngineAndFloors) {
  Record record = job("a", {mib(100), mib(10)});
  record.request.engine = Engine::vpl;
  record.status.memory.gpu = Domain::gpu("/dev/dri/renderD128", true);
  record.webhook = jobs::Webhook{"https://hooks.invalid/"};
  add(record);
  const ClaimedTask claim = claimed();
  EXPECT_EQ(claim.task.engine, Engine::vpl);
  EXPECT_EQ(claim.task.need.demand(), record.status.memory.floor());
  EXPECT_TRUE(claim.task.need.gpu.value().is_integrated());
  EXPECT_EQ(to_json(claim.record), to_json(record));
}

TEST_P(QueueContract, TheFirstFreeTaskOfEachShapeIsFoundInOrder) {
  started(job("running", {mib(3), {}}));
  for (int i = 0; i < 20; ++i) {
    add(job(i == 0 ? "large" : "another large one", {gib(1), {}}));
  }
  add(job("second", {mib(3), {}}));
  add(job("third", {mib(3), mib(1)}));
  add(job("like the second", {mib(3), {}}));
  Record on_gpu = job("fourth", {mib(3), {}});
  on_gpu.request.engine = Engine::nvidia;
  add(on_gpu);
  add(job("first", {mib(4), {}}, 1));
  EXPECT_THAT(inputs_of(must(store->first_of_each_shape())),
              ElementsAre("first", "large", "second", "third", "fourth"));
}

TEST_P(QueueContract, AReleaseStoresTheAssessmentsAndTheNewFloors) {
  const std::string id = add("a").id;
  ClaimedTask claim = claimed();
  const std::string refusal{"it's \"no\"\0", 10};
  claim.task.assessments = {{"a 1", {{{mib(500), mib(2)}, Domain::gpu("gpu0", false)}}},
                            {"b.1", {{}, refusal}}};
  claim.record.status.memory.host.floor = mib(700);
  must(store->release(claim.task, claim.record));
  const jobs::Task task = task_of(id);
  EXPECT_EQ(task.lease.node, "");
  EXPECT_EQ(task.need.floors.host, mib(700));
  EXPECT_EQ(task.assessments.at("a 1").need.demand()[Domain::gpu("gpu0", false)], mib(2));
  EXPECT_EQ(task.assessments.at("b.1").refusal, refusal);
}

TEST_P(QueueContract, QueuedTasksAreGroupedByShape) {
  started(job("running"));
  for (const Bytes floor : {mib(1), mib(1), mib(2), mib(1)}) {
    Record record = job("a", {floor, mib(3)});
    record.created_at = clock += 1s;
    add(record);
  }
  ClaimedTask claim = claimed();
  claim.task.assessments["a"] = {{}, "no"};
  must(store->release(claim.task, claim.record));
  std::vector<std::tuple<std::size_t, Bytes, jobs::Time, std::size_t>> groups;
  for (const auto& [sample, count, oldest] : must(store->queued_groups())) {
    EXPECT_EQ(sample.need.floors.device, mib(3));
    groups.emplace_back(count, sample.need.floors.host, oldest, sample.assessments.size());
  }
  EXPECT_EQ(groups, (decltype(groups){{1, mib(1), jobs::Time{1s}, 1},
                                      {2, mib(1), jobs::Time{2s}, 0},
                                      {1, mib(2), jobs::Time{3s}, 0}}));
}

TEST_P(QueueContract, NoTaskIsClaimedTwiceAndAReaderMissesNoEvent) {
  constexpr int count = 200;
  for (int i = 0; i < count; ++i) {
    add(job("a"));
  }
  std::mutex mutex;
  std::multiset<std::string> taken;
  std::atomic<int> claimers = 8;
  std::int64_t last = count;
  together(claimers + 1, [&](int number) {
    const auto other = store->is_shared() ? must(database->open()) : nullptr;
    jobs::JobQueue& own = other ? *other : *store;
    if (number == 0) {
      EXPECT_TRUE(eventually([&] {
        const bool done = claimers == 0;
        for (const jobs::JobEvent& event : must(own.events(last, 1000))) {
          EXPECT_EQ(event.id, ++last);
        }
        return done;
      }));
      return;
    }
    for (auto free = must(own.front(2)); !free.empty(); free = must(own.front(2))) {
      if (auto claim = must(own.claim({free.front().id(), free.back().id()}, std::to_string(number), 1h))) {
        claim->record.start();
        must(own.update(claim->task, claim->record));
        claim->record.finish({});
        must(own.release(claim->task, claim->record));
        const std::scoped_lock lock{mutex};
        taken.insert(claim->record.id);
      }
    }
    --claimers;
  });
  EXPECT_EQ(taken.size(), count);
  EXPECT_EQ(std::set(taken.begin(), taken.end()).size(), count);
  EXPECT_EQ(last, 3 * count);
  EXPECT_EQ(must(store->queued_count()), 0U);
}

TEST_P(QueueContract, AnExpiredLeaseHoldsUntilItIsTakenOver) {
  ClaimedTask old = started(job("a"));
  EXPECT_FALSE(must(store->take_over("b", 1ms)));
  database->expire_leases();
  must(store->update(old.task, old.record));
  EXPECT_THAT(must(store->front(1)), IsEmpty());

  ClaimedTask claim = must(store->take_over("a", 1ms)).value();
  EXPECT_GT(claim.task.lease.claim, old.task.lease.claim);
  EXPECT_EQ(claim.record.state, State::running);
  EXPECT_EQ(error_of(store->update(old.task, old.record)).code, "lease_lost");
  old.record.finish({});
  EXPECT_EQ(error_of(store->release(old.task, old.record)).code, "lease_lost");
  jobs::Task another_nodes = claim.task;
  another_nodes.lease.node = "b";
  EXPECT_EQ(error_of(store->update(another_nodes, claim.record)).code, "lease_lost");

  claim.record.requeue({});
  must(store->release(claim.task, claim.record));
  EXPECT_EQ(error_of(store->release(claim.task, claim.record)).code, "lease_lost");
  EXPECT_GT(claimed().task.lease.claim, claim.task.lease.claim);
}

TEST_P(QueueContract, CancellingAQueuedJobEndsItAndItsLease) {
  Record record = job("a");
  record.webhook = jobs::Webhook{"https://hooks.invalid/"};
  add(record);
  ClaimedTask claim = claimed();
  EXPECT_EQ(must(store->cancel(record.id)).value().state, State::cancelled);
  EXPECT_FALSE(must(store->cancel(record.id)));

  EXPECT_EQ(must(store->list({})).jobs.at(0).json, wire::print(to_json(must(store->get(record.id)))));
  const std::vector<jobs::JobEvent> events = must(store->events(1, 10));
  ASSERT_EQ(events.size(), 1U);
  EXPECT_EQ(events[0].type, "job.cancelled");
  EXPECT_EQ(must(store->due(jobs::now(), 10)).at(0).body, events[0].json());
  claim.record.start();
  EXPECT_EQ(error_of(store->update(claim.task, claim.record)).code, "lease_lost");
  EXPECT_THAT(must(store->tasks_of({record.id, "\xff", "\"\\"})), IsEmpty());
}

TEST_P(QueueContract, ACancelledRunCannotBeginToPublishButMayFinishWhatItHadBegun) {
  ClaimedTask claim = started(job("a"));
  Record& record = claim.record;
  EXPECT_FALSE(must(store->cancel(record.id)));
  must(store->update(claim.task, record));
  EXPECT_TRUE(task_of(record.id).cancelling);
  record.publication = jobs::Publication{};
  EXPECT_EQ(error_of(store->update(claim.task, record)).code, "cancelled");

  database->expire_leases();
  claim = must(store->take_over("b", 1ms)).value();
  EXPECT_TRUE(record.cancelling);
  record.publication = jobs::Publication{};
  must(store->update(claim.task, record));
  record.finish({});
  must(store->release(claim.task, record));
  EXPECT_FALSE(must(store->cancel(record.id)));
  EXPECT_EQ(must(store->get(record.id)).state, State::succeeded);
}

TEST_P(QueueContract, AJobThatIsPutBackAfterItWasCancelledEndsAsCancelled) {
  ClaimedTask claim = started(job("a"));
  must(store->cancel(claim.record.id));
  claim.record.requeue({});
  must(store->release(claim.task, claim.record));
  EXPECT_EQ(claim.record.state, State::cancelled);
  EXPECT_EQ(must(store->get(claim.record.id)).state, State::cancelled);
}

TEST_P(QueueContract, ACancelThatRacesWithAStartIsNeverLost) {
  for (int round = 0; round < 30; ++round) {
    const std::string id = add("a").id;
    ClaimedTask claim = claimed();
    claim.record.start();
    Result<> start;
    together(2, [&](int number) {
      if (number == 0) {
        must(store->cancel(id));
      } else {
        start = store->update(claim.task, claim.record);
      }
    });
    EXPECT_EQ(must(store->get(id)).state, start ? State::running : State::cancelled);
    EXPECT_TRUE(!start || task_of(id).cancelling);
  }
}

TEST_P(QueueContract, AListInProgressHoldsUpNoGet) {
  const std::string id = add("a").id;
  must(store->list({}, [&](const std::vector<Record>& /*records*/) {
    return std::async(std::launch::async,
                      [&] { return store->get(id).and_then([&](const Record&) { return store->list({}); }); })
        .get()
        .map([](const jobs::Page& /*page*/) {});
  }));
}

}  // namespace tidepool::store
