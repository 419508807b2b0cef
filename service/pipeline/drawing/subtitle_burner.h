#pragma once

#include <array>
#include <mutex>

#include "gst-plugin/support/sprites.h"
#include "service/pipeline/drawing/cue_reader.h"
#include "service/pipeline/input/containers/attachment.h"
#include "service/pipeline/input/containers/byte_reader.h"

namespace tidepool::pipeline {

/// Turns one track or file of subtitles into sprites, for every rendition that burns it in. It reads cues
/// when a frame needs them, so the result does not depend on how the input interleaves its tracks, and it
/// keeps only the cues around that frame.
class SubtitleBurner {
 public:
  SubtitleBurner(const SubtitleBurner&) = delete;
  SubtitleBurner& operator=(const SubtitleBurner&) = delete;
  virtual ~SubtitleBurner() = default;

  /// Adds a rendition and returns its number. Call it before the first frame.
  [[nodiscard]] virtual std::size_t add_view(const SourceGeometry& geometry) = 0;
  /// The times must not go back, and the renditions must keep pace with each other, as the branches of a tee
  /// do. Blocks while it reads. Thread-safe.
  [[nodiscard]] Result<std::vector<codecs::Sprite>> sprites_at(std::size_t view, Time time);
  /// Call it after the last frame. It fails if there were cues and none could be decoded.
  [[nodiscard]] Result<std::vector<Warning>> conclude();

 protected:
  /// `name` is for messages.
  SubtitleBurner(CueReader cues, std::string name, bool allow_damaged)
      : cues_(std::move(cues)), name_(std::move(name)), allow_damaged_(allow_damaged) {}

  [[nodiscard]] const CueReader& cues() const { return cues_; }

 private:
  /// These are called with the lock held. `now` is the time of the frame that caused the cue to be read.
  [[nodiscard]] virtual Result<> take(DecodedCue cue, Time now) = 0;
  [[nodiscard]] virtual Result<std::vector<codecs::Sprite>> draw(std::size_t view, Time time) = 0;
  [[nodiscard]] virtual std::vector<Warning> warnings() const { return {}; }

  [[nodiscard]] Result<> read_past_locked(Time time);

  std::mutex mutex_;
  CueReader cues_;
  const std::string name_;
  const bool allow_damaged_;
  /// The start times of the last two cues that were read.
  std::array<Time, 2> last_starts_{Time::min(), Time::min()};
};

/// The most memory that one rendition may hold for the lines of text around a frame.
[[nodiscard]] constexpr Bytes most_event_bytes(CueKind kind) {
  return kind == CueKind::styled ? mib(4) : kib(256);
}

/// ASS uses the fonts among the `attachments` of the `input`.
[[nodiscard]] Result<std::unique_ptr<SubtitleBurner>> make_text_burner(
    CueReader cues, std::string name, bool allow_damaged, const ByteReader& input,
    std::span<const Attachment> attachments);
[[nodiscard]] std::unique_ptr<SubtitleBurner> make_bitmap_burner(CueReader cues, std::string name,
                                                                 bool allow_damaged);

}  // namespace tidepool::pipeline
