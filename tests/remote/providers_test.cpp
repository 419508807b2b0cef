// Behaviour that S3 providers document but the test servers lack. A relay gives the documented replies
// instead.
#include "tests/remote/bucket_fixture.h"

namespace tidepool::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

class Provider : public Bucket {
 protected:
  /// The third run has a folder to remove. Returns its job.
  Json publish_ladder_three_times() const {
    Json job;
    for (int run = 0; run < 3; ++run) {
      job = transcode("clip.mkv", {object("a.m3u8"), "--overwrite"});
      EXPECT_EQ(outcome(job), "succeeded");
    }
    return job;
  }

  /// A reply to DeleteObjects in which every key of the folder that was listed last has failed.
  [[nodiscard]] std::string failures(const std::string& code) const {
    std::string errors;
    for (const std::string& name : listed) {
      errors += fmt::format("<Error><Key>{}{}</Key><Code>{}</Code></Error>", folder, name, code);
    }
    return reply_with(200, "<DeleteResult>" + errors + "</DeleteResult>");
  }

  void remember_listing(const std::string& request) {
    if (has(request, "list-type=2")) {
      const std::string name = request.substr(request.find("%2Fa-") + 3, 10);
      listed = objects();
      std::erase_if(listed, [&](const std::string& key) { return !key.starts_with(name); });
    }
  }

  Words listed;
};

// SeaweedFS refuses a body whose Content-MD5 is wrong.
TEST_F(Provider, ABucketWithObjectLockGetsContentMd5WithEveryObjectAndPart) {
  through_relay([](const std::string& request) {
    const bool lacks_it = request.starts_with("PUT ") && !has(request, "content-md5: ");
    return Relay::Handling{.reply = lacks_it ? s3_error(400, "InvalidRequest") : ""};
  });
  EXPECT_EQ(outcome(transcode("clip.mkv", {object("a.mp4"), object("b.m3u8")})), "succeeded");
  EXPECT_EQ(frames_of("a.mp4") + frames_of("b.m3u8"), "50\n50\n");
}

TEST_F(Provider, ABucketThatRefusesPartsIsFoundOutBeforeTheEncode) {
  through_relay([](const std::string& request) {
    EXPECT_TRUE(!request.starts_with("PUT ") || is_trial(request)) << "it is sending the finished output";
    return Relay::Handling{.reply = is_part(request) ? s3_error(403, "AccessDenied") : ""};
  });
  EXPECT_THAT(outcome(transcode("clip.mkv", {object("a.mp4")})),
              AllOf(StartsWith("output_unwritable: "), HasSubstr("AccessDenied")));
  EXPECT_THAT(objects(), IsEmpty());
}

TEST_F(Provider, GooglesStorageHasNoConditionalCompletionAndNoDeleteObjects) {
  through_relay([](const std::string& request) {
    const bool is_unknown = has(request, "if-none-match: ") || is_batch_delete(request);
    return Relay::Handling{.reply = is_unknown ? s3_error(400, "NotImplemented") : ""};
  });
  EXPECT_EQ(outcome(transcode("clip.mkv", {object("b.mp4")})), "succeeded");
  EXPECT_EQ(frames_of("b.mp4"), "50\n");
  EXPECT_EQ(text_at(publish_ladder_three_times(), "/warnings"), "[]");
  EXPECT_EQ(folders().size(), 2);
}

TEST_F(Provider, ARepeatedCompletionWithoutAConditionReplacesNothingThatAppearedMeanwhile) {
  through_relay([&](const std::string& request) {
    if (has(request, "if-none-match: ")) {
      return Relay::Handling{.reply = s3_error(501, "NotImplemented")};
    }
    if (is_completion(request) && ++requests == 1) {
      server().put(folder + "a.mp4", media.write("theirs", "theirs"));
      return Relay::Handling{.reply = unavailable_reply};
    }
    return Relay::Handling{};
  });
  EXPECT_THAT(outcome(transcode("clip.mkv", {object("a.mp4")})), StartsWith("output_exists: "));
  EXPECT_TRUE(fetch(url("a.mp4")) == "theirs");
}

TEST_F(Provider, ACompletionCanFailInsideA200) {
  variables.emplace_back("TIDEPOOL_REMOTE_RETRIES=2");
  const Words replies{s3_error(200, "InternalError"), reply_with(200, "  \n"), "",
                      s3_error(200, "InvalidPart")};
  through_relay([&](const std::string& request) {
    return Relay::Handling{.reply = is_completion(request) ? replies.at(requests++ % replies.size()) : ""};
  });
  EXPECT_EQ(outcome(transcode("clip.mkv", {object("a.mp4")})), "succeeded");
  EXPECT_THAT(outcome(transcode("clip.mkv", {object("b.mp4")})),
              AllOf(StartsWith("output_unwritable: "), HasSubstr("InvalidPart")));
  relay.reset();
  EXPECT_THAT(objects(), ElementsAre("a.mp4"));
}

TEST_F(Provider, KeysThatDeleteObjectsReportsInsideA200AreTriedAgain) {
  through_relay([&](const std::string& request) {
    remember_listing(request);
    return Relay::Handling{.reply = is_batch_delete(request) ? failures("InternalError") : ""};
  });
  EXPECT_EQ(text_at(publish_ladder_three_times(), "/warnings"), "[]");
  relay.reset();
  EXPECT_EQ(folders().size(), 2);
}

TEST_F(Provider, AFolderThatMayNotBeDeletedIsNamedInAWarningOrInTheError) {
  through_relay([&](const std::string& request) {
    remember_listing(request);
    const bool is_refused =
        (request.starts_with("DELETE ") && has(request, "/a-")) || (is_completion(request) && ++requests > 3);
    return Relay::Handling{.reply = is_batch_delete(request) ? failures("AccessDenied")
                                    : is_refused             ? s3_error(403, "AccessDenied")
                                                             : ""};
  });
  const auto names_it = HasSubstr("cannot remove '" + object("a-"));
  const Json job = publish_ladder_three_times();
  EXPECT_EQ(text_at(job, "/warnings/0/code"), "cleanup_failed");
  EXPECT_THAT(text_at(job, "/warnings/0/message"), AllOf(names_it, HasSubstr("AccessDenied")));
  EXPECT_THAT(outcome(transcode("clip.mkv", {object("a.m3u8"), "--overwrite"})),
              AllOf(StartsWith("output_unwritable: "), names_it));
  relay.reset();
}

}  // namespace
}  // namespace tidepool::test
