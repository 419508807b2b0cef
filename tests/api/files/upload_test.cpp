#include <future>
#include <latch>

#include "tests/api/files/fixture.h"

namespace tidepool::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// The parameter makes the disk behave as NFS does, without unnamed files or `RENAME_NOREPLACE`.
class Uploads : public Files, public testing::WithParamInterface<bool> {
 protected:
  Uploads() { hook({}); }

  static void hook(const DiskHook& other) {
    set_disk_hook([other, is_nfs = GetParam()](DiskCall call) {
      const int cause = other ? other(call) : 0;
      const bool is_missing =
          is_nfs && (call == DiskCall::create_unnamed || call == DiskCall::rename_without_replacing);
      return cause == 0 && is_missing ? EINVAL : cause;
    });
  }

  [[nodiscard]] bool leaves_nothing() const {
    return eventually([&] { return open_files() == 0 && on_disk().empty(); });
  }
};

INSTANTIATE_TEST_SUITE_P(OnEachDisk, Uploads, testing::Bool(),
                         [](const auto& given) { return given.param ? "Nfs" : "Local"; });

TEST_P(Uploads, ArriveWholeInNewFoldersAndTheConnectionGoesOn) {
  const std::string bytes = numbered_bytes(3'000'001);
  HttpClient client = service->server.connect();
  const Reply created = client.request("PUT", "/v1/files/a%2Fb/caf%C3%A9%20+.mp4", bytes);
  EXPECT_EQ(created.status, 201);
  EXPECT_EQ(text_at(created.json(), "/path"), "a/b/café +.mp4");
  EXPECT_EQ(number_at(created.json(), "/size_bytes"), bytes.size());
  const Reply fetched = client.request("GET", created.headers.at("location"));
  EXPECT_TRUE(fetched.body == bytes);
  EXPECT_EQ(fetched.headers.at("etag"), created.headers.at("etag"));
  EXPECT_EQ(client.request("PUT", "/v1/files/empty").status, 201);
  client.send("PUT /v1/files/chunks HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n40000\r\n" +
              bytes.substr(0, 0x40000) + "\r\n0\r\n\r\n");
  EXPECT_EQ(client.receive().status, 201);
  EXPECT_TRUE(contents_of(media / "chunks") == "ab" + bytes.substr(0, 0x40000));
  ASSERT_TRUE(eventually([&] { return open_files() == 0; }));
  EXPECT_THAT(on_disk(), ElementsAre("a", "a/b", "a/b/café +.mp4", "chunks", "empty"));
}

TEST_P(Uploads, AreInvisibleUntilTheyEndAndLeaveNothingIfCutOff) {
  HttpClient client = begin_upload("new/a.mp4", 1'000'000);
  client.send(std::string(999'999, 'x'));
  EXPECT_EQ(on_disk().size(), GetParam() ? 1U : 0U);
  EXPECT_EQ(text_at(get("").json(), "/entries"), "[]");
  client.stop_sending();
  EXPECT_EQ(outcome_of(client.receive()), "400 bad_request");
  EXPECT_TRUE(leaves_nothing());
}

TEST_P(Uploads, AboveTheLimitAreRefusedWithOrWithoutALength) {
  restart({.max_upload = kib(200)});
  HttpClient announced = service->server.connect();
  announced.send("PUT /v1/files/new/a HTTP/1.1\r\nContent-Length: 204801\r\nExpect: 100-continue\r\n\r\n");
  EXPECT_EQ(outcome_of(announced.receive()), "413 upload_too_large");
  EXPECT_EQ(put("new/a", std::string(20'000'000, 'x')), "413 upload_too_large");
  HttpClient chunked = service->server.connect();
  chunked.send("PUT /v1/files/new/a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n32001\r\n" +
               std::string(204'801, 'x') + "\r\n0\r\n\r\n");
  EXPECT_EQ(outcome_of(chunked.receive()), "413 upload_too_large");
  EXPECT_TRUE(leaves_nothing());
  EXPECT_EQ(put("a", std::string(204'800, 'x')), "201");
}

TEST_P(Uploads, OnAFullDiskLeaveNoFileAndNoFolder) {
  for (const DiskCall failing : {DiskCall::flush, DiskCall::link}) {
    hook([failing](DiskCall call) { return call == failing ? ENOSPC : 0; });
    EXPECT_EQ(put("new/deeper/a"), "507 disk_full");
    EXPECT_TRUE(leaves_nothing());
  }
  restart({.max_upload = Bytes{1ULL << 62}});
  HttpClient huge = service->server.connect();
  huge.send("PUT /v1/files/a HTTP/1.1\r\nContent-Length: 1000000000000000000\r\n\r\n");
  EXPECT_EQ(outcome_of(huge.receive()), "507 disk_full");
}

TEST_P(Uploads, ReplaceNothingUnaskedEvenInARace) {
  HttpClient slow = begin_upload("a", 4);
  EXPECT_EQ(put("a", "fast"), "201");
  slow.send("slow");
  EXPECT_EQ(outcome_of(slow.receive()), "409 file_exists");
  EXPECT_EQ(contents_of(media / "a"), "fast");

  hook([&](DiskCall call) {
    if (call == DiskCall::link) {
      media.write("b", "another program's");
    }
    return 0;
  });
  EXPECT_EQ(put("b"), "409 file_exists");
  EXPECT_EQ(contents_of(media / "b"), "another program's");
}

TEST_P(Uploads, ReplaceAFileWhenAskedAndKeepItPrivateButNotExecutable) {
  using std::filesystem::perms;
  std::filesystem::permissions(media.write("a", "old"), perms::owner_all);
  const std::string tag = get("a").headers.at("etag");
  EXPECT_EQ(put("a?overwrite=true", "new", "If-Match: \"other\"\r\n"), "412 precondition_failed");
  EXPECT_EQ(put("a?overwrite=true", "new", "If-None-Match: *\r\n"), "412 precondition_failed");
  EXPECT_EQ(put("a?overwrite=true", "new", "If-Match: " + tag + "\r\n"), "201");
  EXPECT_EQ(contents_of(media / "a"), "new");
  EXPECT_EQ(std::filesystem::status(media / "a").permissions(), perms::owner_read | perms::owner_write);
  EXPECT_THAT(on_disk(), ElementsAre("a"));
}

TEST_F(Files, AnUploadThatIsNotSimplyAFileIsRefused) {
  media.write("folder/file", "");
  for (const auto& [path, outcome] : http::Headers{{"", "400 invalid_path"},
                                                   {"a/", "400 invalid_path"},
                                                   {"a%0Ab", "400 invalid_path"},
                                                   {"a%FF", "400 invalid_path"},
                                                   {std::string(256, 'a'), "400 invalid_path"},
                                                   {"a?overwrite=yes", "400 invalid_query"},
                                                   {"a?replace=true", "400 invalid_query"},
                                                   {"folder?overwrite=true", "409 file_exists"},
                                                   {"folder/file/a/b?overwrite=true", "409 file_exists"}}) {
    EXPECT_EQ(put(path), outcome) << path;
  }
  for (const std::string header : {"Content-Range: bytes 0-2/9", "Content-Encoding: gzip",
                                   "Content-Type: multipart/form-data; boundary=x"}) {
    EXPECT_EQ(put("a", "new", header + "\r\n"), "400 bad_request") << header;
  }
  HttpClient client = service->server.connect();
  client.send("PUT /v1/files/a HTTP/1.0\r\n\r\nto the end");
  EXPECT_EQ(outcome_of(client.receive()), "411 length_required");
  EXPECT_THAT(on_disk(), ElementsAre("folder", "folder/file"));
}

TEST_F(Files, AnUploadThatStandsStillTimesOut) {
  restart({.limits = {.timeout = std::chrono::seconds{1}}});
  HttpClient client = begin_upload("a", 2);
  client.send("x");
  EXPECT_EQ(outcome_of(client.receive()), "408 request_timeout");
  EXPECT_THAT(on_disk(), IsEmpty());
}

TEST_F(Files, AnUploadThatKeepsMovingOutlastsTheTimeout) {
  restart({.limits = {.timeout = std::chrono::seconds{1}}});
  HttpClient client = begin_upload("a", 1'000'000);
  // The second of two idle connections in a row is closed long after the upload began.
  std::future<void> timeouts = std::async(std::launch::async, [&] {
    EXPECT_EQ(service->server.connect().rest(), "");
    EXPECT_EQ(service->server.connect().rest(), "");
  });
  std::size_t sent = 0;
  for (; timeouts.wait_for(std::chrono::milliseconds{10}) != std::future_status::ready; ++sent) {
    client.send("x");
  }
  client.send(std::string(1'000'000 - sent, 'x'));
  EXPECT_EQ(client.receive().status, 201);
}

TEST_F(Files, UploadsAndDownloadsAreLimitedApartAndGiveTheirPlacesBack) {
  restart({.limits = {.uploads = 1, .downloads = 1}});
  std::filesystem::resize_file(media.write("large", ""), gib(1).count());
  media.write("medium", std::string(http::transfer_piece_bytes + 1, 'x'));
  media.write("small", "x");
  {
    const HttpClient upload = begin_upload("a", 1);
    HttpClient download = service->server.connect();
    download.send("GET /v1/files/large HTTP/1.1\r\n\r\n");
    EXPECT_EQ(download.receive(false).status, 200);
    EXPECT_EQ(put("b"), "503 too_many_transfers");
    EXPECT_EQ(outcome_of(get("medium")), "503 too_many_transfers");
    EXPECT_EQ(get("small").body, "x");
  }
  EXPECT_TRUE(eventually([&] { return put("b") == "201"; }));
  EXPECT_TRUE(eventually([&] { return get("medium").status == 200; }));
}

TEST_F(Files, ADiskThatIsSlowToFlushHoldsUpNoOtherRequest) {
  restart({.limits = {.file_change_threads = 1}});
  media.write("other", "bytes");
  std::promise<void> flushing;
  std::once_flag once;
  std::latch released{1};
  set_disk_hook([&](DiskCall call) {
    if (call == DiskCall::flush) {
      std::call_once(once, [&] { flushing.set_value(); });
      released.wait();
    }
    return 0;
  });
  HttpClient client = begin_upload("a", 1);
  client.send("x");
  flushing.get_future().wait();
  EXPECT_EQ(get("other").body, "bytes");
  EXPECT_EQ(get("a").status, 404);
  EXPECT_EQ(service->request("GET", "/v1/jobs").status, 200);
  released.count_down();
  EXPECT_EQ(client.receive().status, 201);
}

TEST_F(Files, AServiceStopsInTheMiddleOfTransfers) {
  std::filesystem::resize_file(media.write("large", ""), gib(1).count());
  HttpClient upload = begin_upload("new/a", 1'000'000);
  upload.send(std::string(500'000, 'x'));
  HttpClient download = service->server.connect();
  download.send("GET /v1/files/large HTTP/1.1\r\n\r\n");
  EXPECT_EQ(download.receive(false).status, 200);
  service.reset();
  EXPECT_EQ(open_files(), 0);
  EXPECT_THAT(on_disk(), ElementsAre("large"));
}

TEST_F(Files, AListingRemovesOnlyTheUploadsThatWereAbandonedLongAgo) {
  const auto long_ago = std::filesystem::file_time_type::clock::now() - std::chrono::days{2};
  std::filesystem::last_write_time(media.write(".tidepool-upload-1.part", ""), long_ago);
  std::filesystem::last_write_time(media.write(".tidepool-1-0.part", ""), long_ago);
  media.write(".tidepool-upload-2.part", "");
  EXPECT_EQ(get("").status, 200);
  EXPECT_THAT(on_disk(), ElementsAre(".tidepool-1-0.part", ".tidepool-upload-2.part"));
}

}  // namespace
}  // namespace tidepool::test
