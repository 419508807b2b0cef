#pragma once

#include <memory>
#include <span>
#include <vector>

#include "service/pipeline/libav/file.h"
#include "service/pipeline/output/metadata.h"
#include "service/pipeline/output/track.h"
#include "service/pipeline/storage/staged_file.h"

namespace tidepool::pipeline {

/// Writes one file with libavformat, in the order that it is given the packets.
class Muxer {
 public:
  struct MuxSetup {
    const char* format;
    AvOptions options;
    std::span<const OutputTrack> tracks;
    FileMetadata metadata;
    /// The packets' time that becomes the file's zero.
    Time zero{};
    bool track_titles = true;
  };

  /// The file must outlive the muxer.
  Muxer(const StagedFile& file, std::stop_token stop);

  [[nodiscard]] Result<> begin(const MuxSetup& setup);
  [[nodiscard]] Result<> write(std::size_t track, AVPacket& packet);
  /// Writes out what a fragmenting muxer has buffered, and returns the size of the file so far.
  [[nodiscard]] Result<Bytes> flush();
  /// Ends the file, then reads it back as a player would. Fails with `output_incomplete` unless it has every
  /// video frame, and every audio track that was given any packet.
  [[nodiscard]] Result<> finish();

 private:
  struct WrittenTrack {
    std::uint64_t packets = 0;
    std::int64_t last_dts = 0;
    Bytes payload;
  };

  [[nodiscard]] Result<> checked(int status, const AvLog& log) const;
  [[nodiscard]] Result<> keep_subtitles_off() const;
  /// Frees the muxer first, so that the two indexes are never in memory at once.
  [[nodiscard]] Result<> read_back();

  const StagedFile& file_;
  std::stop_token stop_;
  AvFile writing_;
  /// The muxer reads the file back through this to move an MP4's index to the front.
  AvFile reading_;
  AvOwned<AVFormatContext> context_;
  Time zero_{};
  std::vector<WrittenTrack> written_;
};

}  // namespace tidepool::pipeline
