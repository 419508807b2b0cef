#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <gst/gst.h>
#include <tidepool/pool/plan.h>

#include "gst-plugin/pool/needs/stream.h"

namespace tidepool::gst {

/// Tells the pools how many frames a decoder keeps, for a program that has read this from the stream. The
/// pools know only the limit of its level.
void declare_kept_frames(GstElement* decoder, std::uint32_t frames);

/// The threads of `leandec`, where its property is `chosen`.
[[nodiscard]] std::uint32_t lean_decoder_threads(std::uint32_t chosen, std::uint32_t cpus);
/// The pictures that those threads hold, besides the stream's own.
[[nodiscard]] std::uint32_t lean_decoder_thread_frames(std::uint32_t threads);

/// The element that writes a pool's frames.
class Producer {
 public:
  /// Null stands for one that could not be found.
  Producer(GstElement* element, const StreamFacts& stream);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_va() const { return plugin_ == "va"; }
  /// It draws in host frames of its own layout, and passes them on.
  [[nodiscard]] bool is_lean_decoder() const { return lean_; }
  /// One of GStreamer's software decoders.
  [[nodiscard]] bool is_copying_decoder() const { return decoder_ && !is_va() && !lean_ && !cuda_; }
  /// GStreamer's libav decoders post an error when a pool says that it is flushing.
  [[nodiscard]] bool fails_on_flush() const { return plugin_ == "libav"; }

  /// The frames that it keeps besides the one that it is writing. `declared` is what it added to the pool's
  /// minimum.
  [[nodiscard]] std::vector<Need> needs(std::uint32_t declared) const;

 private:
  std::string name_ = "upstream";
  std::string plugin_;
  bool decoder_ = false;
  bool lean_ = false;
  bool cuda_ = false;
  bool h264_ = false;
  std::optional<std::uint32_t> declared_kept_;
  /// The most that the codec and its level let a decoder keep.
  std::uint32_t pictures_ = 0;
  std::uint32_t threads_ = 0;
};

}  // namespace tidepool::gst
