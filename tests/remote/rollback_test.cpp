// Undoing a publication in a bucket, while a later attempt may publish at the same keys.
#include "tests/remote/bucket_fixture.h"

namespace tidepool::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::IsEmpty;
using testing::StartsWith;
using testing::UnorderedElementsAre;

class Rollback : public Bucket {
 protected:
  /// Runs a job whose second output, `b.mp4`, is created by someone else at the last moment.
  [[nodiscard]] std::string fail_after_publishing(const std::string& first, const Relay::Rule& rule = {}) {
    through_relay([&](const std::string& request) {
      if (is_completion(request) && has(request, "/b.mp4?")) {
        server().put(folder + "b.mp4", media.write("theirs", "theirs"));
      }
      keep_if_it_deletes(request, first);
      return rule ? rule(request) : Relay::Handling{};
    });
    const std::string ended = outcome(transcode("clip.mkv", {object(first), object("b.mp4")}));
    relay.reset();
    variables.push_back("TIDEPOOL_S3_ENDPOINT=http://" + server().port().address());
    return ended;
  }

  void keep_if_it_deletes(const std::string& request, const std::string& name) {
    if (request.starts_with("DELETE ") && has(request, name.c_str()) && !has(request, "?uploadId=")) {
      deletes.push_back(request);
    }
  }

  /// Sends the recorded DELETEs again, as if a first try of each had been delayed in the network until now.
  void deliver_late_deletes() const {
    for (const std::string& request : deletes) {
      replay(server().port(), request);
    }
  }

  Words deletes;
};

TEST_F(Rollback, AFileThatCannotBeDeletedSafelyStaysAndIsNamed) {
  EXPECT_THAT(fail_after_publishing("a.mp4"),
              AllOf(StartsWith("output_exists: "), EndsWith("taken back safely: '" + object("a.mp4") + "'")));
  EXPECT_THAT(objects(), UnorderedElementsAre("a.mp4", "b.mp4"));
  EXPECT_EQ(outcome(transcode("clip.mkv", {object("a.mp4"), "--overwrite"})), "succeeded");
  deliver_late_deletes();
  EXPECT_EQ(frames_of("a.mp4"), "50\n");
}

TEST_F(Rollback, ALateDeleteOfALadderLeavesTheNextOne) {
  EXPECT_THAT(fail_after_publishing("a.m3u8"),
              AllOf(StartsWith("output_exists: "), testing::Not(testing::HasSubstr("stay"))));
  EXPECT_THAT(objects(), ElementsAre("b.mp4"));
  EXPECT_EQ(outcome(transcode("clip.mkv", {object("a.m3u8")})), "succeeded");
  EXPECT_EQ(deletes.size(), 1);
  deliver_late_deletes();
  EXPECT_EQ(frames_of("a.m3u8"), "50\n");
}

TEST_F(Rollback, ALadderStaysWholeOnAServerThatIgnoresTheCondition) {
  const auto ignores_it = [](const std::string& request) {
    return Relay::Handling{.reply = has(request, "if-match:") ? reply_with(204) : ""};
  };
  EXPECT_THAT(fail_after_publishing("a.m3u8", ignores_it), EndsWith("'" + object("a.m3u8") + "'"));
  EXPECT_THAT(deletes, IsEmpty());
  EXPECT_EQ(frames_of("a.m3u8"), "50\n");
}

TEST_F(Rollback, NothingIsPublishedIfAPathWasTakenDuringTheRun) {
  through_relay([&](const std::string& request) {
    EXPECT_FALSE(is_completion(request));
    if (is_part(request) && !is_trial(request) && has(request, "/b.mp4?")) {
      server().put(folder + "b.mp4", media / "clip.mkv");
    } else if (is_part(request) && !is_trial(request) && has(request, "/c.mp4?")) {
      media.write("local.mp4", "theirs");
    }
    return Relay::Handling{};
  });
  for (const Words& outputs :
       {Words{object("a.mp4"), object("b.mp4")}, Words{object("c.mp4"), "local.mp4"}}) {
    const Json job = transcode("clip.mkv", outputs);
    EXPECT_THAT(outcome(job), StartsWith("output_exists: "));
    EXPECT_EQ(text_at(job, "/error/field"), "/outputs/1/path");
  }
  EXPECT_THAT(objects(), ElementsAre("b.mp4"));
}

TEST_F(Rollback, ALateDeleteOfAVersionLeavesTheSameBytesOfALaterAttempt) {
  through_relay([&](const std::string& request) {
    keep_if_it_deletes(request, "a.mp4");
    return Relay::Handling{};
  });
  remote::S3Session session = session_with(relay->address());
  remote::S3Uploads uploads{session};
  const auto publish = [&](const std::string& tag) {
    const remote::StagedUpload upload{{"versions", folder + "a.mp4"}, false, tag, {"versions", folder + tag}};
    must(uploads.commit(upload, must(uploads.stage(upload, {"same"}, {}))));
    return upload;
  };
  const remote::StagedUpload first = publish("first");
  must(uploads.delete_if_safe(first));
  publish("second");
  must(uploads.delete_if_safe(first));
  relay.reset();
  EXPECT_EQ(deletes.size(), 1);
  deliver_late_deletes();
  EXPECT_EQ(fetch("http://" + server().port().address() + "/versions/" + folder + "a.mp4"), "same");
}

TEST_F(Rollback, AVersionThatMayNotBeDeletedIsNotDeletedByItsKeyInstead) {
  const std::pair<std::string, std::string> cases[]{{"x-amz-version-id: v+1", "?versionId=v%2B1 "},
                                                    {"x-goog-generation: 17", "?generation=17 "}};
  for (const auto& version : cases) {
    deletes.clear();
    through_relay([&](const std::string& request) {
      keep_if_it_deletes(request, "a.mp4");
      return Relay::Handling{
          .reply = request.starts_with("DELETE ")
                       ? s3_error(403, "AccessDenied")
                       : reply_with(200, "",
                                    version.first + "\r\nETag: \"1\"\r\nx-amz-meta-tidepool-run: own\r\n")};
    });
    remote::S3Session session = session_with(relay->address());
    must(remote::S3Uploads{session}.delete_if_safe({{"media", "a.mp4"}, false, "own", {"media", "marker"}}));
    relay.reset();
    EXPECT_THAT(deletes, ElementsAre(testing::HasSubstr(version.second)));
  }
}

}  // namespace
}  // namespace tidepool::test
