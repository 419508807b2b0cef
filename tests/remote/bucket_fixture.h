#pragma once

#include <atomic>
#include <set>

#include "service/net/remote/s3_storage.h"
#include "service/worker/process_workers.h"
#include "tests/remote/fixture.h"

namespace tidepool::test {

inline bool is_part(const std::string& request) {
  return request.starts_with("PUT ") && request.find("?partNumber=") != std::string::npos;
}

inline bool is_completion(const std::string& request) {
  return request.starts_with("POST ") && request.find("?uploadId=") != std::string::npos;
}

inline bool has(const std::string& request, const char* text) {
  return request.find(text) != std::string::npos;
}

/// The part that is sent before the encode, to find out whether the bucket takes parts.
inline bool is_trial(const std::string& request) {
  return is_part(request) && has(request, "Content-Length: 5\r\n");
}

inline bool is_batch_delete(const std::string& request) { return request.starts_with("POST /media?delete"); }

/// For tests that call the client directly. Its pauses are short.
inline remote::S3Session session_with(const std::string& endpoint) {
  using namespace std::chrono_literals;
  return {remote::S3{{.s3_endpoint = "http://" + endpoint,
                      .s3_region = "us-east-1",
                      .credentials = {access_key_id, secret_access_key}}},
          {.timeout = 2min, .upload_timeout = 2min, .retries = 4, .on_activity = [] {}, .first_pause = 1ms}};
}

inline Words key_variables() {
  return {fmt::format("TIDEPOOL_S3_ACCESS_KEY_ID={}", access_key_id),
          fmt::format("TIDEPOOL_S3_SECRET_ACCESS_KEY={}", secret_access_key), "TIDEPOOL_INPUT_BUCKETS=media",
          "TIDEPOOL_OUTPUT_BUCKETS=media"};
}

/// Each test has a folder of its own in the bucket.
class Bucket : public RemoteJobs {
 protected:
  void SetUp() override {
    if (find_program("weed").empty()) {
      GTEST_SKIP() << "SeaweedFS is not installed";
    }
    variables = key_variables() + Words{"TIDEPOOL_S3_ENDPOINT=http://" + server().port().address()};
  }

  void TearDown() override {
    relay.reset();
    if (!IsSkipped()) {
      EXPECT_THAT(server().uploads(folder), testing::IsEmpty());
    }
  }

  static const SeaweedFs& server() {
    static const SeaweedFs shared;
    return shared;
  }

  void through_relay(Relay::Rule rule) {
    variables.push_back("TIDEPOOL_S3_ENDPOINT=http://" +
                        relay.emplace(server().port(), std::move(rule)).address());
  }

  [[nodiscard]] std::string object(const std::string& name) const { return "s3://media/" + folder + name; }
  [[nodiscard]] std::string url(const std::string& name) const { return server().url(folder + name); }
  [[nodiscard]] Words objects() const { return server().objects(folder); }
  /// The names of the folders that have objects, in order.
  [[nodiscard]] std::set<std::string> folders() const {
    std::set<std::string> names;
    for (const std::filesystem::path key : objects()) {
      names.insert(key.parent_path());
    }
    names.erase("");
    return names;
  }
  [[nodiscard]] std::string frames_of(const std::string& name) const {
    return run({"env", "http_proxy=", "ffprobe", "-v", "error", "-count_frames", "-select_streams", "v:0",
                "-show_entries", "stream=nb_read_frames", "-of", "csv=p=0", url(name)})
        .out.substr(0, 3);
  }

  const std::string folder = media.path().filename().native() + '/';
  std::atomic<int> requests = 0;
  std::optional<Relay> relay;
};

/// Two nodes that share nothing but the bucket.
class Takeover : public Bucket {
 protected:
  [[nodiscard]] jobs::ProcessWorkers node(const std::filesystem::path& root,
                                          const std::string& endpoint) const {
    return jobs::ProcessWorkers{{.command = {TIDEPOOL_PROGRAM, {"tidepool", "worker", root}},
                                 .budget_name = "takeover",
                                 .remote = {.output_buckets = {"media"},
                                            .s3_endpoint = "http://" + endpoint,
                                            .s3_region = "us-east-1",
                                            .credentials = {access_key_id, secret_access_key},
                                            .scratch_dir = root,
                                            .timeout = std::chrono::minutes{2}}}};
  }
  [[nodiscard]] jobs::ProcessWorkers other_node() const {
    return node(state.path(), server().port().address());
  }

  [[nodiscard]] Result<> attempt(std::uint32_t number, const std::string& endpoint,
                                 const jobs::Workers::OnPublish& on_publish) {
    const Reservation share = must(budget.reserve({"test", Demand{Domain::host(), mib(512)}}));
    return node(media.path(), endpoint)
        .run(job, {share.ticket(), "test", {"job", number}}, {}, [](const auto&) {}, on_publish);
  }

  /// Takes the first step of a run that has been allowed to publish.
  void complete_first_output(const std::string& receipt) const {
    remote::S3Session session = session_with(server().port().address());
    const pipeline::Destination to{.location = pipeline::Location{job.outputs.front().path},
                                   .run = pipeline::run_digits("job.1")};
    must(remote::S3Uploads{session}.commit(remote::upload_for(to),
                                           pipeline::parse_receipt(receipt).front().upload));
  }

  Budget budget = must(Budget::open("takeover", {gib(2)}));
  Job job{.input = "clip.mkv",
          .engine = Engine::software,
          .outputs = {{.path = object("a.mp4"), .video = {.speed = Speed::ultrafast}},
                      {.path = object("b.m3u8"), .video = {.speed = Speed::ultrafast}}}};
};

}  // namespace tidepool::test
