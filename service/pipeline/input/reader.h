#pragma once

#include <filesystem>
#include <list>
#include <span>

#include <tidepool/pipeline/media.h>

#include "service/pipeline/file_io.h"
#include "service/pipeline/input/file_source.h"
#include "service/pipeline/libav/file.h"

namespace tidepool::pipeline {

/// A kind of file that is read. None of them names other files or addresses.
struct InputFormat {
  enum Trait : unsigned {
    /// Its header says how long it is. Other formats' lengths are estimates.
    states_length = 1U << 0U,
    /// A seek lands on a keyframe, and keeps the times.
    indexed = 1U << 1U,
    /// Its clock may be set forward or back, as where two recordings are joined.
    clock_jumps = 1U << 2U,
    /// Its video frames carry no times.
    untimed = 1U << 3U,
    /// They carry only the times at which they are decoded.
    decoding_times_only = 1U << 4U,
    /// They carry no times, but each says how long it lasts, as film with repeated fields needs.
    frame_lengths = 1U << 5U,
  };

  /// libavformat's name, and that of `MediaInfo::format`.
  const char* demuxer;
  const char* name;
  unsigned traits = 0;

  [[nodiscard]] bool has(Trait trait) const { return (traits & trait) != 0; }
};

[[nodiscard]] bool states_its_length(const MediaInfo& input);

/// Splits a file into packets, with libavformat. It goes by the content, never by the name.
class Reader {
 public:
  /// Reads the header. The file must outlive the reader; `name` is for messages. A format that is
  /// `known` is not looked for.
  [[nodiscard]] static Result<Reader> open(Source& file, const std::string& name, std::stop_token stop,
                                           const AVInputFormat* known = nullptr);

  /// Reads ahead, to fill in what the header leaves out. It decodes no H.264, HEVC, VP9 or AV1, and fails
  /// before it decodes any video that the header says is too large.
  [[nodiscard]] Result<> study();

  /// A broadcast's programs each have a clock of their own. This keeps to that of the video, or of the first
  /// audio track.
  void choose_program(const MediaInfo& input);
  [[nodiscard]] bool is_in_program(const AVStream& stream) const;

  /// Null at the end. Times are in the stream's own base. Parts that cannot be read are skipped.
  [[nodiscard]] Result<Packet> next();
  /// To the last keyframe of `stream`, or of any if that is -1, at or before `time` after the start. It may
  /// fail, and then stays where it was.
  void seek(int stream, Time time);
  /// Whether `next` has skipped any.
  [[nodiscard]] bool met_damage() const { return met_damage_; }

  [[nodiscard]] const InputFormat& format() const { return *format_; }
  [[nodiscard]] AVFormatContext& context() const { return *context_; }
  /// More can appear with any packet.
  [[nodiscard]] std::span<AVStream* const> streams() const {
    return {context_->streams, context_->nb_streams};
  }
  /// The time of the earliest picture or sound, which a player shows as zero.
  [[nodiscard]] std::optional<Time> start() const;

 private:
  Reader(std::unique_ptr<AvFile> file, std::string name) : file_(std::move(file)), name_(std::move(name)) {}
  [[nodiscard]] Result<> read_header(const AVInputFormat* demuxer);
  [[nodiscard]] Result<Packet> read();
  [[nodiscard]] Result<> find_start_of_video();
  [[nodiscard]] Result<> check_access() const;

  std::unique_ptr<AvFile> file_;
  std::string name_;
  const InputFormat* format_ = nullptr;
  AvOwned<AVFormatContext> context_;
  const AVProgram* program_ = nullptr;
  std::list<Packet> read_ahead_;
  bool met_damage_ = false;
};

/// Video that is neither cover art nor chapters' thumbnails.
[[nodiscard]] bool is_video(const AVStream& stream);
[[nodiscard]] bool is_audio(const AVStream& stream);

}  // namespace tidepool::pipeline
