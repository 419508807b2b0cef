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
  /// In a copied video, a packet with the discard flag is one that the file's edit list is to hide.
  [[nodiscard]] Result<> write(std::size_t track, AVPacket& packet);
  /// Makes an MP4 muxer give up the room that it has left for its index, and move the file instead.
  [[nodiscard]] Result<> abandon_index_room(Bytes room);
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

  /// The times of a copied video, in the ticks of its track.
  struct CopiedTimes {
    std::size_t track = 0;
    std::int64_t first_dts = 0;
    std::int64_t first_pts = 0;
    /// The range of the frames that are shown, and the first hidden frame after its start.
    std::int64_t start = INT64_MAX;
    std::int64_t end = INT64_MIN;
    std::optional<std::int64_t> hidden_from;
    std::uint64_t hidden = 0;
  };

  void note_copied(AVPacket& packet);
  [[nodiscard]] Result<> correct_edit_list() const;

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
  std::optional<CopiedTimes> copied_;
  bool is_fragmented_ = false;
};

}  // namespace tidepool::pipeline
