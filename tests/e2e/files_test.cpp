#include <csignal>

#include "tests/e2e/harness.h"

namespace tidepool::test {
namespace {

using FileRoutes = EndToEnd;

TEST_F(FileRoutes, APlayerReadsAJobsLadderByItsLinkAndDeleteRemovesAllOfIt) {
  const Service service{media.path(), state.path()};
  EXPECT_EQ(service.request("PUT", "/v1/files/in/up.mkv", contents_of(media / "clip.mkv")).status, 201);
  const std::string job = service.submit(job_json("in/up.mkv", "out/a film.m3u8", R"("speed": "ultrafast")"));
  ASSERT_EQ(text_at(service.finished(job), "/state"), "succeeded");
  const Json link = service.request("POST", "/v1/links", R"({"path": "out/a film.m3u8"})").json();
  const Exit played = run({"env", "no_proxy=127.0.0.1", "ffprobe", "-v", "error", "-select_streams", "v",
                           "-count_frames", "-show_entries", "stream=nb_read_frames", "-of", "csv=p=0",
                           service.url() + text_at(link, "/url")});
  EXPECT_THAT(played.out, testing::StartsWith("50\n")) << played.err;
  EXPECT_EQ(service.request("DELETE", "/v1/files/out/a%20film.m3u8").status, 204);
  EXPECT_EQ(files_in("out"), Words{});
}

TEST_F(FileRoutes, TheServicesOwnFilesInsideTheRootAreOutOfReach) {
  const std::string token = "Authorization: Bearer a-token\r\n";
  media.write("tokens", "a-token");
  std::filesystem::create_symlink("tokens", media / "token-link");
  const std::string config = media.write("t.toml", "token_file = 'token-link'");
  std::filesystem::create_directory(media / "state");
  for (const std::string folder : {"state", "."}) {
    const Service service{media.path(), media / folder, {"--config", config}};
    const Json root = service.request("GET", "/v1/files/", "", token).json();
    EXPECT_EQ(text_at(root, "/entries/0/name"), "clip.mkv");
    EXPECT_EQ(text_at(root, "/entries/1"), "absent");
    for (const std::string& path : Words{"tokens", "token-link", "t.toml", folder + "/jobs.sqlite-journal"}) {
      EXPECT_EQ(service.request("PUT", "/v1/files/" + path + "?overwrite=true", "", token).status, 403)
          << path;
    }
  }
}

TEST_F(FileRoutes, JobsKeepOutOfTheServicesFilesAndOfHiddenOnesWhileFilesAreServed) {
  media.write(".priv/s.mkv", contents_of(media / "clip.mkv"));
  std::filesystem::create_directory(media / "presets");
  std::filesystem::create_directory(media / "state");
  for (const auto& [folder, routes] : std::map<std::string, std::string>{{"state", "true"}, {".", "false"}}) {
    const Service service{
        media.path(), media / folder, {"--presets-dir", media / "presets", "--file-routes", routes}};
    for (const std::string& path :
         Words{folder + "/jobs.sqlite-journal/x.mp4", "presets/x.json/x.mp4", "pub/.tidepool-state/x.mp4"}) {
      const Reply reply = service.request("POST", "/v1/jobs", job_json("clip.mkv", path));
      EXPECT_EQ(reply.status, 403) << path;
      EXPECT_EQ(text_at(reply.json(), "/field"), "/outputs/0/path") << path;
    }
    const int hidden = routes == "true" ? 403 : 200;
    EXPECT_EQ(service.request("POST", "/v1/probes", R"({"input": ".priv/s.mkv"})").status, hidden);
    EXPECT_EQ(service.request("POST", "/v1/plans", job_json(".priv/s.mkv", "a.mp4")).status, hidden);
    EXPECT_EQ(service.request("POST", "/v1/plans", job_json("clip.mkv", "a.mp4")).status, 200);
  }
}

TEST_F(FileRoutes, AKilledServiceLeavesNothingOfAnUpload) {
  Service service{media.path(), state.path()};
  HttpClient client{service.url()};
  client.send("PUT /v1/files/new/a HTTP/1.1\r\nContent-Length: 9000000\r\nExpect: 100-continue\r\n\r\n");
  EXPECT_EQ(client.receive().status, 100);
  client.send(std::string(8'000'000, 'x'));
  service.process.signal(SIGKILL);
  (void)service.process.wait();
  EXPECT_EQ(files_in("."), Words{"clip.mkv"});
}

TEST_F(FileRoutes, TheSettingsLimitThemOrTurnThemOff) {
  {
    const Service service{media.path(), state.path(), {"--max-upload", "2"}};
    EXPECT_EQ(service.request("PUT", "/v1/files/a", "123").status, 413);
  }
  const Service service{media.path(), state.path(), {"--file-routes", "false"}};
  for (const auto& [method, target] :
       std::vector<std::pair<std::string, std::string>>{{"GET", "/v1/files/"},
                                                        {"PUT", "/v1/files/a"},
                                                        {"DELETE", "/v1/files/clip.mkv"},
                                                        {"POST", "/v1/links"},
                                                        {"GET", "/v1/links/a/b"}}) {
    const Reply reply = service.request(method, target, "{}");
    EXPECT_EQ(reply.status, 404) << target;
    EXPECT_EQ(text_at(reply.json(), "/code"), "file_routes_off") << target;
  }
}

TEST_F(FileRoutes, ARootThatHoldsTheSystemIsServedToTokensOnlyOnRequest) {
  const Words flags{"--token-file", state.write("tokens", "a-token")};
  const auto status = [&](const Words& more) {
    return Service{"/", state.path(), flags + more}
        .request("HEAD", "/v1/files" + (media / "clip.mkv").native(), "", "Authorization: Bearer a-token\r\n")
        .status;
  };
  EXPECT_EQ(status({}), 404);
  EXPECT_EQ(status({"--file-routes", "true"}), 200);
}

}  // namespace
}  // namespace tidepool::test
