#pragma once

#include <optional>

#include <gmock/gmock.h>

#include "tests/e2e/process.h"
#include "tests/support/service/http_client.h"

namespace tidepool::test {

using Json = wire::json::value;

/// What a command printed, which must be JSON.
[[nodiscard]] Json json_of(const Exit& exit);

inline const std::filesystem::path source_root = TIDEPOOL_SOURCE;

/// `tidepool serve` on a free port.
class Service {
 public:
  /// `launcher` goes before the program, and must `exec` it.
  Service(const std::filesystem::path& media, const std::filesystem::path& state, const Words& flags = {},
          const Words& launcher = {});

  [[nodiscard]] Reply request(const std::string& method, const std::string& target,
                              const std::string& body = {}, const std::string& headers = {}) const;
  [[nodiscard]] const std::string& url() const { return url_; }
  /// Returns the job's path.
  [[nodiscard]] std::string submit(const std::string& job) const;
  [[nodiscard]] Json get(const std::string& target) const { return request("GET", target).json(); }
  /// Waits for the job to end, and returns it.
  [[nodiscard]] Json finished(const std::string& job) const;
  /// Waits until the job is encoding frames on that attempt. Returns false if it ended first.
  [[nodiscard]] bool under_way(const std::string& job, std::uint64_t attempt = 1) const;

  Process process;

 private:
  std::string url_;
};

/// A job with one output. `video` holds the members of that object, as JSON.
std::string job_json(const std::string& input, const std::string& output, const std::string& video = {},
                     const std::string& engine = "software");

/// A media root that holds `clip.mkv`: 50 frames of 320x240 H.264, with audio. Named budgets are private to
/// the test.
class EndToEnd : public testing::Test {
 protected:
  EndToEnd();

  /// These run in the media root.
  [[nodiscard]] Exit run(const Words& command) const { return Process{command, media.path()}.wait(); }
  [[nodiscard]] Exit tidepool(const Words& arguments) const {
    return run(Words{TIDEPOOL_PROGRAM} + arguments);
  }

  /// Adds `long.mkv`, which at `slow_video` keeps an encoder busy far longer than any test waits.
  void add_long_clip() const;
  static constexpr const char* slow_video =
      R"("height": 720, "speed": "slower", "lookahead": 5, "threads": 1)";

  /// What ffprobe says of the first stream of a kind (`v` or `a`): its `entries`, joined by commas.
  [[nodiscard]] std::string probe(const std::string& file, const std::string& entries,
                                  const std::string& kind = "v") const;
  /// The names in a folder of the media root, hidden ones included.
  [[nodiscard]] Words files_in(const std::string& folder) const;

  /// Copies a file from one of the folders that `TIDEPOOL_CORPUS` lists, if it is there.
  [[nodiscard]] bool add_from_corpus(const std::string& name) const;
  /// The launcher that runs a command on the emulated render node, or empty if Intel's driver is not
  /// available.
  [[nodiscard]] std::optional<Words> render_node() const;

  ScratchFolder media;
  ScratchFolder state;
};

}  // namespace tidepool::test
