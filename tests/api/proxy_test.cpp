// configs/nginx.conf, in a real nginx.
#include <fcntl.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "api/http/access.h"
#include "service/net/webhooks/caller.h"
#include "service/worker/child.h"
#include "tests/api/running_server.h"
#include "tests/api/scripted_stream.h"
#include "tests/support/service/loopback_port.h"

namespace tidepool::http {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr const char* nginx_program = "/usr/sbin/nginx";

/// The main configuration, which includes the example. It keeps every file in the test's folder.
constexpr const char* main_config = R"(
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {}
http {
  access_log access.log;
  client_body_temp_path temp;
  proxy_temp_path temp;
  fastcgi_temp_path temp;
  scgi_temp_path temp;
  uwsgi_temp_path temp;
  include tidepool.conf;
}
)";

std::string end_of(jobs::ChildProcess child) {
  EXPECT_TRUE(test::eventually([&] { return child.has_exited(); }));
  return test::must(child.finish());
}

/// Answers with the size of the body.
class CountingSink final : public RequestBodySink {
 public:
  std::optional<Response> write(std::string_view bytes) override {
    size_ += bytes.size();
    return std::nullopt;
  }
  Response finish() override { return {201, "text/plain", std::to_string(size_)}; }

 private:
  std::size_t size_ = 0;
};

class Proxy : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(nginx_program)) {
      GTEST_SKIP() << "nginx is not installed";
    }
    ASSERT_EQ(
        end_of(shell("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 "
                     "-subj /CN=video.invalid -addext subjectAltName=DNS:video.invalid "
                     "-keyout key.pem -out fullchain.pem 2> openssl.log")),
        "exited with status 0");
  }

  void start(const AccessOptions& access) {
    server.emplace(guard(access, [stream = test::streaming(stream_source)](const ServerRequest& request) {
      if (request.method == "PUT") {
        return Work{.executor = Executor::file_change,
                    .respond = [] { return Response{.sink = std::make_shared<CountingSink>()}; },
                    .streams_body = true};
      }
      return request.target == "/v1/events"
                 ? stream(request)
                 : Work{Executor::immediate,
                        [request] { return Response{200, "text/plain", "got " + request.body}; }};
    }));
    std::string config = test::contents_of(TIDEPOOL_CONFIGS "/nginx.conf");
    const auto replace = [&](const std::string& from, const std::string& to) {
      config.replace(config.find(from), from.size(), to);  // It throws if `from` is not there.
    };
    replace("server 127.0.0.1:8080;", "server " + server->url().substr(7) + ';');
    replace("listen 443", "listen " + port.address());
    replace("/etc/tidepool/tls/fullchain.pem", "fullchain.pem");
    replace("/etc/tidepool/tls/key.pem", "key.pem");
    folder.write("tidepool.conf", config);
    folder.write("nginx.conf", main_config);
    nginx.emplace(shell(fmt::format(R"(exec {} -p "$PWD/" -c nginx.conf)", nginx_program)));
    // nginx writes its pid file once it is listening.
    ASSERT_TRUE(test::eventually([&] { return std::filesystem::exists(folder / "nginx.pid"); }));
  }

  jobs::ChildProcess shell(const std::string& command) {
    const UniqueFd nothing{::open("/dev/null", O_RDONLY | O_CLOEXEC)};
    return test::must(jobs::ChildProcess::spawn(
        {"/bin/sh", {"sh", "-c", R"(cd "$0" && )" + command, folder.path()}}, nothing.get(), STDERR_FILENO));
  }

  [[nodiscard]] std::string origin() const { return "https://video.invalid:" + port.port(); }

  jobs::ChildProcess curl(const std::string& path, const std::string& flags) {
    return shell(
        fmt::format("curl -q -sSN --noproxy '*' --cacert fullchain.pem --resolve video.invalid:{}:127.0.0.1 "
                    "{} {}{} > reply",
                    port.port(), flags, origin(), path));
  }

  [[nodiscard]] std::string reply() const { return test::contents_of(folder / "reply"); }

  std::string fetch(const std::string& path, const std::string& flags = {}) {
    EXPECT_EQ(end_of(curl(path, flags)), "exited with status 0");
    return reply();
  }

  test::ScratchFolder folder;
  test::LoopbackPort port{test::LoopbackPort::refuses};
  std::shared_ptr<test::ScriptedStream> stream_source = std::make_shared<test::ScriptedStream>();
  std::optional<test::RunningServer> server;
  std::optional<jobs::ChildProcess> nginx;
};

TEST_F(Proxy, CarriesTheRequestsOfAPageThatHasTheToken) {
  start({{"token"}});
  EXPECT_EQ(fetch("/v1/jobs", "--oauth2-bearer token -d job -H 'Origin: " + origin() + "'"), "got job");
  EXPECT_THAT(fetch("/v1/jobs", "-d job"), HasSubstr("unauthorized"));
  folder.write("large", std::string(ServerLimits{}.body.count() + 1, 'x'));
  EXPECT_THAT(fetch("/v1/jobs", "--oauth2-bearer token -d @large"), HasSubstr("body_too_large"));
}

TEST_F(Proxy, PassesEventsOnAsTheyComeAndTellsWhenTheClientLeaves) {
  start({{"token"}});
  {
    const jobs::ChildProcess client = curl("/v1/events", "--oauth2-bearer token");
    ASSERT_TRUE(test::eventually([&] { return reply() == "hello"; }));
    stream_source->give(" there");
    ASSERT_TRUE(test::eventually([&] { return reply() == "hello there"; }));
  }
  EXPECT_TRUE(test::eventually([&] { return stream_source.use_count() == 1; }));
}

TEST_F(Proxy, CarriesALargeUploadAndDoesNotLogSignedLinks) {
  start({{"token"}});
  folder.write("large", std::string(3'000'000, 'x'));
  EXPECT_EQ(fetch("/v1/files/a%2Fb.mp4", "--oauth2-bearer token -T large"), "3000000");
  EXPECT_EQ(fetch("/v1/links/hush/a.mp4"), "got ");
  EXPECT_EQ(fetch("/v1/links", "--oauth2-bearer token -d path"), "got path");
  ASSERT_TRUE(test::eventually(
      [&] { return test::contents_of(folder / "access.log").find("POST") != std::string::npos; }));
  EXPECT_THAT(test::contents_of(folder / "access.log"), testing::Not(HasSubstr("hush")));
}

TEST_F(Proxy, CannotExposeAServiceThatHasNoToken) {
  start({});
  EXPECT_THAT(fetch("/v1/jobs"), HasSubstr("forbidden_host"));
  EXPECT_THAT(fetch("/v1/jobs", "-H 'Host: localhost' -H 'X-Forwarded-For;'"), HasSubstr("forbidden_host"));
}

TEST_F(Proxy, AWebhookDoesNotTrustItsSelfSignedCertificate) {
  start({{"token"}});
  const auto caller = test::must(webhooks::Caller::create());
  test::must(caller->begin(
      "call", {test::must(net::Url::parse("https://" + port.address(), {"the URL", ""})), {}, "{}", 2min}));
  std::vector<webhooks::Caller::Ended> ended;
  while (ended.empty()) {
    ended = caller->advance(1s);
  }
  EXPECT_THAT(test::error_of(ended.front().outcome).message, HasSubstr("certificate"));
}

}  // namespace
}  // namespace tidepool::http
