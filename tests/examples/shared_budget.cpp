// Runs two GStreamer pipelines whose frames share a budget with the program's own cache.
#include <atomic>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include <tidepool/gst/context.h>

namespace {

constexpr int frames_each = 60;

/// An encode with `adaptivepool` before the encoder. It counts the frames that come out.
class Encode {
 public:
  Encode(const std::string& pool_name, const tidepool::Budget& budget) {
    const std::string description =
        "videotestsrc num-buffers=" + std::to_string(frames_each) +
        " ! video/x-raw,format=I420,width=640,height=360 ! adaptivepool name=" + pool_name +
        " ! x264enc speed-preset=veryfast rc-lookahead=20 threads=1 ! fakesink name=sink "
        "signal-handoffs=true";
    pipeline_.reset(
        gst_parse_launch_full(description.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, nullptr));
    if (!pipeline_) {
      return;
    }
    tidepool::gst::set_budget(pipeline_.get(), budget);

    GstElement* sink = gst_bin_get_by_name(GST_BIN(pipeline_.get()), "sink");
    g_signal_connect_swapped(sink, "handoff", G_CALLBACK(count), &frames_);
    gst_object_unref(sink);
    gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING);
  }

  /// Waits for the end, stops the pipeline, and says whether every frame came out.
  bool finish() {
    if (!pipeline_) {
      std::cerr << "the pipeline needs videotestsrc and x264enc, from GStreamer's base and ugly plugins\n";
      return false;
    }
    GstMessage* last =
        gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline_.get()), GST_CLOCK_TIME_NONE,
                                   static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR));
    const bool failed = GST_MESSAGE_TYPE(last) == GST_MESSAGE_ERROR;
    if (failed) {
      g_autoptr(GError) error = nullptr;
      gst_message_parse_error(last, &error, nullptr);
      std::cerr << error->message << '\n';
    }
    gst_message_unref(last);
    pipeline_.reset();
    std::cout << "encoded " << frames_ << " frames\n";
    return !failed && frames_ == frames_each;
  }

 private:
  struct Stop {
    void operator()(GstElement* pipeline) const {
      gst_element_set_state(pipeline, GST_STATE_NULL);
      gst_object_unref(pipeline);
    }
  };

  static void count(std::atomic<int>* frames, GstBuffer* /*buffer*/, GstPad* /*pad*/, GstElement* /*sink*/) {
    ++*frames;
  }

  std::atomic<int> frames_ = 0;
  std::unique_ptr<GstElement, Stop> pipeline_;
};

}  // namespace

int main() {
  gst_init(nullptr, nullptr);
  if (!tidepool::gst::register_elements()) {
    std::cerr << "cannot register adaptivepool\n";
    return 1;
  }
  const tidepool::Domain host = tidepool::Domain::host();
  const tidepool::Bytes limit = tidepool::mib(48);
  const tidepool::Bytes cache_size = tidepool::mib(16);
  tidepool::Budget budget{{.host = limit}};

  // The floor reserves the cache's bytes, so the pipelines cannot take them. The charge marks them as
  // allocated.
  auto reservation = budget.reserve({.holder = "cache", .floor = {host, cache_size}});
  const auto charge =
      reservation.and_then([&](tidepool::Reservation& own) { return own.charge({host, cache_size}); });
  if (!charge) {
    std::cerr << charge.error().message << '\n';
    return 1;
  }
  const std::vector<char> cache(cache_size.count());

  // If both floors did not fit beside the cache, the second pipeline would wait for the first.
  Encode first{"first", budget};
  Encode second{"second", budget};
  const bool encoded = first.finish() && second.finish();

  const tidepool::BudgetSnapshot after = budget.snapshot();
  const tidepool::Bytes peak = after.peak_allocated[host];
  std::cout << "peak " << to_string(peak) << " in " << describe(after, host) << '\n';
  const bool shared = peak > cache_size && peak <= limit;
  const bool returned = after.reserved[host] == cache_size;
  return encoded && shared && returned ? 0 : 1;
}
