#include "tests/gst-plugin/launch.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <stdexcept>
#include <thread>

#include <tidepool/gst/context.h>
#include <unistd.h>

#include "gst-plugin/support/lean_elements.h"
#include "gst-plugin/support/messages.h"

namespace tidepool::test {
namespace {

gst::Owned<GstStructure> stats_of(GstElement* pool) {
  GstStructure* stats = nullptr;
  g_object_get(pool, "stats", &stats, nullptr);
  return gst::adopt(stats);
}

Error error_in(GstMessage* message) {
  GError* raw = nullptr;
  gst_message_parse_error(message, &raw, nullptr);
  return gst::parse_report(message).value_or(Error{"foreign", gst::adopt(raw)->message});
}

/// Fails or skips the test whose pipeline cannot be parsed.
[[noreturn]] void abort_test(const GError& problem) {
  if (g_error_matches(&problem, GST_PARSE_ERROR, GST_PARSE_ERROR_NO_SUCH_ELEMENT) == FALSE ||
      std::getenv("TIDEPOOL_SKIP_MISSING_ELEMENTS") == nullptr) {
    throw std::runtime_error{problem.message};
  }
  [&] { GTEST_SKIP() << problem.message; }();
  // GoogleTest treats this exception as the end of a test whose result has already been reported.
  throw testing::AssertionException{{testing::TestPartResult::kSkip, __FILE__, __LINE__, problem.message}};
}

}  // namespace

std::string small_frames(int count) {
  return "videotestsrc pattern=ball num-buffers=" + std::to_string(count) +
         " ! video/x-raw,format=I420,width=128,height=128";
}

std::string unique_name(const std::string& stem) { return "test-" + std::to_string(::getpid()) + "-" + stem; }

Launch::Launch(const std::string& line) {
  gst_init(nullptr, nullptr);
  g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
  gst::register_elements();
  [[maybe_unused]] static const bool lean = gst::register_lean_elements(nullptr);
  GError* raw = nullptr;
  pipeline_ = gst::sink(gst_parse_launch(line.c_str(), &raw));
  if (const auto problem = gst::adopt(raw)) {
    abort_test(*problem);
  }
  if (const auto out = element("out")) {
    gst_pad_add_probe(
        gst::adopt(gst_element_get_static_pad(out.get(), "sink")).get(), GST_PAD_PROBE_TYPE_BUFFER,
        [](GstPad*, GstPadProbeInfo*, gpointer launch) {
          ++static_cast<Launch*>(launch)->frames_out_;
          return GST_PAD_PROBE_OK;
        },
        this, nullptr);
  }
}

Launch::~Launch() {
  set_state(GST_STATE_NULL);
  // A bin finishes its preroll on a pooled thread, which may still hold a reference. Elements keep frames
  // until they are finalised, as appsink keeps its last sample, so wait until ours is the last reference.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{10};
  while (GST_OBJECT_REFCOUNT_VALUE(pipeline()) > 1 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
}

gst::Owned<GstElement> Launch::element(const char* name) const {
  return gst::adopt(gst_bin_get_by_name(GST_BIN(pipeline()), name));
}

void Launch::set_state(GstState state) {
  ended_ = ended_ && state > GST_STATE_READY;
  gst_element_set_state(pipeline(), state);
}

bool Launch::finish() {
  set_state(GST_STATE_PLAYING);
  return wait_until([&] { return ended_; });
}

bool Launch::wait_until(const std::function<bool()>& condition) {
  const auto bus = gst::adopt(gst_element_get_bus(pipeline()));
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{2};
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) {
      error = {"hung"};
    }
    if (!error.code.empty()) {
      return false;
    }
    const auto message = gst::adopt(gst_bus_timed_pop(bus.get(), 5 * GST_MSECOND));
    const GstMessageType type = message ? GST_MESSAGE_TYPE(message.get()) : GST_MESSAGE_UNKNOWN;
    if (type == GST_MESSAGE_EOS) {
      ended_ = true;
    } else if (type == GST_MESSAGE_ERROR) {
      error = error_in(message.get());
    } else if (type == GST_MESSAGE_WARNING) {
      warnings.push_back(gst::parse_report(message.get()).value_or(Error{"foreign"}));
    }
  }
  return true;
}

void Launch::seek_to_start() {
  ended_ = false;
  EXPECT_TRUE(gst_element_seek_simple(pipeline(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH, 0));
}

std::uint64_t Launch::stat(const char* field, const char* pool) const {
  guint64 value = 0;
  EXPECT_TRUE(gst_structure_get_uint64(stats_of(element(pool).get()).get(), field, &value)) << field;
  return value;
}

std::string Launch::text(const char* field, const char* pool) const {
  return gst_structure_get_string(stats_of(element(pool).get()).get(), field);
}

bool Launch::warned(const std::string& code) const {
  return std::ranges::find(warnings, code, &Error::code) != warnings.end();
}

void expect_all_pooled(Launch& launch, std::uint64_t frames) {
  ASSERT_TRUE(launch.finish()) << launch.error.code << ": " << launch.error.message;
  EXPECT_EQ(launch.frames_out(), frames);
  EXPECT_EQ(launch.stat("pooled-frames"), frames);
  EXPECT_EQ(launch.stat("bypassed-frames"), 0);
}

}  // namespace tidepool::test
