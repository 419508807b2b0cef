#include <algorithm>

#include <fcntl.h>

#include "service/pipeline/output/container.h"
#include "service/pipeline/output/index_room.h"
#include "service/pipeline/output/muxer.h"
#include "service/pipeline/output/target.h"

namespace tidepool::pipeline {
namespace {

class FileTarget final : public OutputTarget {
 public:
  FileTarget(StagedFile file, const std::stop_token& stop)
      : file_(std::move(file)), stop_(stop), muxer_(file_, stop) {}

  Result<> begin(std::span<const OutputTrack> tracks, const FileMetadata& metadata, Time zero) override {
    // The QuickTime muxer works out the tags of these codecs only if it is strict.
    const bool needs_own_tag = std::ranges::any_of(tracks, [](const OutputTrack& track) {
      return track.codec->codec_id == AV_CODEC_ID_DVVIDEO || track.codec->codec_id == AV_CODEC_ID_DNXHD;
    });
    const Container& container = *container_of(file_.destination().location.text());
    tracks_ = tracks;
    if (const IndexRoom room{tracks, metadata}; container.has_sample_tables() && room.size() > Bytes{}) {
      index_room_ = room;
    }
    // A copy is faster than most disks, so its data goes there from the start, unless it must yet be moved.
    starts_writeback_ =
        std::ranges::any_of(tracks, &OutputTrack::copied) && (index_room_ || !container.has_sample_tables());
    // Each muxer ignores the options that it does not know.
    const AvOptions options{
        index_room_ ? AvOptions::value_type{"moov_size", std::to_string(index_room_->size().count())}
                    : AvOptions::value_type{"movflags", "faststart"},
        // MP4 needs this for FLAC and for the metadata of 360-degree video.
        {"strict", needs_own_tag ? "normal" : "experimental"},
        // A WAV file becomes RF64 if it grows beyond 4 GiB.
        {"rf64", "auto"},
        // How far a transport stream's packets are sent ahead of their decoding times, in microseconds.
        {"max_delay", "700000"}};
    return muxer_.begin({container.muxer, options, tracks, metadata, zero});
  }

  Result<> write(std::size_t track, Packet packet) override {
    const Bytes size{static_cast<std::uint64_t>(packet->size)};
    if (index_room_) {
      index_room_->count(track, tracks_[track].codec->codec_type, size);
    }
    if (since_writeback_ += size; starts_writeback_ && since_writeback_ >= mib(32)) {
      since_writeback_ = {};
      ::sync_file_range(file_.file().get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    }
    return muxer_.write(track, *packet);
  }

  Result<Bytes> finish() override {
    const bool outgrew_room = index_room_ && !index_room_->suffices();
    return (outgrew_room ? muxer_.abandon_index_room(index_room_->size()) : Result<>{})
        .and_then([&] { return muxer_.finish(); })
        .and_then([&] { return file_.sync(stop_); })
        .map([&] { return file_.size(); });
  }

  Result<ReceiptEntry> stage() override { return file_.destination().storage->stage(file_, nullptr, stop_); }

 private:
  StagedFile file_;
  std::stop_token stop_;
  Muxer muxer_;
  std::span<const OutputTrack> tracks_;
  std::optional<IndexRoom> index_room_;
  bool starts_writeback_ = false;
  Bytes since_writeback_;
};

}  // namespace

std::unique_ptr<OutputTarget> file_target(StagedFile file, const std::stop_token& stop) {
  return std::make_unique<FileTarget>(std::move(file), stop);
}

}  // namespace tidepool::pipeline
