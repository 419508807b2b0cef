#pragma once

#include <tidepool/pool/bytes.h>

namespace tidepool::pipeline {

/// Tells damage in a track from what is no fault: a capture may begin within a frame, and a tag may follow
/// the last.
class DamageCount {
 public:
  /// A packet goes to the decoder.
  void sent(Bytes size) { undecoded_ += size; }
  /// The decoder has refused some of what it was sent.
  void refused() { refused_ = true; }
  /// It has put out a frame.
  void decoded() {
    between_frames_ = between_frames_ || (decoded_any_ && refused_);
    decoded_any_ = true;
    refused_ = false;
    undecoded_ = {};
  }

  [[nodiscard]] bool any() const { return between_frames_ || (refused_ && undecoded_ > longest_tag); }

 private:
  static constexpr Bytes longest_tag = kib(4);

  bool decoded_any_ = false;
  bool between_frames_ = false;
  /// These two are since the last good frame.
  bool refused_ = false;
  Bytes undecoded_;
};

}  // namespace tidepool::pipeline
