#pragma once

#include <memory>
#include <string>
#include <vector>

#include <tidepool/pool/bytes.h>

#include "gst-plugin/codecs/lean/av.h"

struct AVFilterContext;
struct AVFilterGraph;

namespace tidepool::codecs {

/// What a process grows by when libavfilter is loaded, with the libraries that it needs: 24 MiB on Debian
/// 12, and less on Debian 13.
inline constexpr Bytes filter_library_bytes = mib(26);

/// A chain of libavfilter's filters, which runs on the calling thread. The first one that is made loads the
/// library, which then stays; so a process that filters nothing does not pay for it.
class FilterGraph {
 public:
  struct Filter {
    const char* name;
    std::string options;
  };

  struct Pictures {
    AVPixelFormat format;
    int width;
    int height;
    AVColorSpace matrix = AVCOL_SPC_UNSPECIFIED;
    AVColorRange range = AVCOL_RANGE_UNSPECIFIED;
  };

  /// For such pictures, which the first filter must take as they are. Fails with
  /// `engine_unavailable` where the library or a filter is missing.
  [[nodiscard]] static Result<FilterGraph> create(const Pictures& pictures,
                                                  const std::vector<Filter>& filters);

  /// Null ends the stream.
  [[nodiscard]] Result<> send(AvOwned<AVFrame> picture);
  /// Null when no picture is ready.
  [[nodiscard]] Result<AvOwned<AVFrame>> receive();

 private:
  struct Free {
    void operator()(AVFilterGraph* graph) const;
  };

  FilterGraph() = default;
  [[nodiscard]] Result<> append(const Filter& filter);

  std::unique_ptr<AVFilterGraph, Free> graph_;
  AVFilterContext* first_ = nullptr;
  AVFilterContext* last_ = nullptr;
};

}  // namespace tidepool::codecs
