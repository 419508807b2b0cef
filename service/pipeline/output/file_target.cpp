#include <algorithm>

#include "service/pipeline/output/container.h"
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
    // Each muxer ignores the options that it does not know.
    const AvOptions options{
        {"movflags", "faststart"},
        // MP4 needs this for FLAC and for the metadata of 360-degree video.
        {"strict", needs_own_tag ? "normal" : "experimental"},
        // How far a transport stream's packets are sent ahead of their decoding times, in microseconds.
        {"max_delay", "700000"}};
    return muxer_.begin(
        {container_of(file_.destination().location.text())->muxer, options, tracks, metadata, zero});
  }

  Result<> write(std::size_t track, Packet packet) override { return muxer_.write(track, *packet); }

  Result<Bytes> finish() override {
    return muxer_.finish().and_then([&] { return file_.sync(stop_); }).map([&] { return file_.size(); });
  }

  Result<ReceiptEntry> stage() override { return file_.destination().storage->stage(file_, nullptr, stop_); }

 private:
  StagedFile file_;
  std::stop_token stop_;
  Muxer muxer_;
};

}  // namespace

std::unique_ptr<OutputTarget> file_target(StagedFile file, const std::stop_token& stop) {
  return std::make_unique<FileTarget>(std::move(file), stop);
}

}  // namespace tidepool::pipeline
