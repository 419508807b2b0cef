#include "tests/remote/servers.h"

#include <array>

#include <fmt/format.h>
#include <poll.h>

#include "service/net/remote/xml.h"

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;

/// A test that crashes leaves no server behind.
Words killed_with_parent(const std::string& program) {
  return {"setpriv", "--pdeathsig", "KILL", find_program(program)};
}

Words signing() {
  return {"--aws-sigv4", "aws:amz:us-east-1:s3",
          "--user",      fmt::format("{}:{}", access_key_id, secret_access_key),
          "--header",    "x-amz-content-sha256: UNSIGNED-PAYLOAD"};
}

Exit curl(const Words& arguments) {
  return Process{Words{"curl", "--silent", "--fail", "--noproxy", "*"} + arguments, "/"}.wait();
}

Words keys_in(const std::string& listing, const char* path, const std::string& folder) {
  EXPECT_NE(listing, "");
  Words keys;
  for (const std::string& key : remote::xml_texts(listing, path)) {
    if (key.starts_with(folder) && !key.ends_with('/')) {
      keys.push_back(key.substr(folder.size()));
    }
  }
  return keys;
}

UniqueFd loopback_socket(const std::string& port, int (*use)(int, const sockaddr*, socklen_t)) {
  UniqueFd socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(static_cast<std::uint16_t>(std::stoi(port))),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const int reuse = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse);
  EXPECT_EQ(use(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  return socket;
}

std::string receive(const UniqueFd& socket) {
  std::string data(kib(64).count(), '\0');
  data.resize(
      static_cast<std::size_t>(std::max<ssize_t>(::recv(socket.get(), data.data(), data.size(), 0), 0)));
  return data;
}

bool send_all(const UniqueFd& socket, const std::string& data) {
  return ::send(socket.get(), data.data(), data.size(), MSG_NOSIGNAL) == std::ssize(data);
}

bool is_request(const std::string& data) {
  return std::ranges::any_of(std::array{"GET /", "PUT /", "POST /", "DELETE /"},
                             [&](const char* start) { return data.starts_with(start); });
}

}  // namespace

std::string find_program(const std::string& name) {
  const char* path = std::getenv("PATH");
  std::istringstream folders{
      fmt::format("{}:{}:/usr/sbin", (source_root / ".tools/bin").native(), path == nullptr ? "" : path)};
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (const fs::path program = fs::path{folder} / name; ::access(program.c_str(), X_OK) == 0) {
      return program;
    }
  }
  return {};
}

std::string fetch(const std::string& url, const Words& flags) { return curl(flags + Words{url}).out; }

void replay(const LoopbackPort& server, const std::string& request) {
  const UniqueFd socket = loopback_socket(server.port(), ::connect);
  ASSERT_TRUE(send_all(socket, request));
  EXPECT_THAT(receive(socket), testing::StartsWith("HTTP/1.1 "));
}

std::string reply_with(int status, const std::string& body, const std::string& headers) {
  return fmt::format("HTTP/1.1 {} Status\r\nConnection: close\r\n{}Content-Length: {}\r\n\r\n{}", status,
                     headers, body.size(), body);
}

std::string s3_error(int status, const std::string& code) {
  return reply_with(status, fmt::format("<?xml version=\"1.0\"?>\n  \n<Error><Code>{}</Code></Error>", code));
}

Nginx::Nginx(const fs::path& root, const std::string& locations) {
  const Exit made =
      Process{{"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1",
               "-nodes", "-days", "1", "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1",
               "-keyout", "key.pem", "-out", certificate()},
              folder_.path()}
          .wait();
  folder_.write("nginx.conf",
                fmt::format(R"(
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events {{}}
http {{
  log_format brief '$server_port $uri $status $http_authorization';
  access_log access.log brief;
  client_body_temp_path temp;
  proxy_temp_path temp;
  fastcgi_temp_path temp;
  scgi_temp_path temp;
  uwsgi_temp_path temp;
  server {{
    listen {0};
    listen {1};
    listen {2} ssl;
    ssl_certificate certificate.pem;
    ssl_certificate_key key.pem;
    set $other http://{1};
    root {3};
    {4}
  }}
}})",
                            plain.address(), other.address(), secure.address(), root.native(), locations));
  process_.emplace(killed_with_parent("nginx") + Words{"-p", folder_ / "", "-c", "nginx.conf"},
                   folder_.path());
  // nginx writes its pid file once it listens.
  if (!eventually([&] { return fs::exists(folder_ / "nginx.pid") || !process_->running(); }) ||
      !process_->running()) {
    throw std::runtime_error{"nginx did not start: " + made.err + process_->err()};
  }
}

SeaweedFs::SeaweedFs() {
  folder_.write("s3.json", fmt::format(R"({{"identities": [
    {{"name": "anonymous", "actions": ["Read", "List"]}},
    {{"name": "test", "actions": ["Admin", "Read", "List", "Write"],
      "credentials": [{{"accessKey": "{}", "secretKey": "{}"}}]}}]}})",
                                       access_key_id, secret_access_key));
  Words command = killed_with_parent("weed") + Words{"server",
                                                     "-dir=.",
                                                     "-ip=127.0.0.1",
                                                     "-master.telemetry=false",
                                                     "-master.peers=none",
                                                     "-master.volumeSizeLimitMB=1024",
                                                     "-volume.max=64",
                                                     "-volume.minFreeSpace=0",
                                                     "-s3",
                                                     "-s3.config=s3.json",
                                                     "-s3.domainName=localhost",
                                                     "-s3.port.iceberg=0"};
  for (const char* part : {"s3", "master", "volume", "filer"}) {
    for (const char* kind : {"port", "port.grpc"}) {
      command.push_back(
          fmt::format("-{}.{}={}", part, kind, ports_.emplace_back(LoopbackPort::refuses).port()));
    }
  }
  process_.emplace(command, folder_.path());
  const auto has_bucket = [&] { return curl(signing() + Words{"--request", "PUT", url("")}).status == 0; };
  if (!eventually([&] { return !process_->running() || has_bucket(); }) || !process_->running()) {
    throw std::runtime_error{"SeaweedFS did not start: " + process_->err()};
  }
  // The first write waits for the volumes to be made.
  put("ready", folder_ / "s3.json");
  const std::string versions = "http://" + port().address() + "/versions";
  const Words signed_put = signing() + Words{"--request", "PUT"};
  EXPECT_EQ(curl(signed_put + Words{versions}).status, 0);
  EXPECT_EQ(
      curl(signed_put + Words{"--data",
                              "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>",
                              versions + "?versioning="})
          .status,
      0);
}

SeaweedFs::~SeaweedFs() {
  process_.reset();
  // SeaweedFS has no setting for where its sockets go.
  for (const LoopbackPort& port : ports_) {
    for (const char* part : {"s3", "s3-grpc", "master-grpc", "volume-grpc", "filer", "filer-grpc"}) {
      ::unlink(fmt::format("/tmp/seaweedfs-{}-{}.sock", part, port.port()).c_str());
    }
  }
}

void SeaweedFs::put(const std::string& key, const fs::path& file) const {
  EXPECT_EQ(curl(signing() + Words{"--retry", "5", "--upload-file", file, url(key)}).status, 0) << key;
}

Words SeaweedFs::objects(const std::string& folder) const {
  return keys_in(fetch(url("?list-type=2")), "ListBucketResult/Contents/Key", folder);
}

Words SeaweedFs::uploads(const std::string& folder) const {
  return keys_in(fetch(url("?uploads="), signing()), "ListMultipartUploadsResult/Upload/Key", folder);
}

Relay::Relay(const LoopbackPort& server, Rule rule)
    : server_port_(server.port()), rule_(std::move(rule)), listener_(loopback_socket(port_.port(), ::bind)) {
  EXPECT_EQ(::listen(listener_.get(), SOMAXCONN), 0);
  acceptor_ = std::jthread{std::bind_front(&Relay::accept, this)};
}

void Relay::accept(const std::stop_token& stop) {
  for (pollfd waiting{listener_.get(), POLLIN}; !stop.stop_requested();) {
    if (::poll(&waiting, 1, 20) > 0) {
      connections_.emplace_back(
          [this, client = UniqueFd{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}](
              const std::stop_token& closing) {
            forward(client, closing);
            ::shutdown(client.get(), SHUT_RDWR);
          });
    }
  }
}

void Relay::forward(const UniqueFd& client, const std::stop_token& stop) {
  const UniqueFd server = loopback_socket(server_port_, ::connect);
  std::array ends{pollfd{client.get(), POLLIN}, pollfd{server.get(), POLLIN}};
  Handling handling;
  for (bool open = true; open && !stop.stop_requested();) {
    ::poll(ends.data(), ends.size(), 20);
    if (ends[0].revents != 0) {
      const std::string data = receive(client);
      if (is_request(data)) {
        const std::scoped_lock lock{rule_mutex_};
        handling = rule_(data);
        send_all(client, handling.reply);
      }
      open = !data.empty() && (handling.ignored || !handling.reply.empty() || send_all(server, data));
    } else if (ends[1].revents != 0) {
      const std::string data = receive(server).substr(0, handling.cut_after);
      handling.cut_after -= data.size();
      open = !data.empty() && send_all(client, data) && handling.cut_after > 0;
    }
  }
}

}  // namespace tidepool::test
