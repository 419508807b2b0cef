#pragma once

#include <atomic>

#include "tests/remote/fixture.h"

namespace tidepool::test {

inline bool is_part(const std::string& request) {
  return request.starts_with("PUT ") && request.find("?partNumber=") != std::string::npos;
}

inline bool is_completion(const std::string& request) {
  return request.starts_with("POST ") && request.find("?uploadId=") != std::string::npos;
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

  void through_relay(Relay::Judge judge) {
    variables.push_back("TIDEPOOL_S3_ENDPOINT=http://" +
                        relay.emplace(server().port(), std::move(judge)).address());
  }

  [[nodiscard]] std::string object(const std::string& name) const { return "s3://media/" + folder + name; }
  [[nodiscard]] std::string url(const std::string& name) const { return server().url(folder + name); }
  [[nodiscard]] Words objects() const { return server().objects(folder); }
  [[nodiscard]] std::string frames_of(const std::string& name) const {
    return run({"env", "http_proxy=", "ffprobe", "-v", "error", "-count_frames", "-select_streams", "v:0",
                "-show_entries", "stream=nb_read_frames", "-of", "csv=p=0", url(name)})
        .out.substr(0, 3);
  }

  const std::string folder = media.path().filename().native() + '/';
  std::atomic<int> requests = 0;
  std::optional<Relay> relay;
};

}  // namespace tidepool::test
