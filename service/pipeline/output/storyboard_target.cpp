#include <algorithm>
#include <deque>

#include <fmt/format.h>

#include "service/pipeline/output/cue_time.h"
#include "service/pipeline/output/image_targets.h"
#include "service/pipeline/output/storyboard_layout.h"

namespace tidepool::pipeline {
namespace {

/// The sheets stay in one scratch file, which has no name, until the package is staged.
class StoryboardTarget final : public OutputTarget {
 public:
  StoryboardTarget(StagedFile file, const Images& images, std::stop_token stop)
      : cues_file_(std::move(file)), images_(images), stop_(std::move(stop)) {}

  Result<> begin(std::span<const OutputTrack> tracks, const FileMetadata& /*metadata*/, Time zero) override {
    width_ = tracks.front().codec->width;
    height_ = tracks.front().codec->height;
    grid_ = storyboard::grid_for(images_, width_, height_);
    zero_ = zero;
    return StagedFile::scratch(cues_file_.destination()).map([&](StagedFile file) {
      sheets_.emplace(std::move(file));
    });
  }

  Result<> write(std::size_t /*track*/, Packet packet) override {
    const Time start = Time{packet->pts} - zero_;
    cues_.push_back({start, start + Time{packet->duration}});
    if (packet->size == 0) {
      return {};
    }
    const Bytes length{static_cast<std::uint64_t>(packet->size)};
    package_.files.push_back({storyboard::sheet_name(package_.files.size()),
                              {.file = &sheets_->file(), .offset = sheets_size_, .length = length},
                              "image/jpeg"});
    return sheets_->write(bytes_of(*packet), std::exchange(sheets_size_, sheets_size_ + length));
  }

  Result<Bytes> finish() override {
    const Destination& to = cues_file_.destination();
    if (const std::size_t needed = (cues_.size() + grid_.tiles() - 1) / grid_.tiles();
        package_.files.size() != needed) {
      return fail(errc::output_incomplete, fmt::format("'{}' has {} sheets, and should have {}",
                                                       to.shown_path(), package_.files.size(), needed));
    }
    return (to.overwrite ? to.storage->read_history(to, stop_) : FolderHistory{})
        .and_then([&](const FolderHistory& history) {
          package_.expired_suffixes = history.expiring();
          package_.folder_suffix = to.storage->new_folder_suffix(to);
          return write_cues(storyboard::header(history),
                            segment_folder_name(to.name(), package_.folder_suffix));
        })
        .and_then([&] { return cues_file_.sync(stop_); })
        .map([&] { return sheets_size_ + cues_file_.size(); });
  }

  Result<ReceiptEntry> stage() override {
    return cues_file_.destination().storage->stage(cues_file_, &package_, stop_);
  }

 private:
  /// `text` is what comes before the cues.
  [[nodiscard]] Result<> write_cues(std::string text, const std::string& folder) const {
    using std::chrono::milliseconds;
    constexpr std::size_t batch_bytes = 65'536;
    Result<> written;
    Bytes offset;
    for (std::size_t index = 0; written && index < cues_.size(); ++index) {
      const std::size_t tile = index % grid_.tiles();
      const auto start = std::chrono::round<milliseconds>(cues_[index].start);
      const auto end = std::max(std::chrono::round<milliseconds>(cues_[index].end), start + milliseconds{1});
      text += fmt::format("\n{} --> {}\n{}/{}#xywh={},{},{},{}\n", cue_time(start), cue_time(end), folder,
                          storyboard::sheet_name(index / grid_.tiles()), tile % grid_.columns * width_,
                          tile / grid_.columns * height_, width_, height_);
      if (text.size() >= batch_bytes || index + 1 == cues_.size()) {
        written = cues_file_.write(text, offset);
        offset += Bytes{std::exchange(text, {}).size()};
      }
    }
    return written;
  }

  StagedFile cues_file_;
  const Images images_;
  std::stop_token stop_;
  /// The size of a tile.
  std::uint32_t width_ = 0;
  std::uint32_t height_ = 0;
  storyboard::SheetGrid grid_;
  Time zero_{};
  std::deque<Span> cues_;
  std::optional<StagedFile> sheets_;
  Bytes sheets_size_;
  PackageContents package_;
};

}  // namespace

std::unique_ptr<OutputTarget> storyboard_target(StagedFile file, const Images& images,
                                                const std::stop_token& stop) {
  return std::make_unique<StoryboardTarget>(std::move(file), images, stop);
}

}  // namespace tidepool::pipeline
