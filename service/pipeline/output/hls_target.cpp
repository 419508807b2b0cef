#include <algorithm>
#include <deque>

#include "service/pipeline/output/remote_folder.h"
#include "service/pipeline/output/segmenter.h"
#include "service/pipeline/output/staged_folder.h"
#include "service/pipeline/output/target.h"
#include "service/pipeline/storage/ladder_folder.h"

namespace tidepool::pipeline {
namespace {

using namespace hls;

/// A master playlist, and beside it a folder with a new name each time. So the one rename of the playlist
/// publishes or replaces the whole, and no cache can mix the segments of two runs.
class HlsTarget final : public Target {
 public:
  HlsTarget(StagedFile playlist, Output output, std::stop_token stop)
      : playlist_(std::move(playlist)), output_(std::move(output)), stop_(std::move(stop)) {}

  Result<> begin(std::span<const OutputTrack> tracks, const Labels& /*labels*/, Time zero) override {
    tracks_ = tracks;
    for (const OutputTrack& track : tracks) {
      auto begun = StagedFile::scratch(playlist_.destination()).and_then([&](StagedFile file) {
        return segmenters_.emplace_back(std::move(file), track, shortest_segment(track), stop_).begin(zero);
      });
      if (!begun) {
        return begun;
      }
    }
    return {};
  }

  Result<> write(std::size_t track, Packet packet) override {
    return segmenters_[track].write(std::move(packet));
  }

  Result<Bytes> finish() override {
    for (Segmenter& segmenter : segmenters_) {
      if (const auto finished = segmenter.finish(); !finished) {
        return fail(finished.error());
      }
    }
    return check_alignment()
        .and_then([&] { return read_history(); })
        .and_then([&] { return make_folder(); })
        .and_then([&] { return store(*folder_); })
        .and_then([&](const std::vector<HlsVariant>& renditions) {
          return playlist_.write(history_.recorded_in(
              master_playlist(renditions, folder_name(output_.path, folder_->suffix()))));
        })
        .and_then([&] { return playlist_.sync(stop_); })
        .map([&] { return folder_->size() + playlist_.size(); });
  }

  /// The playlist goes first: in a bucket, its note is what leads to the segments of a run that has died.
  Result<Staged> stage() override {
    return playlist_.stage(stop_).and_then([&](Staged staged) {
      return folder_->stage().map([&](Staged::Ladder ladder) {
        ladder.expired_suffixes = history_.expiring();
        staged.ladder = std::move(ladder);
        return std::move(staged);
      });
    });
  }

 private:
  [[nodiscard]] Result<> read_history() {
    const Destination& to = playlist_.destination();
    const auto keep = [&](FolderHistory found) { history_ = std::move(found); };
    return to.overwrite() ? to.folder_history(stop_).map(keep) : Result<>{};
  }

  [[nodiscard]] Result<> make_folder() {
    const Destination& to = playlist_.destination();
    if (to.remote() != nullptr) {
      folder_ = std::make_unique<RemoteFolder>(to, stop_);
      return {};
    }
    return StagedFolder::create(to, stop_).map(
        [&](StagedFolder folder) { folder_ = std::make_unique<StagedFolder>(std::move(folder)); });
  }

  /// A video's segment ends at the keyframe that is nearest to its due length.
  [[nodiscard]] Time shortest_segment(const OutputTrack& track) const {
    const Time length = output_.segment_length.value_or(usual_segment_length);
    return length - std::min(track.keyframe_spacing, length) / 2;
  }

  /// Players switch between the renditions of one codec.
  [[nodiscard]] Result<> check_alignment() const {
    std::map<AVCodecID, const Segmenter*> first;
    for (std::size_t track = 0; track < tracks_.size(); ++track) {
      const Segmenter& own = segmenters_[track];
      if (tracks_[track].is(AVMEDIA_TYPE_VIDEO) &&
          first.try_emplace(tracks_[track].codec->codec_id, &own).first->second->cuts() != own.cuts()) {
        return fail(errc::output_incomplete,
                    "the encoders did not put the renditions' keyframes on the same frames");
      }
    }
    return {};
  }

  [[nodiscard]] Result<std::vector<HlsVariant>> store(SegmentFolder& folder) const {
    const std::optional<Time> end = std::ranges::max_element(segmenters_, {}, &Segmenter::end)->end();
    std::map<std::string, unsigned> counts;
    std::vector<HlsVariant> renditions;
    for (std::size_t track = 0; track < tracks_.size(); ++track) {
      if (!segmenters_[track].end()) {
        continue;
      }
      const char* kind = tracks_[track].is(AVMEDIA_TYPE_VIDEO)   ? "video"
                         : tracks_[track].is(AVMEDIA_TYPE_AUDIO) ? "audio"
                                                                 : "subtitles";
      auto stored = segmenters_[track].store(folder, kind + std::to_string(counts[kind]++), *end);
      if (!stored) {
        return fail(std::move(stored.error()));
      }
      renditions.push_back(std::move(*stored));
    }
    Result<> listed;
    for (const HlsVariant& rendition : renditions) {
      listed = listed.and_then(
          [&] { return folder.add(rendition.playlist_name(), media_playlist(rendition, renditions)); });
    }
    return listed.map([&] { return std::move(renditions); });
  }

  StagedFile playlist_;
  Output output_;
  std::stop_token stop_;
  std::span<const OutputTrack> tracks_;
  std::deque<Segmenter> segmenters_;
  std::unique_ptr<SegmentFolder> folder_;
  /// The folders of the playlist which this one replaces.
  FolderHistory history_;
};

}  // namespace

Result<std::unique_ptr<Target>> hls_target(const Destination& destination, const Output& output,
                                           const std::stop_token& stop) {
  return StagedFile::create(destination).map([&](StagedFile playlist) -> std::unique_ptr<Target> {
    return std::make_unique<HlsTarget>(std::move(playlist), output, stop);
  });
}

}  // namespace tidepool::pipeline
