#pragma once

#include <functional>

#include <tidepool/pipeline/media.h>

#include "service/pipeline/drawing/placement.h"
#include "service/pipeline/input/demux/demuxer_memory.h"
#include "service/pipeline/libav/av.h"
#include "service/pipeline/storage/source.h"

namespace tidepool::pipeline {

/// `styled` is ASS, whose author has chosen the fonts and may have placed text on things in the picture.
enum class CueKind { plain_text, styled, bitmap };

/// Returns nothing for subtitles that cannot be burned in. `codec` is FFmpeg's name.
[[nodiscard]] std::optional<CueKind> cue_kind_of(const std::string& codec);

/// The most pixels that the canvas of a bitmap subtitle may have: those of the video, or of a Blu-ray disc.
[[nodiscard]] std::uint64_t largest_canvas(const MediaInfo& input);

/// One line of text, or one page of bitmaps, which replaces the page before it.
struct DecodedCue {
  /// On the `InputTimeline`. A page with no stated end has a very distant one.
  Span shown;
  /// It is zero if the stream does not state it.
  PixelSize canvas;
  std::shared_ptr<AVSubtitle> content;

  [[nodiscard]] std::span<AVSubtitleRect* const> parts() const {
    return {content->rects, content->num_rects};
  }
};

/// Reads and decodes the cues of a subtitle file, or of one track of the input. The errors name `/input`.
class CueReader {
 public:
  /// Returns the next packet, timed in nanoseconds, or null at the end.
  using NextPacket = std::function<Result<Packet>()>;

  /// Opens SubRip, WebVTT, ASS or PGS, and no format that can refer to another file. The source and `input`
  /// must outlive the reader.
  [[nodiscard]] static Result<CueReader> of_file(Source& file, const std::string& name,
                                                 const MediaInfo& input, const MemoryCeiling& ceiling,
                                                 const std::stop_token& stop);
  /// Opens a demuxer of its own on the input, so that it can read as far ahead of the video as it must.
  /// It may leave out the cues that are not on screen within `trim`.
  [[nodiscard]] static Result<CueReader> of_track(Source& file, const std::string& name,
                                                  const MediaInfo& input, std::uint32_t track,
                                                  const Trim& trim, const std::stop_token& stop);

  [[nodiscard]] CueKind kind() const { return kind_; }
  /// For text: the styles, as the start of an ASS file.
  [[nodiscard]] std::string_view header() const;
  /// For a file: the most memory that its demuxer holds.
  [[nodiscard]] Bytes file_memory() const { return file_memory_; }

  /// Returns nothing at the end. A cue that cannot be decoded is counted and skipped.
  [[nodiscard]] Result<std::optional<DecodedCue>> next();

  [[nodiscard]] std::uint64_t decoded() const { return decoded_; }
  [[nodiscard]] std::uint64_t undecodable() const { return undecodable_; }
  /// The time of the first cue that was skipped because its text is not UTF-8.
  [[nodiscard]] std::optional<Time> misencoded_at() const { return misencoded_at_; }

 private:
  CueReader() = default;
  [[nodiscard]] static Result<CueReader> create(const AVCodecParameters& codec, const MediaInfo& input,
                                                NextPacket next_packet);
  [[nodiscard]] std::optional<DecodedCue> decode(AVPacket& packet);

  NextPacket next_packet_;
  AvOwned<AVCodecContext> decoder_;
  CueKind kind_ = CueKind::plain_text;
  Bytes file_memory_;
  std::uint64_t decoded_ = 0;
  std::uint64_t undecodable_ = 0;
  std::optional<Time> misencoded_at_;
};

/// The error for text that is not UTF-8. No encoding is guessed, since a wrong guess would be burned in.
[[nodiscard]] Error misencoded_cue_error(const std::string& name, Time at);

}  // namespace tidepool::pipeline
