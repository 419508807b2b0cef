#include <sys/stat.h>

#include "tests/api/files/fixture.h"

namespace tidepool::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

std::vector<std::string> names_in(const Reply& listing) {
  std::vector<std::string> names;
  const wire::json::value page = listing.json();
  for (const wire::json::value& entry : page.at("entries").as_array()) {
    names.push_back(text_at(entry, "/name"));
  }
  return names;
}

TEST_F(Files, EachKindOfRangeGetsItsBytes) {
  media.write("a", "0123456789");
  for (const auto& [range, expected] : http::Headers{{"2-4", "206 bytes 2-4/10 234"},
                                                     {"7-", "206 bytes 7-9/10 789"},
                                                     {"-2", "206 bytes 8-9/10 89"},
                                                     {"-99", "206 bytes 0-9/10 0123456789"},
                                                     {"9-99999999999999999999999", "206 bytes 9-9/10 9"},
                                                     {"10-", "416 bytes */10 "},
                                                     {"-0", "416 bytes */10 "},
                                                     {"4-2", "200  0123456789"},
                                                     {"-", "200  0123456789"},
                                                     {"0-1,4-5", "200  0123456789"}}) {
    Reply reply = get("a", "Range: bytes=" + range + "\r\n");
    EXPECT_EQ(fmt::format("{} {} {}", reply.status, reply.headers["content-range"],
                          reply.status < 400 ? reply.body : ""),
              expected)
        << range;
  }
}

TEST_F(Files, ALongRangeBeyondFourGibibytesIsStreamed) {
  const std::string bytes = numbered_bytes(1'000'000);
  std::filesystem::resize_file(media.write("a.mp4", ""), gib(5).count());
  std::ofstream{media / "a.mp4", std::ios::app} << bytes << "end";
  HttpClient client = service->server.connect();
  EXPECT_EQ(client.request("HEAD", "/v1/files/a.mp4").headers.at("content-length"), "5369709123");
  EXPECT_TRUE(client.request("GET", "/v1/files/a.mp4", "", "Range: bytes=5368709120-5369709119\r\n").body ==
              bytes);
  EXPECT_EQ(client.request("GET", "/v1/files/a.mp4", "", "Range: bytes=-3\r\n").body, "end");
}

TEST_F(Files, ValidatorsChangeWithTheFile) {
  media.write("a", "old");
  const Reply first = get("a");
  const std::string tag = first.headers.at("etag") + "\r\n";
  const std::string date = first.headers.at("last-modified") + "\r\n";
  EXPECT_EQ(get("a", "If-None-Match: \"x\", W/" + tag).status, 304);
  EXPECT_EQ(get("a", "If-Modified-Since: " + date).status, 304);
  EXPECT_EQ(get("a", "If-Modified-Since: Thu, 01 Jan 2015 00:00:00 GMT\r\n").status, 200);
  EXPECT_EQ(get("a", "If-Unmodified-Since: Thu, 01 Jan 2015 00:00:00 GMT\r\n").status, 412);
  EXPECT_EQ(get("a", "Range: bytes=1-\r\nIf-Range: " + tag).body, "ld");
  EXPECT_EQ(put("a?overwrite=true"), "201");
  EXPECT_EQ(get("a", "If-None-Match: " + tag + "If-Modified-Since: " + date).status, 200);
  EXPECT_EQ(get("a", "Range: bytes=1-\r\nIf-Range: " + tag).body, "new");
  EXPECT_EQ(erase("a", "If-Match: " + tag), "412 precondition_failed");
}

TEST_F(Files, ADownloadIsBrokenOffIfItsFileShrinks) {
  std::filesystem::resize_file(media.write("a", ""), gib(1).count());
  HttpClient client = service->server.connect();
  client.send("GET /v1/files/a HTTP/1.1\r\n\r\n");
  EXPECT_EQ(client.receive(false).status, 200);
  std::filesystem::resize_file(media / "a", 0);
  EXPECT_LT(client.rest().size(), gib(1).count());
}

TEST_F(Files, AClientThatStopsReadingIsDropped) {
  restart({.limits = {.timeout = std::chrono::seconds{1}}});
  std::filesystem::resize_file(media.write("a", ""), gib(1).count());
  HttpClient client = service->server.connect();
  client.send("GET /v1/files/a HTTP/1.1\r\n\r\n");
  EXPECT_EQ(client.receive(false).status, 200);
  EXPECT_TRUE(eventually([&] { return open_files() == 0; }));
}

TEST_F(Files, MediaHasItsTypeAndNothingIsServedAsAPage) {
  for (const auto& [name, type] : http::Headers{{"a.MP4", "video/mp4"},
                                                {"a.m3u8", "application/vnd.apple.mpegurl"},
                                                {"a.vtt", "text/vtt; charset=utf-8"},
                                                {"a.webp", "image/webp"},
                                                {"a.opus", "audio/ogg"}}) {
    media.write(name, "<script>");
    const Reply reply = get(name);
    EXPECT_EQ(reply.headers.at("content-type"), type);
    EXPECT_FALSE(reply.headers.contains("content-disposition")) << name;
    EXPECT_THAT(reply.headers.at("content-security-policy"),
                testing::AllOf(StartsWith("sandbox"), Not(HasSubstr("script"))));
  }
  for (const std::string name :
       {"a.html", "a.svg", "a.xml", "a.xhtml", "a.js", "a.pdf", "a.mpd", "a.m", "a"}) {
    media.write(name, "<script>");
    const Reply reply = get(name);
    EXPECT_EQ(reply.headers.at("content-type"),
              name == "a.mpd" ? "application/dash+xml" : "application/octet-stream");
    EXPECT_THAT(reply.headers.at("content-disposition"), StartsWith("attachment"));
    EXPECT_THAT(reply.headers.at("content-security-policy"), StartsWith("sandbox;"));
    EXPECT_EQ(reply.headers.at("x-content-type-options"), "nosniff");
  }
  media.write("é\"\n.mp4", "");
  EXPECT_EQ(get("%C3%A9%22%0A.mp4?download=true").headers.at("content-disposition"),
            R"(attachment; filename="____.mp4"; filename*=UTF-8''%C3%A9%22%0A.mp4)");
}

TEST_F(Files, AFolderIsListedInPagesThatChangesDoNotShift) {
  for (const char* name : {"in/e", "in/b/inner", "in/d", "in/a", "in/.hidden", "in/c\xFF"}) {
    media.write(name, "123");
  }
  const Reply first = get("in?limit=3");
  EXPECT_EQ(text_at(first.json(), "/path"), "in");
  EXPECT_THAT(names_in(first), ElementsAre("a", "b", "c\uFFFD"));
  EXPECT_EQ(number_at(first.json(), "/entries/0/size_bytes"), 3U);
  EXPECT_EQ(text_at(first.json(), "/entries/0/type"), "file");
  EXPECT_EQ(text_at(first.json(), "/entries/1/type"), "folder");
  EXPECT_EQ(erase("in/a"), "204");
  const Reply second = get("in/?limit=2&cursor=" + text_at(first.json(), "/next_cursor"));
  EXPECT_THAT(names_in(second), ElementsAre("d", "e"));
  EXPECT_EQ(text_at(second.json(), "/next_cursor"), "null");
  EXPECT_THAT(names_in(service->request("GET", "/v1/files")), ElementsAre("in"));
  for (const std::string query : {"limit=0", "limit=1001", "cursor=xyz", "page=2"}) {
    EXPECT_EQ(outcome_of(get("in?" + query)), "400 invalid_query") << query;
  }
}

TEST_F(Files, NoPathLeadsOutOfTheRoot) {
  const std::filesystem::path outside = state.write("outside", "secret");
  link("to-file", outside);
  link("to-folder", state.path());
  for (const std::string& path :
       std::vector<std::string>{"../outside", "%2e%2e%2Foutside", "a/../../outside", outside, "%2Foutside",
                                "to-file", "to-folder/outside", "to-folder/new/a"}) {
    EXPECT_EQ(outcome_of(get(path)), "422 path_outside_media_root") << path;
    EXPECT_EQ(put(path + "?overwrite=true"), "422 path_outside_media_root") << path;
    EXPECT_EQ(erase(path), "422 path_outside_media_root") << path;
  }
  EXPECT_EQ(outcome_of(get("to-file%00.mp4")), "400 invalid_path");
  EXPECT_THAT(names_in(get("")), ElementsAre());
  EXPECT_EQ(contents_of(outside), "secret");
}

TEST_F(Files, HiddenPrivateAndSpecialFilesAreOutOfReachByAnyName) {
  for (const char* name :
       {".hidden", ".folder/a", "own/a", "token", "other-node/a", "other-node/.tidepool-state", "shown"}) {
    media.write(name, "secret");
  }
  restart({.private_paths = {media / "own", media / "token", media / "jobs.sqlite-journal"}});
  link("to-hidden", ".hidden");
  link("to-folder", ".folder");
  link("to-own", media / "own");
  link("to-token", "token");
  link("to-shown", media / "shown");
  std::filesystem::create_hard_link(media / "token", media / "hard");
  ASSERT_EQ(::mkfifo((media / "pipe").c_str(), 0600), 0);
  const std::set<std::string> before = on_disk();
  for (const std::string path :
       {".hidden", "%2Ehidden", ".new", ".folder/a", "new/.a", "own", "own/a", "./own//new/a", "token",
        "other-node/a", "jobs.sqlite-journal", "to-hidden", "to-folder/a", "to-folder/new", "to-own",
        "to-own/a", "to-token", "hard", "pipe"}) {
    EXPECT_EQ(outcome_of(get(path)), "404 file_not_found") << path;
    EXPECT_EQ(put(path + "?overwrite=true"), "403 path_forbidden") << path;
    EXPECT_EQ(erase(path), "404 file_not_found") << path;
    EXPECT_EQ(outcome_of(service->request("POST", "/v1/links", R"({"path": ")" + path + "\"}")),
              "404 file_not_found")
        << path;
  }
  EXPECT_EQ(on_disk(), before);
  EXPECT_THAT(names_in(get("")), ElementsAre("shown", "to-shown"));
  EXPECT_EQ(get("to-shown").body, "secret");
}

TEST_F(Files, DeleteTakesAFileALinkOrAnEmptyFolder) {
  media.write("in/a", "");
  link("alias", "in");
  EXPECT_EQ(erase(""), "400 invalid_path");
  EXPECT_EQ(erase("in"), "409 folder_not_empty");
  EXPECT_EQ(erase("in?recursive=true"), "400 invalid_query");
  EXPECT_EQ(erase("alias"), "204");
  EXPECT_THAT(on_disk(), ElementsAre("in", "in/a"));
  EXPECT_EQ(erase("in/a"), "204");
  EXPECT_EQ(erase("in/a"), "404 file_not_found");
  EXPECT_EQ(erase("in/"), "204");
  EXPECT_THAT(on_disk(), ElementsAre());
}

TEST_F(Files, DeletingAManifestTakesOnlyItsOwnSegments) {
  add_package("a_b", "00000001");
  const std::string master = add_package("a_b", "00000002", "00000001");
  media.write("a_b-00000002/notes.txt", "");
  // This name gives the same folders' names.
  EXPECT_EQ(put("a%20b.m3u8", master), "201");
  EXPECT_EQ(erase("a%20b.m3u8"), "204");
  EXPECT_TRUE(on_disk().contains("a_b-00000002/video0-1.m4s"));
  EXPECT_EQ(erase("a_b.m3u8"), "204");
  EXPECT_THAT(on_disk(), ElementsAre("a_b-00000002", "a_b-00000002/notes.txt"));
}

}  // namespace
}  // namespace tidepool::test
