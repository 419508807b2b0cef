#include "service/pipeline/output/muxer.h"
#include "service/pipeline/output/target.h"
#include "service/pipeline/spec/container.h"

namespace tidepool::pipeline {
namespace {

class FileTarget final : public Target {
 public:
  FileTarget(StagedFile file, const std::stop_token& stop)
      : file_(std::move(file)), stop_(stop), muxer_(file_, stop) {}

  Result<> begin(std::span<const OutputTrack> tracks, const Labels& labels, Time zero) override {
    // Each muxer takes the options that it knows.
    const AvOptions options{
        {"movflags", "faststart"},
        // For FLAC and the marks of 360-degree video in MP4.
        {"strict", "experimental"},
        // How long a transport stream's packets come before they are due, in microseconds.
        {"max_delay", "700000"}};
    return muxer_.begin({container_of(file_.destination().path())->muxer, options, tracks, labels, zero});
  }

  Result<> write(std::size_t track, Packet packet) override { return muxer_.write(track, *packet); }

  Result<Bytes> finish() override {
    return muxer_.finish().and_then([&] { return file_.sync(stop_); }).map([&] { return file_.size(); });
  }

  Result<Staged> stage() override { return file_.stage(stop_); }

 private:
  StagedFile file_;
  std::stop_token stop_;
  Muxer muxer_;
};

}  // namespace

Result<std::unique_ptr<Target>> file_target(const Destination& destination, const std::stop_token& stop) {
  return StagedFile::create(destination).map([&](StagedFile file) -> std::unique_ptr<Target> {
    return std::make_unique<FileTarget>(std::move(file), stop);
  });
}

}  // namespace tidepool::pipeline
