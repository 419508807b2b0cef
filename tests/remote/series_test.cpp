// Series of pictures, and folders that two manifests share, in a bucket.
#include "tests/remote/bucket_fixture.h"
#include "tests/service/storage/staging.h"

namespace tidepool::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class StagedInBucket : public Bucket {
 protected:
  /// `refused` are the requests that the server does not allow.
  [[nodiscard]] pipeline::Root root(const std::function<bool(const std::string&)>& refused = {}) {
    using namespace std::chrono_literals;
    if (refused) {
      through_relay([refused](const std::string& request) {
        return Relay::Handling{.reply = refused(request) ? s3_error(403, "AccessDenied") : ""};
      });
    }
    const remote::AccessSettings access{
        .output_buckets = {"media", "versions"},
        .s3_endpoint = "http://" + (refused ? relay->address() : server().port().address()),
        .s3_region = "us-east-1",
        .credentials = {access_key_id, secret_access_key},
        .scratch_dir = state.path()};
    pipeline::Root made = must(pipeline::Root::at(media.path()));
    made.set_remote_stores(
        {{pipeline::LocationKind::s3, remote::s3_storage(must(remote::AllowList::open(access)), access,
                                                         {.timeout = 2min,
                                                          .upload_timeout = 2min,
                                                          .retries = 4,
                                                          .on_activity = [] {},
                                                          .first_pause = 1ms})}});
    return made;
  }

  [[nodiscard]] Job series(bool overwrite = false) const {
    return {.outputs = {series_output(object("t é.jpg"), overwrite)}};
  }
  [[nodiscard]] std::string picture(int number) const {
    return fetch(url(fmt::format("t%20%C3%A9-{:04}.jpg", number)));
  }
  void put(const std::string& name) const {
    media.write("precious", "precious");
    server().put(folder + net::percent_encoded(name), media / "precious");
  }
  [[nodiscard]] std::string check(const Job& job, const std::string& input = "in.mp4") {
    const pipeline::Destination to = must(pipeline::destinations_of(job, root(), "check")).front();
    return error_of(to.storage->check(to, pipeline::Location{input}, {})).code;
  }
};

TEST_F(StagedInBucket, AShorterSeriesReplacesALongerOneAndNothingElse) {
  EXPECT_THAT(must(StagedRun{series(), root(), "long", 9}.publish()), IsEmpty());
  EXPECT_THAT(objects(), testing::SizeIs(9));
  EXPECT_EQ(picture(9), "long 9");
  put("t é-2024.jpg");
  EXPECT_THAT(must(StagedRun{series(true), root(), "short", 2}.publish()), IsEmpty());
  EXPECT_THAT(objects(), ElementsAre("t é-0001.jpg", "t é-0002.jpg", "t é-2024.jpg"));
  EXPECT_EQ(picture(1) + ", " + picture(2), "short 1, short 2");
}

TEST_F(StagedInBucket, AnyNameOfASeriesMustBeFreeAndNoneMayBeTheInput) {
  EXPECT_EQ(check(series()), "none");
  const StagedRun run{series(), root(), "job", 4};
  put("t é-0003.jpg");
  EXPECT_EQ(check(series()), "output_exists");
  EXPECT_EQ(check(series(true)), "none");
  EXPECT_EQ(check(series(true), object("t é-0003.jpg")), "invalid_job");
  EXPECT_EQ(error_of(run.publish()).code, "output_exists");
  EXPECT_THAT(objects(), ElementsAre("t é-0003.jpg"));
  EXPECT_EQ(picture(3), "precious");
}

TEST_F(StagedInBucket, ASeriesThatHasNotBegunIsRemovedAndCanNoLongerBePublished) {
  for (const bool has_receipt : {true, false}) {
    const StagedRun run{series(), root(), has_receipt ? "one" : "two", 4};
    EXPECT_EQ(picture(1) + picture(2), "");
    EXPECT_FALSE(must(has_receipt ? run.recover() : run.recover_without_receipt()));
    EXPECT_FALSE(run.publish());
    EXPECT_THAT(objects(), IsEmpty());
  }
}

TEST_F(StagedInBucket, ASeriesThatHasBegunIsFinishedByARecovery) {
  std::atomic<bool> is_killed = true;
  const auto is_last_copy = [&](const std::string& request) {
    return is_killed && request.starts_with("PUT ") && has(request, "-0006.jpg ");
  };
  Job job = series();
  job.outputs.push_back({"local.mp4"});
  const StagedRun run{job, root(is_last_copy), "job", 6};
  EXPECT_FALSE(run.commit_without_cleanup());
  EXPECT_EQ(picture(5) + picture(6), "job 5");
  is_killed = false;
  EXPECT_TRUE(must(run.recover()));
  EXPECT_THAT(objects(), testing::SizeIs(6));
  EXPECT_EQ(picture(6) + ", " + contents_of(media / "local.mp4"), "job 6, job 1");
  relay.reset();
}

TEST_F(StagedInBucket, ASeriesThatFailsIsTakenBackWhereObjectsHaveVersions) {
  const auto is_last_copy = [](const std::string& request) {
    return request.starts_with("PUT ") && has(request, "-0004.jpg ");
  };
  const StagedRun run{
      {.outputs = {series_output("s3://versions/" + folder + "t.jpg")}}, root(is_last_copy), "job", 4};
  EXPECT_EQ(error_of(run.publish()).code, "output_unwritable");
  const std::string listing =
      fetch("http://" + server().port().address() + "/versions?list-type=2&prefix=" + folder);
  EXPECT_THAT(listing, testing::AllOf(testing::HasSubstr("ListBucketResult"),
                                      testing::Not(testing::HasSubstr("<Key>"))));
}

TEST_F(StagedInBucket, ASharedFolderLastsExactlyAsLongAsEitherManifestKeepsIt) {
  const auto read = [&](const std::string& path) { return fetch(url(pipeline::escaped_path(path))); };
  const auto present = [&] {
    std::set<std::filesystem::path> found;
    for (const std::filesystem::path key : objects()) {
      if (key.extension() == ".m4s") {
        found.insert(key.parent_path());
      }
    }
    return found;
  };
  expect_no_folder_lost_or_leaked(root(), object(""), read, present);
}

TEST_F(Bucket, AnMpdPlaysFromThePlaylistsSegmentsUnlessItIsInAnotherStore) {
  const Json shared = transcode("clip.mkv", {object("dash/a.mpd"), object("hls/a.m3u8")});
  ASSERT_EQ(outcome(shared), "succeeded");
  EXPECT_EQ(text_at(shared, "/outputs/0/folder"), object(*folders().rbegin()));
  EXPECT_THAT(folders(), ElementsAre("dash", "hls", testing::StartsWith("hls/a-")));
  EXPECT_EQ(frames_of("dash/a.mpd"), "50\n");
  EXPECT_THAT(fetch(url("dash/a.mpd"), {"--head"}), testing::HasSubstr("application/dash+xml"));
  const Json apart = transcode("clip.mkv", {"b.mpd", object("b.m3u8")});
  EXPECT_THAT(text_at(apart, "/outputs/0/folder"), testing::StartsWith("b-"));
}

}  // namespace
}  // namespace tidepool::test
