#pragma once

#include <chrono>
#include <functional>
#include <span>
#include <vector>

#include "service/pipeline/graph/element_spec.h"

namespace tidepool::pipeline {

/// A GStreamer pipeline that is stopped when this is destroyed. Declare it after whatever its callbacks use.
class Graph {
 public:
  Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  [[nodiscard]] GstElement* get() const { return pipeline_.get(); }

  /// Adds elements and links them in order. The graph owns them. Thread-safe.
  [[nodiscard]] Result<std::vector<GstElement*>> add(std::span<const ElementSpec> chain) const;

  /// If the pipeline fails to start, an error arrives through `next_message`.
  void play() const;
  /// Returns once no streaming thread is left.
  void stop() const;
  /// The next error, warning or end of stream; null when there is none in time.
  [[nodiscard]] gst::Owned<GstMessage> next_message(std::chrono::milliseconds timeout) const;
  /// Ends the run with this error, from any thread.
  void abort(const Error& error) const;
  /// Posts an end-of-stream message in addition to the one from the sinks. Thread-safe.
  void announce_end() const;

 private:
  gst::Owned<GstElement> pipeline_;
  gst::Owned<GstBus> bus_;
};

/// Like `Graph::add`, for any bin.
[[nodiscard]] Result<std::vector<GstElement*>> add_chain(GstElement* bin, std::span<const ElementSpec> chain);

[[nodiscard]] Result<> link(GstElement* from, GstElement* to);

/// Calls `callback` on a streaming thread for all data of `type` that passes a pad, for as long as the pad
/// lives. If the callback throws, as it does when an allocation fails, `out_of_memory` is posted and the
/// buffer is dropped.
void add_probe(GstElement* element, const char* pad, unsigned type,
               std::function<GstPadProbeReturn(GstPad*, GstPadProbeInfo&)> callback);

/// A pad's current segment, or a time segment from zero if it has none.
[[nodiscard]] GstSegment segment_of(GstPad* pad);

/// The text of an error or a warning, with the element's own explanation where it gave one.
[[nodiscard]] std::string describe_message(GstMessage* message);

/// These turn a bus message into a job's error or warning. A warning that does not concern the user is left
/// out.
[[nodiscard]] Error interpret_error(GstMessage* message);
[[nodiscard]] std::optional<Warning> interpret_warning(GstMessage* message);

}  // namespace tidepool::pipeline
