#pragma once

#include <atomic>

#include <tidepool/pipeline/plan.h>

#include "gst-plugin/support/sprites.h"
#include "service/pipeline/backends/video_chain.h"
#include "service/pipeline/storage/root.h"
#include "service/pipeline/storage/source.h"

namespace tidepool::pipeline {

/// Supplies the overlays and the burned-in subtitles of a running job to its `leandraw` elements. It must
/// outlive their streaming threads.
class Drawings {
 public:
  /// The plan must outlive this object. `stop` ends any reading.
  Drawings(const JobPlan& plan, Root root, std::shared_ptr<Source> input, std::stop_token stop);
  Drawings(const Drawings&) = delete;
  Drawings& operator=(const Drawings&) = delete;
  ~Drawings();

  /// Loads what the rendition draws, if anything, for the element among `branch` that draws it. Fails with
  /// `input_changed` if a side input is no longer the file that was planned for.
  [[nodiscard]] Result<> attach(const Rendition& rendition, std::span<GstElement* const> branch);

  /// A counter that rises while subtitles are searched for, during which no frame moves. Thread-safe.
  [[nodiscard]] std::uint64_t movement() const { return reads_; }

  /// Call it after the last frame, to add the warnings about the subtitles.
  [[nodiscard]] Result<std::vector<Warning>> conclude(std::vector<Warning> warnings) const;

 private:
  struct OpenedSubtitles;

  [[nodiscard]] Result<std::shared_ptr<Source>> open_side_input(const SideInput& side) const;
  [[nodiscard]] Result<codecs::Sprite> load_overlay(const Overlay& overlay, const Picture& picture) const;
  [[nodiscard]] Result<OpenedSubtitles*> subtitles_for(const BurnedSubtitles& burned);

  const JobPlan& plan_;
  const Root root_;
  const std::shared_ptr<Source> input_;
  const std::stop_token stop_;
  std::atomic<std::uint64_t> reads_ = 0;
  std::vector<std::unique_ptr<OpenedSubtitles>> subtitles_;
};

}  // namespace tidepool::pipeline
