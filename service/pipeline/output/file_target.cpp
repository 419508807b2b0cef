#include "service/pipeline/output/container.h"
#include "service/pipeline/output/muxer.h"
#include "service/pipeline/output/target.h"

namespace tidepool::pipeline {
namespace {

class FileTarget final : public Target {
 public:
  FileTarget(StagedFile file, bool overwrite, const std::stop_token& stop)
      : file_(std::move(file)), overwrite_(overwrite), muxer_(file_, stop) {}

  Result<> begin(std::span<const OutputTrack> tracks, const Labels& labels, Time zero) override {
    // Each muxer takes the options that it knows.
    const AvOptions options{
        {"movflags", "faststart"},
        // For FLAC in MP4.
        {"strict", "experimental"},
        // How long a transport stream's packets come before they are due, in microseconds.
        {"max_delay", "700000"}};
    return muxer_.begin({container_of(file_.destination())->muxer, options, tracks, labels, zero});
  }

  Result<> write(std::size_t track, Packet packet) override { return muxer_.write(track, *packet); }

  Result<Bytes> finish() override {
    return muxer_.finish().and_then([&] { return file_.sync(); }).map([&] { return file_.size(); });
  }

  Result<> publish() override { return file_.publish(overwrite_); }
  void withdraw() override { ::unlink(file_.destination().c_str()); }

 private:
  StagedFile file_;
  bool overwrite_;
  Muxer muxer_;
};

}  // namespace

Result<std::unique_ptr<Target>> file_target(const Output& output, const std::stop_token& stop) {
  return StagedFile::create(output.path).map([&](StagedFile file) -> std::unique_ptr<Target> {
    return std::make_unique<FileTarget>(std::move(file), output.overwrite, stop);
  });
}

}  // namespace tidepool::pipeline
