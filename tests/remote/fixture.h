#pragma once

#include <fmt/format.h>

#include "tests/remote/servers.h"

namespace tidepool::test {

/// Every secret in these tests contains the word "hush".
inline auto has_no_secret() { return testing::Not(testing::HasSubstr("hush")); }

class RemoteJobs : public EndToEnd {
 protected:
  /// A prefix that runs a command with `variables`. The proxy refuses connections, which shows that none is
  /// used.
  [[nodiscard]] Words with_variables() const {
    const std::string proxy = "http://" + no_proxy_.address();
    return Words{"env",       "http_proxy=" + proxy,       "https_proxy=" + proxy,
                 "no_proxy=", "TIDEPOOL_REMOTE_RETRIES=1", "TIDEPOOL_SCRATCH_DIR=" + state.path().native()} +
           variables;
  }

  [[nodiscard]] Words command(const std::string& input, const Words& rest) const {
    return with_variables() + Words{TIDEPOOL_PROGRAM, "transcode", "--json",    "--engine",
                                    "software",       "--speed",   "ultrafast", input} +
           rest;
  }

  /// The job as `tidepool transcode` prints it.
  [[nodiscard]] Json transcode(const std::string& input,
                               const Words& rest = {"out.mkv", "--overwrite"}) const {
    const Exit exit = run(command(input, rest));
    EXPECT_THAT(exit.out + exit.err, has_no_secret());
    return must(wire::parse(exit.out));
  }

  /// `succeeded`, or the error as "code (retryable): message".
  [[nodiscard]] static std::string outcome(const Json& job) {
    return text_at(job, "/error") == "null"
               ? text_at(job, "/state")
               : fmt::format("{}{}: {}", text_at(job, "/error/code"),
                             text_at(job, "/error/retryable") == "true" ? " (retryable)" : "",
                             text_at(job, "/error/message"));
  }

  /// Writes PCM noise, which makes a large file (6 MB a second) that is quick to copy.
  void add_noise(const std::string& name, int seconds) const {
    const Exit made = run({"ffmpeg", "-f", "lavfi", "-i", fmt::format("anoisesrc=r=192000:d={}", seconds),
                           "-ac", "8", "-c:a", "pcm_s32le", name});
    ASSERT_EQ(made.status, 0) << made.err;
  }

  [[nodiscard]] std::string audio_md5(const std::string& file) const {
    const Exit hashed =
        run({"env", "http_proxy=", "ffmpeg", "-i", file, "-map", "0:a", "-c", "copy", "-f", "md5", "-"});
    EXPECT_EQ(hashed.status, 0) << hashed.err;
    return hashed.out;
  }

  Words variables;

 private:
  LoopbackPort no_proxy_{LoopbackPort::refuses};
};

}  // namespace tidepool::test
