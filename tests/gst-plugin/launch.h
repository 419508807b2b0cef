#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <tidepool/pool/error.h>

#include "gst-plugin/support/handles.h"

namespace tidepool::test {

/// A source of small raw frames, each of which costs `small_frame_bytes`.
std::string small_frames(int count);
inline constexpr std::uint64_t small_frame_bytes = 24576;

/// Returns a budget name that no other test process on this machine uses.
std::string unique_name(const std::string& stem);

/// A pipeline built from a gst-launch line. It counts the buffers that reach the element named `out`, and
/// reads the statistics of the `adaptivepool` named `pool`. A missing element fails the test, or skips it if
/// `TIDEPOOL_SKIP_MISSING_ELEMENTS` is set.
class Launch {
 public:
  explicit Launch(const std::string& line);
  Launch(const Launch&) = delete;
  ~Launch();

  [[nodiscard]] GstElement* pipeline() const { return pipeline_.get(); }
  [[nodiscard]] gst::Owned<GstElement> element(const char* name) const;

  void set_state(GstState state);
  /// Plays the pipeline. Returns true at the end of the stream, and false on an error.
  bool finish();
  /// Reads the bus until `condition` holds. Returns false after an error or a timeout.
  bool wait_until(const std::function<bool()>& condition);
  void seek_to_start();

  [[nodiscard]] std::uint64_t stat(const char* field, const char* pool = "pool") const;
  [[nodiscard]] std::string text(const char* field, const char* pool = "pool") const;
  [[nodiscard]] std::string needs() const { return text("needs"); }
  [[nodiscard]] std::uint64_t frames_out() const { return frames_out_; }
  [[nodiscard]] bool warned(const std::string& code) const;

  /// The first error. One that Tidepool did not post has the code `foreign`.
  Error error;
  std::vector<Error> warnings;

 private:
  gst::Owned<GstElement> pipeline_;
  std::atomic<std::uint64_t> frames_out_ = 0;
  bool ended_ = false;
};

/// Runs to the end, and checks that `frames` came out, all of them through the pool.
void expect_all_pooled(Launch& launch, std::uint64_t frames);

}  // namespace tidepool::test
