#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gst-plugin/support/libav.h"

struct AVFilterContext;
struct AVFilterGraph;

namespace tidepool::codecs {

/// A linear libavfilter graph that the calling thread drives. libavfilter is loaded when the first graph is
/// created, and then stays loaded, so a process that filters nothing does not pay for its memory.
class FilterGraph {
 public:
  struct AvFilterSpec {
    const char* name;
    std::string options;
    /// For the one filter that has a second input: the options of the `buffer` that `send_second` feeds.
    std::string second_input;
  };

  struct AvFilterInput {
    AVPixelFormat format;
    int width;
    int height;
    AVColorSpace matrix = AVCOL_SPC_UNSPECIFIED;
    AVColorRange range = AVCOL_RANGE_UNSPECIFIED;
  };

  /// The first filter must accept `pictures` without conversion. Fails with `engine_unavailable` if
  /// libavfilter or a filter is missing. Filters that can do so divide each frame into `slices`, which run on
  /// the threads that the lean filters share.
  [[nodiscard]] static Result<FilterGraph> create(const AvFilterInput& pictures,
                                                  const std::vector<AvFilterSpec>& filters,
                                                  unsigned slices = 1);

  /// Like `create`, for audio with the format of `model`. Its frames are timed in samples.
  [[nodiscard]] static Result<FilterGraph> create_for_audio(const AVFrame& model,
                                                            const std::vector<AvFilterSpec>& filters);

  /// A null picture ends the stream.
  [[nodiscard]] Result<> send(AvPtr<AVFrame> picture);
  [[nodiscard]] Result<> send_second(AvPtr<AVFrame> picture);
  /// Returns null if no picture is ready.
  [[nodiscard]] Result<AvPtr<AVFrame>> receive();

 private:
  struct AvFilterGraphDeleter {
    void operator()(AVFilterGraph* graph) const;
  };

  FilterGraph() = default;
  [[nodiscard]] static Result<FilterGraph> between(const AvFilterSpec& source,
                                                   const std::vector<AvFilterSpec>& filters, const char* sink,
                                                   unsigned slices = 1);
  [[nodiscard]] Result<> append(const AvFilterSpec& filter);

  std::unique_ptr<AVFilterGraph, AvFilterGraphDeleter> graph_;
  AVFilterContext* first_ = nullptr;
  AVFilterContext* last_ = nullptr;
  AVFilterContext* second_ = nullptr;
};

}  // namespace tidepool::codecs
