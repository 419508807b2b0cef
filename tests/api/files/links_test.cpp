#include "service/pipeline/output/dash_layout.h"
#include "service/pipeline/output/hls_layout.h"
#include "service/pipeline/output/storyboard_layout.h"
#include "tests/api/files/fixture.h"

namespace tidepool::test {
namespace {

class Links : public Files {
 protected:
  Links() {
    restart({.tokens = {"first-token", "second-token"}});
    media.write("out/a b.mp4", "0123456789");
  }

  Reply ask(const std::string& body, const std::string& token = "first-token") {
    return service->request("POST", "/v1/links", body, "Authorization: Bearer " + token + "\r\n");
  }
  std::string sign(const std::string& path, const std::string& token = "first-token") {
    return text_at(ask(R"({"path": ")" + path + "\"}", token).json(), "/url");
  }
  std::string fetch(const std::string& url) { return outcome_of(service->request("GET", url)); }
  /// Fetches another path of the media root with the same signature.
  std::string fetch(const std::string& url, const std::string& path) {
    return fetch(url.substr(0, url.find('/', http::signed_link_prefix.size()) + 1) + path);
  }
};

TEST_F(Links, ReadOneFileFromAnyOriginAndDoNothingElse) {
  media.write("out/other.mp4", "");
  const std::string url = sign("./out/a b.mp4");
  EXPECT_THAT(url, testing::EndsWith("/out/a%20b.mp4"));
  const Reply reply = service->request("GET", url + "?download=true&CMCD=x", "",
                                       "Origin: https://player.invalid\r\nRange: bytes=8-\r\n");
  EXPECT_EQ(reply.body, "89");
  EXPECT_EQ(reply.headers.at("access-control-allow-origin"), "*");
  EXPECT_THAT(reply.headers.at("access-control-expose-headers"), testing::HasSubstr("Content-Range"));
  EXPECT_THAT(reply.headers.at("content-disposition"), testing::StartsWith("attachment"));
  EXPECT_THAT(service->request("OPTIONS", url).headers.at("access-control-allow-headers"),
              testing::HasSubstr("Range"));
  for (const char* other :
       {"out/other.mp4", "out", "", "out/a%20b.mp4/../other.mp4", "../../files/out/other.mp4"}) {
    EXPECT_EQ(fetch(url, other), "403 link_invalid") << other;
  }
  for (const char* method : {"PUT", "DELETE", "POST"}) {
    EXPECT_EQ(outcome_of(service->request(method, url)), "401 unauthorized") << method;
  }
  EXPECT_EQ(outcome_of(get("out/a%20b.mp4")), "401 unauthorized");
  EXPECT_EQ(outcome_of(ask(R"({"path": "out/a b.mp4"})", "wrong")), "401 unauthorized");
  const std::string metrics =
      service->request("GET", "/metrics", "", "Authorization: Bearer first-token\r\n").body;
  EXPECT_THAT(metrics, testing::HasSubstr(R"(route="/v1/links/{signature}/{path}",status="206"} 1)"));
}

TEST_F(Links, AreInvalidIfAnyLetterOfTheSignatureChanges) {
  const std::string url = sign("out/a b.mp4");
  for (std::size_t at = http::signed_link_prefix.size(); url.at(at) != '/'; ++at) {
    std::string changed = url;
    changed[at] = url[at] == '9' ? '8' : '9';
    EXPECT_EQ(fetch(changed), "403 link_invalid") << changed;
  }
  EXPECT_EQ(service->request("GET", "/v1/links/x/a").headers.at("access-control-allow-origin"), "*");
}

TEST_F(Links, Expire) {
  const wire::json::value link = ask(R"({"path": "out/a b.mp4", "expires_seconds": 1})").json();
  EXPECT_TRUE(eventually([&] { return fetch(text_at(link, "/url")) == "403 link_expired"; }));
  EXPECT_GE(jobs::now(), wire::parse_time(text_at(link, "/expires_at")).value());
}

TEST_F(Links, OutlastARestartButNotTheirTokenOrTheirStore) {
  const std::string first = sign("out/a b.mp4");
  const std::string second = sign("out/a b.mp4", "second-token");
  restart({.tokens = {"second-token"}});
  EXPECT_EQ(fetch(first), "403 link_invalid");
  EXPECT_EQ(fetch(second), "200");
  const FileService other{
      media.path(), must(store::open_sqlite_store(state / "other.sqlite")), {.tokens = {"second-token"}}};
  EXPECT_EQ(outcome_of(other.request("GET", second)), "403 link_invalid");
}

TEST_F(Links, CoverAPackageAndFollowItsReplacement) {
  add_package("out/film", "00000001");
  add_package("out/other", "00000003");
  media.write("out/film-00000004/video0.m3u8", "");
  const std::string url = sign("out/film.m3u8");
  EXPECT_EQ(fetch(url, "out/film-00000001/video0-1.m4s"), "200");
  add_package("out/film", "00000002", "00000001");
  EXPECT_EQ(fetch(url, "out/film-00000001/video0-1.m4s"), "200");
  EXPECT_EQ(fetch(url, "out/film-00000002/video0-1.m4s"), "200");
  for (const char* other : {"out/film-00000001", "out/film-00000001/", "out/film-00000004/video0.m3u8",
                            "out/other-00000003/video0.m3u8", "out/other.m3u8"}) {
    EXPECT_EQ(fetch(url, other), "403 link_invalid") << other;
  }
}

TEST_F(Links, AreNotWidenedByAnUploadedManifest) {
  const std::string master = add_package("a_b", "00000001");
  add_package("a b", "00000002");
  const std::string before = sign("a b.m3u8");
  EXPECT_EQ(put("a%20b.m3u8?overwrite=true", master, "Authorization: Bearer first-token\r\n"), "201");
  for (const std::string& url : {before, sign("a b.m3u8")}) {
    EXPECT_EQ(fetch(url), "200");
    EXPECT_EQ(fetch(url, "a_b-00000001/video0-1.m4s"), "403 link_invalid");
  }
}

TEST_F(Links, CoverAStoryboardsSheetsWhichGoWithIt) {
  restart({});
  const std::string cues = pipeline::storyboard::header({}) +
                           "\n00:00.000 --> 00:10.000\ns-00000001/sheet-0001.jpg#xywh=0,0,2,2\n";
  media.write("s.vtt", cues);
  media.write("s-00000001/sheet-0001.jpg", "");
  EXPECT_EQ(fetch(sign("s.vtt"), "s-00000001/sheet-0001.jpg"), "200");
  EXPECT_EQ(put("s.VTT", cues), "201");
  EXPECT_EQ(fetch(sign("s.VTT"), "s-00000001/sheet-0001.jpg"), "403 link_invalid");
  EXPECT_EQ(erase("s.vtt"), "204");
  EXPECT_FALSE(on_disk().contains("s-00000001"));
}

TEST_F(Links, CoverSharedSegmentsWhichGoWithTheLastOfTheirManifests) {
  restart({});
  for (const auto& [first, last] :
       http::Headers{{"hls/film.m3u8", "dash/a.mpd"}, {"dash/a.mpd", "hls/film.m3u8"}}) {
    media.write("hls/film-00000001/video0-1.m4s", "");
    media.write("hls/film.m3u8", pipeline::hls::with_history("#EXTM3U\nfilm-00000001/video0.m3u8\n",
                                                             {{}, {{"00000001", "../dash/a.mpd"}}}));
    media.write("dash/a.mpd", pipeline::dash::history_comments(
                                  "a.mpd", {{"00000001"}, {{"00000001", "../hls/film.m3u8"}}}));
    EXPECT_EQ(fetch(sign(first), last), "403 link_invalid");
    EXPECT_EQ(erase(first), "204");
    EXPECT_EQ(fetch(sign(last), "hls/film-00000001/video0-1.m4s"), "200");
    EXPECT_EQ(erase(last), "204");
    EXPECT_FALSE(on_disk().contains("hls/film-00000001"));
  }
}

TEST_F(Links, CoverTheNumberedPicturesOfASeries) {
  for (const char* name :
       {"out/t-0001.jpg", "out/t-0002.jpg", "out/t-2.jpg", "out/t-0002.png", "t-0002.jpg"}) {
    media.write(name, "");
  }
  const std::string url = sign("out/t-%04d.jpg");
  EXPECT_THAT(url, testing::EndsWith("/out/t-0001.jpg"));
  EXPECT_EQ(fetch(url, "out/t-0002.jpg"), "200");
  for (const char* other : {"out/t-2.jpg", "out/t-0002.png", "t-0002.jpg"}) {
    EXPECT_EQ(fetch(url, other), "403 link_invalid") << other;
  }
  EXPECT_EQ(fetch(sign("out/t-0001.jpg"), "out/t-0002.jpg"), "403 link_invalid");
}

TEST_F(Links, OnlyPicturesMakeASeries) {
  media.write("clip1.mp4", "");
  media.write("clip2.mp4", "");
  EXPECT_EQ(outcome_of(ask(R"({"path": "clip%d.mp4"})")), "404 file_not_found");
}

TEST_F(Links, AWrongRequestNamesItsField) {
  for (const auto& [body, expected] :
       http::Headers{{R"({"path": "out"})", "400 invalid_path /path"},
                     {R"({"path": "none-%04d.jpg"})", "404 file_not_found /path"},
                     {R"({"path": "../a"})", "422 path_outside_media_root /path"},
                     {R"({"path": 1})", "400 bad_request /path"},
                     {R"({"path": "a", "expires_seconds": 0})", "400 bad_request /expires_seconds"},
                     {R"({"path": "a", "expires_seconds": 604801})", "400 bad_request /expires_seconds"},
                     {R"({"path": "a", "write": true})", "400 unknown_field /write"}}) {
    const Reply reply = ask(body);
    EXPECT_EQ(outcome_of(reply) + ' ' + text_at(reply.json(), "/field"), expected);
  }
}

TEST_F(Links, WithoutTokensSuitAnyOriginButNoOtherUserOrHost) {
  restart({});
  const std::string url = sign("out/a b.mp4");
  const std::string foreign = "Origin: https://player.invalid\r\nSec-Fetch-Site: cross-site\r\n";
  EXPECT_EQ(service->request("GET", url, "", foreign).status, 200);
  EXPECT_EQ(outcome_of(get("out/a%20b.mp4", foreign)), "403 forbidden_origin");
  EXPECT_EQ(put("a", "new", foreign), "403 forbidden_origin");
  EXPECT_EQ(outcome_of(service->request("GET", url, "", "X-Forwarded-For: proxy.invalid\r\n")),
            "403 forbidden_host");
  EXPECT_TRUE(service->router({.method = "GET", .target = url, .user = ::geteuid() + 1}).refuses);
  restart({.tokens = {"first-token"}});
  EXPECT_EQ(fetch(url), "403 link_invalid");
}

}  // namespace
}  // namespace tidepool::test
