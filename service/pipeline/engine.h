#pragma once

#include <string>
#include <vector>

#include <tidepool/pipeline/job.h>
#include <tidepool/pipeline/media.h>
#include <tidepool/pool/plan.h>

#include "gst-plugin/lib/needs/stream.h"
#include "service/pipeline/element_spec.h"
#include "service/pipeline/picture.h"

namespace tidepool::pipeline {

struct VideoRequest {
  const VideoTrack& source;
  const VideoSettings& settings;
  Picture picture;

  /// The stream as the encoder sees it.
  [[nodiscard]] gst::StreamFacts stream() const;
  /// The settings, with the picture's size and depth filled in.
  [[nodiscard]] VideoSettings sized_settings() const;
};

/// How an engine would do a job.
struct VideoDesign {
  /// From parsed input to coded output. One element has the role of decoder and one that of encoder.
  std::vector<ElementSpec> chain;
  /// One for each `adaptivepool` in the chain.
  std::vector<PoolNeeds> pools;
  std::vector<Overhead> overheads;
  VideoSettings effective;
  /// The render node; empty when no GPU is used.
  std::string device;

  /// What else the user should know of how the job is done.
  std::string remark;

  [[nodiscard]] std::string factory_in(ElementSpec::Role role) const;
};

inline constexpr std::uint32_t default_keyframe_interval = 250;

/// Fails with `unsupported_setting` for that video setting.
[[nodiscard]] tl::unexpected<Error> refuse(const char* setting, const std::string& why);

}  // namespace tidepool::pipeline
