// Which segment folders remain after a ladder has been replaced.
#include "tests/remote/bucket_fixture.h"

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

/// The folder that a master playlist's text refers to.
std::string folder_in(const std::string& master) {
  const std::size_t end = master.find("/video0.m3u8");
  const std::size_t start = master.rfind('\n', end) + 1;
  return master.substr(start, end - start);
}

// The folders of both playlists are called `a_b-` and a suffix. The first version of each ladder has no
// history comment, just as in the first release.
TEST_F(RemoteJobs, ALadderOnDiskKeepsItsCurrentAndItsPreviousFolderAndAnyOtherLadders) {
  const auto publish = [&](const std::string& name) {
    EXPECT_EQ(outcome(transcode("clip.mkv", {"hls/" + name, "--overwrite"})), "succeeded");
    return folder_in(contents_of(media / "hls" / name));
  };
  const std::string other = publish("a_b.m3u8");
  std::string previous = publish("a b.m3u8");
  for (int replacement = 0; replacement < 3; ++replacement) {
    fs::copy_file(media / "hls/a b.m3u8", media / "hls/viewer.m3u8", fs::copy_options::overwrite_existing);
    const std::string current = publish("a b.m3u8");
    EXPECT_THAT(files_in("hls"), testing::UnorderedElementsAre("a b.m3u8", "a_b.m3u8", "viewer.m3u8", other,
                                                               previous, current));
    EXPECT_THAT(probe("hls/viewer.m3u8", "nb_read_frames"), testing::StartsWith("50"));
    previous = current;
  }
}

class ReplacedLadder : public Takeover {
 protected:
  /// Returns the new ladder's folder. `refused` are the requests that the server does not allow meanwhile.
  std::string publish(const std::function<bool(const std::string&)>& refused = {},
                      const char* name = "a b.m3u8") {
    job.outputs = {{.path = object(name), .video = {.speed = Speed::ultrafast}, .overwrite = true}};
    through_relay([&](const std::string& request) {
      return Relay::Handling{.reply = refused && refused(request) ? s3_error(403, "AccessDenied") : ""};
    });
    must(attempt(++attempts, relay->address(), [&](const jobs::Publication& publication) {
      receipt = publication.receipt;
      return Result<>{};
    }));
    relay.reset();
    return folder_in(fetch(url(net::percent_encoded(name))));
  }

  /// Refusing these requests has the same effect as killing the run as soon as it has published.
  static bool is_cleanup(const std::string& request) {
    return has(request, "list-type=2") || (request.starts_with("DELETE ") && has(request, ".part "));
  }

  std::uint32_t attempts = 0;
  std::string receipt;
};

TEST_F(ReplacedLadder, KeepsItsCurrentAndItsPreviousFolderAndAnyOtherLadders) {
  const std::string other = publish({}, "a_b.m3u8");
  std::string previous = publish();
  for (int replacement = 0; replacement < 3; ++replacement) {
    const std::string current = publish();
    EXPECT_EQ(folders(), (Names{other, previous, current}));
    previous = current;
  }
}

TEST_F(ReplacedLadder, WhatAKilledRunLeavesGoesWithTheRecoveryOrElseTheNextReplacement) {
  publish();
  const std::string second = publish(is_cleanup);
  const std::string third = publish(is_cleanup);
  EXPECT_EQ(folders().size(), 3);
  // This also finds the marker of the second attempt, whose ladder viewers may be playing.
  EXPECT_TRUE(must(other_node().clean_up(job, {"job", attempts}, receipt)));
  EXPECT_EQ(folders(), (Names{second, third}));

  const std::string fourth = publish(is_cleanup);
  const std::string fifth = publish();
  EXPECT_EQ(folders(), (Names{fourth, fifth}));
}

}  // namespace
}  // namespace tidepool::test
