#include <future>

#include "service/queue/postgres/connection.h"
#include "service/queue/postgres/store.h"
#include "tests/api/files/fixture.h"
#include "tests/support/service/postgres_server.h"

namespace tidepool::test {
namespace {

/// With the parameter, jobs go to another node of a PostgreSQL cluster than files do.
class InUse : public Files, public testing::WithParamInterface<bool> {
 public:
  ~InUse() override { service.reset(); }

 protected:
  InUse() {
    if (GetParam()) {
      const std::string url = database.emplace().new_database();
      service.reset();
      service.emplace(media.path(), must(store::open_postgres_store(url)),
                      FileServiceOptions{.node_name = "a"});
      other.emplace(media.path(), must(store::open_postgres_store(url)),
                    FileServiceOptions{.node_name = "b"});
    }
    media.write("in/a.mkv", "old");
  }

  FileService& job_node() { return other ? *other : *service; }
  std::string submit(const Job& job) { return must(job_node().node->submit({job})).record.id; }
  void cancel(const std::string& id) {
    must(job_node().node->cancel(id));
    ASSERT_TRUE(eventually([&] { return is_final(must(job_node().queue->get(id)).state); }));
  }

  const Job plain{.input = "in/a.mkv", .outputs = {{"out/deep/a.mp4"}}};
  std::optional<PostgresServer> database;
  std::optional<FileService> other;
};

INSTANTIATE_TEST_SUITE_P(OnEachStore, InUse, testing::Bool(),
                         [](const auto& given) { return given.param ? "Cluster" : "Alone"; });

TEST_P(InUse, AJobsFilesStayByAnyNameUntilItEnds) {
  media.write("logo.png", "");
  media.write("words.srt", "");
  media.write("in/b.mkv", "");
  link("used", "in");
  link("unused", "in");
  link("alias.mkv", "in/a.mkv");
  Job job = plain;
  job.input = "./used//a.mkv";
  job.outputs[0].video.overlays = {{.image = "logo.png"}};
  job.outputs[0].video.burn_subtitles = {.file = "words.srt"};
  const std::string id = submit(job);
  for (const std::string path :
       {"in/a.mkv", "unused/a.mkv", "in%2F.%2Fa.mkv", "alias.mkv", "logo.png", "words.srt"}) {
    EXPECT_EQ(erase(path), "409 file_in_use") << path;
    EXPECT_EQ(put(path + "?overwrite=true"), "409 file_in_use") << path;
  }
  EXPECT_EQ(erase("used"), "409 file_in_use");
  for (const char* path : {"out/deep/a.mp4", "out/deep", "out", "out/deep/a.mp4/b"}) {
    EXPECT_EQ(put(path), "409 file_in_use") << path;
  }
  EXPECT_EQ(get("in/a.mkv").body, "old");
  EXPECT_EQ(erase("in/b.mkv"), "204");
  EXPECT_EQ(put("out/deep/b.mp4"), "201");
  cancel(id);
  EXPECT_EQ(erase("in/a.mkv"), "204");
  EXPECT_EQ(put("out/deep/a.mp4"), "201");
}

TEST_P(InUse, SoDoAPackagesFoldersAndASeriesPictures) {
  add_package("film", "00000001");
  media.write("t-0002.jpg", "");
  // The job goes straight to the queue, where no node has room to start it.
  Job job{.input = "in/a.mkv",
          .outputs = {{.path = "film.m3u8", .overwrite = true},
                      {.path = "t.jpg", .images = Images{.every = std::chrono::seconds{1}}}}};
  jobs::Record record = jobs::Record::create(job);
  record.status = {.effective = Effective{}, .memory = {.host = {gib(1), gib(1)}}};
  must(job_node().queue->enqueue(record, {}, {"film.m3u8", "t-%04d.jpg"}, SIZE_MAX,
                                 must(job_node().node->files().lock_for(job)).other_marks()));
  for (const char* path : {"film.m3u8", "film-00000001/video0-1.m4s", "t-0002.jpg"}) {
    EXPECT_EQ(erase(path), "409 file_in_use") << path;
  }
  for (const char* path :
       {"film-0123abcd", "film-0123abcd/video0.m3u8", "t-0001.jpg", "t-12345.jpg", "t-0003.jpg/a"}) {
    EXPECT_EQ(put(path), "409 file_in_use") << path;
  }
  for (const char* path : {"film-notes.txt", "t-1.jpg", "t-0001.png", "in/t-0001.jpg"}) {
    EXPECT_EQ(put(path), "201") << path;
  }
}

TEST_P(InUse, APackageStaysWhileAJobReadsOneOfItsFiles) {
  add_package("film", "00000001");
  submit({.input = "film-00000001/video0-1.m4s", .outputs = {{"a.mp4"}}});
  EXPECT_EQ(erase("film.m3u8"), "409 file_in_use");
}

TEST_P(InUse, AJobThatArrivesDuringAnUploadWins) {
  HttpClient input = begin_upload("in/a.mkv?overwrite=true", 3);
  HttpClient output = begin_upload("out/deep/a.mp4", 3);
  submit(plain);
  for (HttpClient* upload : {&input, &output}) {
    upload->send("new");
    EXPECT_EQ(outcome_of(upload->receive()), "409 file_in_use");
  }
  EXPECT_EQ(contents_of(media / "in/a.mkv"), "old");
  EXPECT_THAT(on_disk(), testing::ElementsAre("in", "in/a.mkv"));
}

TEST_P(InUse, ASubmissionAndAChangeOfOneFileExcludeEachOther) {
  media.write("in/b.mkv", "");
  std::future<std::string> deletion;
  {
    const jobs::FileUses::MarkLock probing = must(job_node().node->files().lock_for(plain));
    const jobs::FileUses::MarkLock changing =
        must(service->node->files().lock_for(std::vector{jobs::ChangedPath{"in/b.mkv"}}));
    deletion = std::async(std::launch::async, [&] { return erase("in/a.mkv"); });
    EXPECT_EQ(put("in/c.mkv"), "201");
    EXPECT_EQ(error_of(job_node().node->submit({{.input = "in/b.mkv", .outputs = {{"b.mp4"}}}})).code,
              "file_busy");
    EXPECT_EQ(deletion.get(), "409 file_in_use");
  }
  EXPECT_EQ(erase("in/a.mkv"), "204");
  submit({.input = "in/b.mkv", .outputs = {{"b.mp4"}}});
}

TEST_P(InUse, AJobThatAnEarlierReleaseStoredKeepsItsInput) {
  const jobs::Record record = jobs::Record::create(plain);
  must(job_node().queue->enqueue(record, {}, {"out/deep/a.mp4"}));
  EXPECT_EQ(erase("in/a.mkv"), "409 file_in_use");
  cancel(record.id);
  EXPECT_EQ(erase("in/a.mkv"), "204");
}

TEST_P(InUse, AQueuedJobRunsThoughANewOneMayNotUseItsPaths) {
  const Job hidden{.input = ".in/a.mkv", .outputs = {{".out/a.mp4"}}};
  EXPECT_EQ(error_of(job_node().node->submit({hidden})).code, "path_forbidden");
  const jobs::Record record = jobs::Record::create(hidden);
  must(job_node().queue->enqueue(record, {}, {".out/a.mp4"}));
  // The only node looks for jobs that it has not stored itself only when it starts.
  if (!other) {
    restart({});
  }
  EXPECT_TRUE(
      eventually([&] { return must(job_node().queue->get(record.id)).state == jobs::State::running; }));
}

TEST_P(InUse, ALinkWorksOnEveryNode) {
  const Reply made = job_node().request("POST", "/v1/links", R"({"path": "in/a.mkv"})");
  EXPECT_EQ(service->request("GET", text_at(made.json(), "/url")).body, "old");
}

TEST(ClusterFiles, AreNotChangedWithoutTheDatabaseAndAreAgainAfterIt) {
  PostgresServer database;
  const ScratchFolder media;
  const FileService node{media.path(), must(store::open_postgres_store(database.new_database())), {}};
  EXPECT_EQ(node.request("PUT", "/v1/files/a", "a").status, 201);
  database.restart();
  EXPECT_EQ(node.request("PUT", "/v1/files/b", "b").status, 201);
  database.stop();
  EXPECT_EQ(outcome_of(node.request("DELETE", "/v1/files/a")), "503 store_failed");
  EXPECT_EQ(node.request("GET", "/v1/files/a").body, "a");
  database.start();
  EXPECT_EQ(node.request("DELETE", "/v1/files/a").status, 204);
}

class ClusterLocks : public Files {
 protected:
  ClusterLocks() {
    service.emplace(media.path(), must(store::open_postgres_store(url)), FileServiceOptions{});
  }
  void TearDown() override { service.reset(); }

  [[nodiscard]] int count_locks(const std::string& condition = "locktype = 'advisory'") const {
    return std::stoi(PostgresServer::sql(url, "SELECT count(*) FROM pg_locks WHERE " + condition));
  }
  void end_locking_session() const {
    PostgresServer::sql(url,
                        "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' LIMIT 1");
    ASSERT_TRUE(eventually([&] { return count_locks() == 0; }));
  }

  PostgresServer database;
  const std::string url = database.new_database();
};

TEST_F(ClusterLocks, ALongPathHasFewMarks) {
  std::string name;
  while (name.size() < 245) {
    name += "111111a";
  }
  std::filesystem::path path;
  for (int depth = 0; depth < 16; ++depth) {
    path /= name + ".png";
  }
  const jobs::FileUses::MarkLock held =
      must(service->node->files().lock_for(std::vector{jobs::ChangedPath{path, 15}}));
  EXPECT_THAT(count_locks(), testing::AllOf(testing::Gt(16), testing::Lt(128)));
}

TEST_F(ClusterLocks, ALostLockDoesNotReleaseALaterOne) {
  const Job job{.input = "a.mkv", .outputs = {{"a.mp4"}}};
  std::optional lost{must(service->node->files().lock_for(job))};
  const int keys = count_locks();
  end_locking_session();
  const jobs::FileUses::MarkLock later = must(service->node->files().lock_for(job));
  EXPECT_EQ(error_of(lost->confirm()).code, "store_failed");
  lost.reset();
  EXPECT_EQ(count_locks(), keys);
  EXPECT_TRUE(later.confirm());
}

TEST_F(ClusterLocks, AChangeThatLosesItsLockIsNotMade) {
  media.write("a", "old");
  store::Postgres rival = must(store::Postgres::open(url, {}));
  // The change takes its lock, and then waits to look for jobs that use the file.
  const auto losing_lock = [&](const std::function<std::string()>& change) {
    must(rival.script("BEGIN; LOCK TABLE tidepool_paths", {}));
    std::future<std::string> outcome = std::async(std::launch::async, change);
    EXPECT_TRUE(eventually([&] { return count_locks() > 0 && count_locks("NOT granted") > 0; }));
    end_locking_session();
    must(rival.script("ROLLBACK", {}));
    return outcome.get();
  };
  EXPECT_EQ(losing_lock([&] { return erase("a"); }), "503 store_failed");
  HttpClient upload = begin_upload("a?overwrite=true", 3);
  EXPECT_EQ(losing_lock([&] {
              upload.send("new");
              return outcome_of(upload.receive());
            }),
            "503 store_failed");
  EXPECT_EQ(contents_of(media / "a"), "old");
  EXPECT_EQ(erase("a"), "204");
}

}  // namespace
}  // namespace tidepool::test
