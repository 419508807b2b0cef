#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "service/pipeline/input/loss.h"

namespace tidepool::pipeline {

/// Counts the packets that an audio decoder rejects as losses, except in two harmless cases: a capture that
/// starts or ends within a frame, and tags between the frames of a raw stream.
class AudioLossCounter {
 public:
  /// In an `elementary` stream junk has no timestamps, so its duration is estimated from its size.
  AudioLossCounter(int track, bool elementary) : track_(track), elementary_(elementary) {}

  /// The decoder rejected a packet that should have covered `span`.
  void rejected(Span span, std::string_view bytes);
  /// The decoder accepted a packet of `size` bytes.
  void accepted(std::size_t size) {
    accepted_bytes_ += size;
    tag_bytes_ -= run_ ? 0 : std::min<std::uint64_t>(tag_bytes_, size);
  }
  /// The decoder output a frame.
  void decoded(Span span);

  /// Call this after the decoder has been drained.
  [[nodiscard]] std::vector<Loss> losses();

 private:
  void close_run(std::optional<Time> resumed);

  int track_;
  bool elementary_;
  Time decoded_length_{};
  std::uint64_t accepted_bytes_ = 0;

  /// The current run of rejected packets, and its size.
  std::optional<Loss> run_;
  std::uint64_t run_bytes_ = 0;
  /// How many of the rejected bytes, or of the bytes still to come, belong to a tag.
  std::uint64_t tag_bytes_ = 0;
  std::vector<Loss> losses_;
};

}  // namespace tidepool::pipeline
