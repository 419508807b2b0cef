#pragma once

#include <atomic>
#include <list>

#include "service/pipeline/storage/source.h"
#include "service/pipeline/tracks/audio_encoder.h"
#include "service/pipeline/tracks/gain_search.h"

namespace tidepool::pipeline {

class PacketSource;

/// Finds the gain of every track whose loudness is normalised, before the job's real pass over the input.
/// Each of its passes decodes only the audio, once for all tracks and outputs, and encodes it exactly as the
/// real pass will. So the loudness and the true peak of each output are known before it is written.
class LoudnessPasses {
 public:
  /// The plan and the input must outlive this object.
  LoudnessPasses(const JobPlan& plan, Source& input, std::stop_token stop)
      : plan_(plan), input_(input), stop_(std::move(stop)) {}

  /// Returns the gain that `run` will set for an output's track, or null if its loudness is left as it is.
  /// Outputs that encode a track alike share one gain.
  [[nodiscard]] std::shared_ptr<const AudioGain> add(const EffectiveAudio& audio, const TrackRoute& route);

  /// Blocks until every gain is set, or a stop is requested. It reads nothing if no gain was added.
  [[nodiscard]] Result<> run();

  /// A counter that rises while `run` works. Thread-safe.
  [[nodiscard]] std::uint64_t movement() const { return movement_; }
  /// Call this after `run`.
  [[nodiscard]] std::vector<Warning> warnings() const;

 private:
  struct NormalisedTrack {
    EffectiveAudio audio;
    AudioFormat format;
    AudioTiming timing;
    GainSearch search;
    std::shared_ptr<AudioGain> gain = std::make_shared<AudioGain>();
    /// The meter of the pass that is running.
    std::optional<LoudnessMeter> meter;
  };

  [[nodiscard]] Result<> run_pass(PacketSource& packets);
  [[nodiscard]] Result<AudioEncoder> open_trial(NormalisedTrack& track);

  const JobPlan& plan_;
  Source& input_;
  const std::stop_token stop_;
  std::list<NormalisedTrack> tracks_;
  std::atomic<std::uint64_t> movement_ = 0;
};

}  // namespace tidepool::pipeline
