#pragma once

#include <span>

#include "service/pipeline/input/input_format.h"
#include "service/pipeline/input/loss.h"
#include "service/pipeline/libav/file.h"

namespace tidepool::pipeline {

/// Detects the container format from the content. `name` is used only in messages.
[[nodiscard]] Result<const InputFormat*> detect_format(Source& source, const std::string& name,
                                                       const std::stop_token& stop);

/// Runs one of libavformat's demuxers on a `Source`.
class Demuxer {
 public:
  /// `source` must outlive the demuxer. So must `damage`, in which the demuxer records the positions that it
  /// cannot read.
  Demuxer(Source& source, const InputFormat& format, std::string name, std::stop_token stop,
          AvFile::AccessPattern access = AvFile::AccessPattern::random, DamageMap* damage = nullptr);

  /// Reads the header. Call it once, before any other method.
  [[nodiscard]] Result<> open(AvOptions options = {});
  /// Reads ahead to find the stream parameters that the header omits. It decodes no H.264, HEVC, VP9 or AV1.
  [[nodiscard]] Result<> find_stream_info();
  /// Returns the next packet, or null at the end. Unreadable parts are skipped, however long they are.
  [[nodiscard]] Result<Packet> read();

  /// Drops all that was read ahead, and continues at `position`. With sequential access, that must lie ahead.
  /// Returns whether it got there.
  [[nodiscard]] Result<bool> seek_to_byte(std::int64_t position);

  [[nodiscard]] AvFile& file() { return file_; }
  [[nodiscard]] AVFormatContext& context() const { return *context_; }
  /// Returns `AVFormatContext::duration` if it is positive.
  [[nodiscard]] std::optional<Time> duration() const {
    const std::optional<Time> stated = time_of(context_->duration, {1, AV_TIME_BASE});
    return stated > Time{} ? stated : std::nullopt;
  }
  /// Reading a packet can add streams.
  [[nodiscard]] std::span<AVStream* const> streams() const {
    return {context_->streams, context_->nb_streams};
  }

 private:
  [[nodiscard]] AvLog::Listener damage_listener(const AVFormatContext* context);
  void note_damage(std::int64_t position);

  const InputFormat& format_;
  std::string name_;
  AvFile file_;
  DamageMap* damage_;
  AvOwned<AVFormatContext> context_;
};

}  // namespace tidepool::pipeline
