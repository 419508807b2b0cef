#pragma once

#include <string>
#include <vector>

#include "service/pipeline/libav/av.h"

namespace tidepool::pipeline {

/// What a file says of itself beside its tracks.
struct Labels {
  struct Chapter {
    Time start;
    Time end;
    std::string title;
  };

  /// The title, the artist and the like.
  AvOptions tags;
  std::vector<Chapter> chapters;

  /// Those that still hold after a transcode. Chapters are cut to `from` and `until`, which count from
  /// `start`.
  [[nodiscard]] static Labels of(const AVFormatContext& source, Time start, Time from, Time until);
  /// `zero` is the time that the file starts with.
  void add_to(AVFormatContext& file, Time zero) const;
};

}  // namespace tidepool::pipeline
