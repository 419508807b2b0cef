#include <atomic>

#include <gmock/gmock.h>

#include "tests/api/running_server.h"
#include "tests/api/scripted_stream.h"

namespace tidepool::http {
namespace {

using namespace std::chrono_literals;
using test::HttpClient;
using test::RunningServer;

class Stream : public testing::Test {
 protected:
  HttpClient open() {
    HttpClient client = server.connect();
    EXPECT_EQ(client.request("GET", "/").headers.at("transfer-encoding"), "chunked");
    EXPECT_EQ(client.next_piece(), "hello");
    return client;
  }

  std::shared_ptr<test::ScriptedStream> stream_source = std::make_shared<test::ScriptedStream>();
  RunningServer server{test::streaming(stream_source), {.streams = 1}};
};

TEST_F(Stream, SendsEachChunkAsItComesUntilTheSourceEnds) {
  HttpClient client = open();
  for (const std::string& text : {std::string{"one"}, std::string(100'000, 'x')}) {
    stream_source->give(text);
    EXPECT_EQ(client.next_piece(), text);
  }
  stream_source->give(std::nullopt);
  EXPECT_EQ(client.next_piece(), std::nullopt);
  EXPECT_EQ(client.rest(), "");
}

TEST_F(Stream, AnHttp10ClientGetsItWithoutChunks) {
  stream_source->give(" there");
  stream_source->give(std::nullopt);
  HttpClient client = server.connect();
  client.send("GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
  EXPECT_EQ(client.receive().headers.at("connection"), "close");
  EXPECT_EQ(client.rest(), "hello there");
}

TEST_F(Stream, HeadGetsOnlyTheHeaders) {
  stream_source->give("kept");
  HttpClient client = server.connect();
  client.send("HEAD / HTTP/1.1\r\nConnection: close\r\n\r\n");
  EXPECT_EQ(client.receive(false).headers.at("content-type"), "text/event-stream");
  EXPECT_EQ(client.rest(), "");
  EXPECT_EQ(open().next_piece(), "kept");
}

TEST_F(Stream, OneOverTheLimitIsRefusedUntilAClientLeaves) {
  std::optional<HttpClient> first = open();
  const test::Reply refused = server.connect().request("GET", "/");
  EXPECT_EQ(refused.status, 503);
  EXPECT_EQ(test::text_at(refused.json(), "/code"), "too_many_streams");
  first.reset();
  ASSERT_TRUE(test::eventually([&] { return stream_source.use_count() == 1; }));
  open();
}

TEST_F(Stream, EndsWhenTheServerStops) {
  HttpClient client = open();
  server.request_stop();
  EXPECT_EQ(client.next_piece(), std::nullopt);
}

TEST(StreamSource, OneThatThrowsEndsItsStream) {
  struct Faulty final : ResponseStream {
    std::optional<std::string> next() override { throw std::runtime_error{"thrown"}; }
  };
  const auto stream_source = std::make_shared<Faulty>();
  const RunningServer server{test::streaming(stream_source)};
  HttpClient client = server.connect();
  client.request("GET", "/");
  EXPECT_EQ(client.next_piece(), "hello");
  EXPECT_EQ(client.next_piece(), std::nullopt);
}

TEST(StreamSource, IsNotReadAheadOfAStalledClientWhichTimesOut) {
  struct Endless final : ResponseStream {
    std::optional<std::string> next() override {
      ++mebibytes;
      return std::string(mib(1).count(), 'x');
    }
    std::atomic<int> mebibytes = 0;
  };
  const auto stream_source = std::make_shared<Endless>();
  const RunningServer server{test::streaming(stream_source), {.timeout = 500ms}};
  // On a loaded machine the short timeout can close a connection before its request is sent.
  std::optional<HttpClient> client;
  ASSERT_TRUE(
      test::eventually([&] { return client.emplace(server.connect()).request("GET", "/").status == 200; }));
  ASSERT_TRUE(test::eventually([&] { return stream_source.use_count() == 1; }));
  // Only as much was produced as the kernel's socket buffers could hold.
  EXPECT_LT(stream_source->mebibytes, 64);
}

}  // namespace
}  // namespace tidepool::http
