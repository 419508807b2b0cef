#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "service/pipeline/backends/providers.h"

namespace tidepool::pipeline {

/// Appends stages to the decode chain or to one branch, and records their pools and overheads.
class ChainWriter {
 public:
  /// Starts the decode chain, for a job that has `cpus` CPUs.
  ChainWriter(VideoChain& chain, DecoderStage decoder, std::uint32_t cpus);

  /// A writer that continues from this point into `branch`. `label` is appended to its elements' names in
  /// the plan.
  [[nodiscard]] ChainWriter fork(Branch& branch, std::string label) const;
  /// The frames that arrive at this point.
  [[nodiscard]] const PooledFrames& frames() const { return frames_; }

  /// Keeps all later filters on the thread that arrives at this point, in the writers forked from here too.
  void keep_to_one_thread() { may_queue_ = false; }

  /// Adds filters that run on the thread that feeds them.
  void add_filters(const FilterProvider& provider, std::span<const VideoFilter> filters,
                   const std::optional<PooledFrames>& encoder_input);
  /// The same, but with CPUs to spare each of the CPU's passes over a frame gets a thread of its own.
  void add_threaded_filters(const FilterProvider& provider, std::span<const VideoFilter> filters,
                            const std::optional<PooledFrames>& encoder_input);
  /// Starts a branch that takes only some of the frames, with the element at which they are chosen.
  void add_picker(const Rendition& rendition);
  /// Adds the GPU's last filters, after which the CPU can read the frames.
  void add_download(const FilterProvider& provider, const FrameDownload& download);
  void add_tee();
  /// Gives the encoder a thread of its own, so that it overlaps with the work that the CPU does before it.
  void add_encoder_queue();
  void add_encoder(const EncoderStage& encoder);
  void add_overheads(const std::vector<StageOverhead>& overheads, const ElementSpec& owner);

 private:
  void add_filter(const FilterStage& stage);
  void add_queue(std::uint32_t frames);
  /// Adds to the floor of the pool whose frames arrive at this point.
  void add_holds(std::vector<Need> holds, const ElementSpec& owner);
  [[nodiscard]] std::string labelled(const std::string& stage, const ElementSpec& owner) const;

  VideoChain& chain_;
  std::vector<ElementSpec>* elements_;
  std::uint32_t cpus_;
  bool may_queue_ = true;
  std::string label_;
  PooledFrames frames_;
  /// The index of the pool of `frames_`.
  std::size_t pool_ = 0;
};

}  // namespace tidepool::pipeline
