#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "service/pipeline/blueprint.h"
#include "service/pipeline/demuxer.h"
#include "service/pipeline/meter.h"
#include "service/pipeline/staged_file.h"

namespace tidepool::pipeline {

/// The running form of a blueprint: input file to staged output.
class Transcoder {
 public:
  struct Meters {
    /// Every stream of the input, whether or not it is used.
    Meter demuxed;
    Meter unused;
    Meter decoded_video;
    Meter encoded_video;
    Meter encoded_audio;
    Meter written;
  };

  /// `output` must outlive the transcoder.
  [[nodiscard]] static Result<std::unique_ptr<Transcoder>> create(const Blueprint& blueprint,
                                                                  const StagedFile& output, Budget budget);

  [[nodiscard]] const UniqueFd& input() const { return input_; }
  [[nodiscard]] const Graph& graph() const { return graph_; }
  /// Null without video.
  [[nodiscard]] GstElement* video_decoder() const { return video_decoder_; }
  [[nodiscard]] const Meters& meters() const { return meters_; }
  /// A count that changes whenever data moves anywhere.
  [[nodiscard]] std::uint64_t movement() const {
    return meters_.demuxed.buffers() + meters_.decoded_video.buffers() + meters_.encoded_video.buffers() +
           meters_.encoded_audio.buffers() + meters_.written.buffers();
  }

  /// What an error on the bus means for the job.
  [[nodiscard]] Error interpret_error(GstMessage* message) const;
  /// Empty for a warning that does not concern the user.
  [[nodiscard]] std::optional<Warning> interpret_warning(GstMessage* message) const;

  /// Use `create`.
  Transcoder(UniqueFd input, std::filesystem::path destination)
      : input_(std::move(input)), destination_(std::move(destination)) {}

 private:
  [[nodiscard]] Result<> build(const Blueprint& blueprint, const StagedFile& output);
  [[nodiscard]] Result<GstElement*> add_muxer(const StagedFile& output);
  [[nodiscard]] Result<std::vector<GstElement*>> add_branch(const Branch& branch, GstElement* interleaver,
                                                            GstElement* muxer, const char* muxer_pad);
  void discard(GstPad* stream);
  void route(GstPad* stream, const std::string& id);

  UniqueFd input_;
  std::filesystem::path destination_;
  /// Where the MP4 muxer keeps the media until it can put the index first.
  std::optional<StagedFile> scratch_;
  Meters meters_;
  std::mutex mutex_;
  /// The head of each branch that still waits for its track.
  std::map<std::string, GstElement*> unrouted_;
  std::optional<Demuxer> demuxer_;
  GstElement* video_decoder_ = nullptr;
  GstElement* writer_ = nullptr;
  std::size_t branches_ = 0;
  Graph graph_;
};

}  // namespace tidepool::pipeline
