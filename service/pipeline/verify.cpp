#include "service/pipeline/verify.h"

#include <algorithm>
#include <array>
#include <list>
#include <mutex>

#include <fmt/core.h>

#include "service/pipeline/demuxer.h"
#include "service/pipeline/meter.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

constexpr auto longest_silence = 60s;

/// Other formats have no stated length, only an estimate from the bitrate or the last timestamp.
bool states_its_length(const std::string& format) {
  return std::ranges::any_of(
      std::array{"quicktime", "m4a", "3gp", "matroska", "webm", "msvideo", "flv", "mxf"},
      [&](const char* name) { return format.ends_with(name); });
}

double in_seconds(std::chrono::nanoseconds time) { return std::chrono::duration<double>{time}.count(); }

class Counter {
 public:
  void attach(GstPad* stream) {
    const auto caps = gst::adopt(gst_pad_query_caps(stream, nullptr));
    const std::scoped_lock lock{mutex_};
    (gst::take_string(gst_caps_to_string(caps.get())).starts_with("video/") ? video_ : audio_.emplace_back())
        .watch(stream);
    all_.watch(stream);
  }

  [[nodiscard]] std::uint64_t buffers() const { return all_.buffers(); }

  [[nodiscard]] Contents contents() const {
    const std::scoped_lock lock{mutex_};
    return {video_.buffers(), static_cast<std::size_t>(std::ranges::count_if(
                                  audio_, [](const Meter& track) { return track.buffers() > 0; }))};
  }

 private:
  mutable std::mutex mutex_;
  Meter all_;
  Meter video_;
  std::list<Meter> audio_;
};

Result<Contents> read_contents(const UniqueFd& file, const std::stop_token& stop) {
  Counter counter;
  const Graph graph;
  const auto demuxer = Demuxer::add_to(graph, file, [&](GstPad* stream, const std::string& /*id*/) {
    counter.attach(stream);
    Demuxer::discard(graph, stream);
  });
  if (!demuxer) {
    return fail(demuxer.error());
  }
  graph.play();
  std::uint64_t seen = 0;
  for (auto moved = std::chrono::steady_clock::now();
       std::chrono::steady_clock::now() - moved < longest_silence;) {
    if (stop.stop_requested()) {
      return fail(errc::cancelled, "cancelled");
    }
    const auto message = graph.next_message(50ms);
    if (message && GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_EOS) {
      return counter.contents();
    }
    if (message && GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_ERROR) {
      return fail(errc::output_incomplete,
                  "the output cannot be read back: " + describe_message(message.get()));
    }
    if (std::exchange(seen, counter.buffers()) != counter.buffers()) {
      moved = std::chrono::steady_clock::now();
    }
  }
  return fail(errc::stalled, "reading the output back stopped making progress");
}

}  // namespace

Result<> check_input_complete(const MediaInfo& input, std::chrono::nanoseconds reached) {
  if (!input.duration || !states_its_length(input.format)) {
    return {};
  }
  // Headers round, and the last frame does not always say how long it lasts.
  const auto frame = input.video && input.video->frame_rate
                         ? std::chrono::nanoseconds{1s} * input.video->frame_rate->denominator /
                               input.video->frame_rate->numerator
                         : 0ns;
  const auto slack = std::max<std::chrono::nanoseconds>({500ms, *input.duration / 50, 2 * frame});
  if (reached + slack < *input.duration) {
    return fail(
        errc::input_truncated,
        fmt::format("the input is truncated: its header promises {:.1f} s, and its data ends at {:.1f} s",
                    in_seconds(*input.duration), in_seconds(reached)),
        "/input");
  }
  return {};
}

Result<> check_output(const UniqueFd& file, const Contents& expected, const std::stop_token& stop) {
  return read_contents(file, stop).and_then([&](const Contents& found) -> Result<> {
    if (found.video_frames != expected.video_frames || found.audio_tracks != expected.audio_tracks) {
      return fail(
          errc::output_incomplete,
          fmt::format("the output has {} video frames and {} audio tracks, and should have {} and {}",
                      found.video_frames, found.audio_tracks, expected.video_frames, expected.audio_tracks));
    }
    return {};
  });
}

}  // namespace tidepool::pipeline
