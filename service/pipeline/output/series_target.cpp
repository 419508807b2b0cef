#include "service/pipeline/output/target.h"

namespace tidepool::pipeline {
namespace {

/// The pictures after the first stay in one scratch file, which has no name, until the series is staged. A
/// crash before then leaves nothing behind. `FramePicker` keeps their number within `most_series_pictures`.
class SeriesTarget final : public OutputTarget {
 public:
  SeriesTarget(StagedFile first, std::stop_token stop) : first_(std::move(first)), stop_(std::move(stop)) {}

  Result<> begin(std::span<const OutputTrack> /*tracks*/, const FileMetadata& /*metadata*/,
                 Time /*zero*/) override {
    return StagedFile::scratch(first_.destination()).map([&](StagedFile file) {
      rest_.file = &scratch_.emplace(std::move(file)).file();
    });
  }

  Result<> write(std::size_t /*track*/, Packet packet) override {
    const std::string_view picture = bytes_of(*packet);
    if (!std::exchange(has_first_, true)) {
      return first_.write(picture);
    }
    return scratch_->write(picture, rest_size_).map([&] {
      rest_size_ += Bytes{picture.size()};
      rest_.ends.push_back(rest_size_);
    });
  }

  Result<Bytes> finish() override {
    return first_.sync(stop_).map([&] { return first_.size() + rest_size_; });
  }

  Result<ReceiptEntry> stage() override {
    return first_.destination().storage->stage_series(first_, rest_, stop_);
  }

 private:
  StagedFile first_;
  std::stop_token stop_;
  bool has_first_ = false;
  std::optional<StagedFile> scratch_;
  SeriesContents rest_;
  Bytes rest_size_;
};

}  // namespace

std::unique_ptr<OutputTarget> series_target(StagedFile first, const std::stop_token& stop) {
  return std::make_unique<SeriesTarget>(std::move(first), stop);
}

}  // namespace tidepool::pipeline
