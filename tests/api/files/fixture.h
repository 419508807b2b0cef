#pragma once

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "api/http/access.h"
#include "api/http/routes.h"
#include "service/queue/sqlite/store.h"
#include "tests/api/files/disk_hooks.h"
#include "tests/api/running_server.h"
#include "tests/support/service/fake_workers.h"

namespace tidepool::test {

struct FileServiceOptions {
  Bytes max_upload = mib(64);
  std::vector<std::string> tokens;
  std::vector<std::filesystem::path> private_paths;
  http::ServerLimits limits;
  /// Only for a shared queue.
  std::string node_name = "local";
};

inline jobs::MediaRoot root_with(const std::filesystem::path& media, const FileServiceOptions& options) {
  jobs::MediaRoot root = must(jobs::MediaRoot::open(media));
  root.reserve({.own = options.private_paths});
  return root;
}

/// A node that serves files, with fake workers.
struct FileService {
  FileService(const std::filesystem::path& media, std::unique_ptr<jobs::JobQueue> opened,
              const FileServiceOptions& options)
      : queue(std::move(opened)),
        node(must(jobs::JobService::start(*queue, workers, root_with(media, options), budget,
                                          {.name = options.node_name, .instance = options.node_name}))),
        router(http::guard(
            {options.tokens},
            http::make_router(
                {.service = *node,
                 .metrics = metrics,
                 .history = history,
                 .webhook_hosts = must(webhooks::AllowedHosts::parse({})),
                 .files = http::FileOptions{options.max_upload, std::make_shared<http::LinkSigner>(
                                                                    queue->database(), options.tokens)}}))),
        server(router, options.limits) {}

  [[nodiscard]] Reply request(const std::string& method, const std::string& target,
                              const std::string& body = {}, const std::string& headers = {}) const {
    return server.connect().request(method, target, body, headers);
  }

  http::Metrics metrics;
  http::BudgetHistory history;
  Budget budget{{mib(100), mib(50)}};
  FakeWorkers workers{budget};
  std::unique_ptr<jobs::JobQueue> queue;
  std::unique_ptr<jobs::JobService> node;
  http::Router router;
  RunningServer server;
};

/// The status, and the code of an error, as in "409 file_exists".
inline std::string outcome_of(const Reply& reply) {
  return std::to_string(reply.status) + (reply.status < 400 ? "" : ' ' + text_at(reply.json(), "/code"));
}

/// Bytes in which a piece that is lost, repeated or moved shows.
inline std::string numbered_bytes(std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) {
    bytes += std::to_string(bytes.size()) + '\0';
  }
  return bytes.substr(0, size);
}

class Files : public testing::Test {
 protected:
  Files() { restart({}); }
  ~Files() override {
    service.reset();
    set_disk_hook({});
  }

  void restart(const FileServiceOptions& options) {
    service.reset();
    service.emplace(media.path(), must(store::open_sqlite_store(state / "jobs.sqlite")), options);
  }

  Reply get(const std::string& path, const std::string& headers = {}) {
    return service->request("GET", "/v1/files/" + path, "", headers);
  }
  std::string put(const std::string& path, const std::string& body = "new", const std::string& headers = {}) {
    return outcome_of(service->request("PUT", "/v1/files/" + path, body, headers));
  }
  std::string erase(const std::string& path, const std::string& headers = {}) {
    return outcome_of(service->request("DELETE", "/v1/files/" + path, "", headers));
  }

  /// Returns once the service has accepted the upload, and has yet to get its body.
  HttpClient begin_upload(const std::string& path, std::size_t size) {
    HttpClient client = service->server.connect();
    client.send(fmt::format("PUT /v1/files/{} HTTP/1.1\r\nContent-Length: {}\r\nExpect: 100-continue\r\n\r\n",
                            path, size));
    EXPECT_EQ(client.receive().status, 100);
    return client;
  }

  /// Every path in the media root, hidden ones too.
  [[nodiscard]] std::set<std::string> on_disk() const {
    std::set<std::string> paths;
    for (const auto& entry : std::filesystem::recursive_directory_iterator{media.path()}) {
      paths.insert(entry.path().lexically_relative(media.path()));
    }
    return paths;
  }

  /// How many files in the media root this process has open, with a name or without.
  [[nodiscard]] int open_files() const {
    int count = 0;
    for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"}) {
      std::error_code closed;
      count += std::filesystem::read_symlink(entry, closed).native().starts_with(media.path().native() + '/')
                   ? 1
                   : 0;
    }
    return count;
  }

  void link(const std::string& name, const std::filesystem::path& target) const {
    std::filesystem::create_symlink(target, media / name);
  }

  /// Writes an HLS package as a job does, and returns its master playlist.
  std::string add_package(const std::string& stem, const std::string& suffix,
                          const std::string& earlier = {}) const {
    const std::string folder = std::filesystem::path{stem + '-' + suffix}.filename();
    media.write(fmt::format("{}-{}/video0.m3u8", stem, suffix), "variant");
    media.write(fmt::format("{}-{}/video0-1.m4s", stem, suffix), "segment");
    const std::string master =
        fmt::format("#EXTM3U\n# Tidepool earlier folders, version 1: {}\n{}/video0.m3u8\n", earlier, folder);
    media.write(stem + ".m3u8", master);
    return master;
  }

  ScratchFolder media;
  ScratchFolder state;
  std::optional<FileService> service;
};

}  // namespace tidepool::test
