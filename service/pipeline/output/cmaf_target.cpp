#include <algorithm>
#include <deque>

#include "service/pipeline/file_io.h"
#include "service/pipeline/output/dash_layout.h"
#include "service/pipeline/output/dash_manifest.h"
#include "service/pipeline/output/hls_layout.h"
#include "service/pipeline/output/hls_playlists.h"
#include "service/pipeline/output/target.h"

namespace tidepool::pipeline {
namespace {

/// The tracks of a package for playback on demand. The segments stay in their tracks' scratch files, which
/// have no names, until the package is staged. A crash before then leaves nothing behind.
class SegmentSet {
 public:
  /// `owner` is the output that the folder lies beside.
  SegmentSet(const Destination& owner, Time segment_length, std::stop_token stop)
      : owner_(owner), segment_length_(segment_length), stop_(std::move(stop)) {}

  Result<> begin(std::span<const OutputTrack> tracks, Time zero) {
    zero_ = zero;
    for (const OutputTrack& track : tracks) {
      const auto list = [this, index = tracks_.size()](const MediaSegment& segment) {
        tracks_[index].segments.push_back(segment);
        return Result<>{};
      };
      tracks_.push_back({&track});
      auto begun = StagedFile::scratch(owner_).and_then([&](StagedFile file) {
        return segmenters_.emplace_back(std::move(file), track, segment_length_, list, stop_).begin(zero);
      });
      if (!begun) {
        return begun;
      }
    }
    return {};
  }

  Result<> write(std::size_t track, Packet packet) { return segmenters_[track].write(std::move(packet)); }

  /// Returns the files of the folder.
  Result<std::vector<PackageFile>> finish() {
    for (Segmenter& segmenter : segmenters_) {
      if (const auto finished = segmenter.finish(); !finished) {
        return fail(finished.error());
      }
    }
    return check_alignment().map([&] {
      folder_suffix_ = owner_.storage->new_folder_suffix(owner_);
      add_tracks();
      return std::move(files_);
    });
  }

  /// These three are valid once the set is finished.
  [[nodiscard]] const std::string& folder_suffix() const { return folder_suffix_; }
  [[nodiscard]] std::span<const CmafTrack> tracks() const { return tracks_; }
  [[nodiscard]] dash::DashPresentation presentation() const { return {tracks_, zero_}; }

 private:
  /// Players switch between the renditions of one codec, so those that can be cut at the same times must be.
  /// Copied video cannot, and nor can renditions that keep different frames.
  [[nodiscard]] Result<> check_alignment() const {
    std::map<std::tuple<AVCodecID, Time, std::uint64_t>, const CmafTrack*> first;
    for (std::size_t index = 0; index < tracks_.size(); ++index) {
      const CmafTrack& own = tracks_[index];
      const std::tuple kind{own.track->codec->codec_id, own.track->keyframe_spacing,
                            segmenters_[index].times_checksum()};
      if (own.track->is(AVMEDIA_TYPE_VIDEO) && own.track->keyframe_spacing > Time{} &&
          !std::ranges::equal(first.try_emplace(kind, &own).first->second->segments, own.segments, {},
                              &MediaSegment::start, &MediaSegment::start)) {
        return fail(errc::output_incomplete,
                    "the encoders did not put the renditions' keyframes on the same frames");
      }
    }
    return {};
  }

  [[nodiscard]] bool has_manifest(const PackageFormat& format) const {
    return owner_.package == &format || !owner_.partner.empty();
  }

  /// Names the tracks and lists their files. A track without packets is left out, and takes no number.
  void add_tracks() {
    const std::optional<Time> end = std::ranges::max_element(segmenters_, {}, &Segmenter::end)->end();
    std::map<std::string, unsigned> counts;
    std::map<std::string, const Segmenter*> segmenters;
    for (std::size_t index = 0; index < tracks_.size(); ++index) {
      CmafTrack& one = tracks_[index];
      if (!one.segments.empty()) {
        const char* kind = one.track->is(AVMEDIA_TYPE_VIDEO)   ? "video"
                           : one.track->is(AVMEDIA_TYPE_AUDIO) ? "audio"
                                                               : "subtitles";
        one.name = kind + std::to_string(counts[kind]++);
        segmenters[one.name] = &segmenters_[index];
      }
    }
    std::erase_if(tracks_, [](const CmafTrack& one) { return one.segments.empty(); });
    for (CmafTrack& one : tracks_) {
      const Segmenter& segmenter = *segmenters.at(one.name);
      one.track->is(AVMEDIA_TYPE_SUBTITLE) ? add_subtitles(one, segmenter, *end)
                                           : add_segments(one, segmenter);
    }
    if (has_manifest(hls::package_format)) {
      for (const CmafTrack& one : tracks_) {
        files_.push_back({one.playlist_name(), {hls::media_playlist(one, tracks_)}, hls::playlist_type});
      }
    }
  }

  void add_segments(CmafTrack& one, const Segmenter& segmenter) {
    one.codec = segmenter.codec_string();
    one.timescale = segmenter.timescale();
    files_.push_back({one.init_name(), {segmenter.init_segment()}, "video/mp4"});
    for (std::size_t index = 0; const MediaSegment& segment : one.segments) {
      files_.push_back({one.segment_name(index++),
                        {.file = &segmenter.file(), .offset = segment.offset, .length = segment.size},
                        "video/iso.segment"});
    }
  }

  /// The one WebVTT segment lasts until the output ends. For HLS, its cues count from the same zero as the
  /// other tracks.
  void add_subtitles(CmafTrack& one, const Segmenter& segmenter, Time output_end) {
    MediaSegment& segment = one.segments.front();
    std::string text = read_at(segmenter.file(), segment.offset, segment.size.count());
    segment.length = output_end - segment.start;
    if (has_manifest(dash::package_format)) {
      files_.push_back(
          {one.dash_text_name(), {dash::with_earlier_cues(text, presentation().period_start())}, "text/vtt"});
    }
    if (has_manifest(hls::package_format)) {
      text.insert(text.find('\n') + 1, "X-TIMESTAMP-MAP=LOCAL:00:00:00.000,MPEGTS:0\n");
      files_.push_back({one.segment_name(0), {std::move(text)}, "text/vtt"});
    }
  }

  const Destination& owner_;
  Time segment_length_;
  std::stop_token stop_;
  Time zero_{};
  /// One of each for every track, until the empty tracks are left out.
  std::deque<Segmenter> segmenters_;
  std::vector<CmafTrack> tracks_;
  std::string folder_suffix_;
  std::vector<PackageFile> files_;
};

/// An HLS master playlist or an MPD, with its own segments or with another output's.
class CmafTarget final : public OutputTarget {
 public:
  CmafTarget(StagedFile manifest, std::shared_ptr<SegmentSet> segments, std::stop_token stop)
      : manifest_(std::move(manifest)), segments_(std::move(segments)), stop_(std::move(stop)) {}

  [[nodiscard]] const std::shared_ptr<SegmentSet>& segments() const { return segments_; }

  Result<> begin(std::span<const OutputTrack> tracks, const FileMetadata& /*metadata*/, Time zero) override {
    return segments_->begin(tracks, zero);
  }

  Result<> write(std::size_t track, Packet packet) override {
    return segments_->write(track, std::move(packet));
  }

  Result<Bytes> finish() override {
    const Destination& to = manifest_.destination();
    const bool shares = to.package->shares_partners_segments && !to.partner.empty();
    return (shares ? std::vector<PackageFile>{} : segments_->finish())
        .and_then([&](std::vector<PackageFile> files) {
          package_.files = std::move(files);
          return to.overwrite ? to.storage->read_history(to, stop_) : FolderHistory{};
        })
        .and_then([&](FolderHistory history) {
          if (!to.partner.empty()) {
            history.partners[segments_->folder_suffix()] = to.partner;
          }
          package_.folder_suffix = segments_->folder_suffix();
          package_.expired_suffixes = history.expiring();
          package_.partners = history.partners;
          return manifest_.write(manifest_text(std::move(history)));
        })
        .and_then([&] { return manifest_.sync(stop_); })
        .map([&] {
          Bytes size = manifest_.size();
          for (const PackageFile& file : package_.files) {
            size += file.content.size();
          }
          return size;
        });
  }

  Result<ReceiptEntry> stage() override {
    return manifest_.destination().storage->stage(manifest_, &package_, stop_);
  }

 private:
  /// `history` is that of the manifest which this one replaces.
  [[nodiscard]] std::string manifest_text(FolderHistory history) const {
    const Destination& to = manifest_.destination();
    const std::string folder = to.package->folder_of(to.name(), package_.folder_suffix, package_.partners);
    if (to.package == &hls::package_format) {
      return hls::with_history(hls::master_playlist(segments_->tracks(), folder), history);
    }
    history.suffixes.insert(history.suffixes.begin(), package_.folder_suffix);
    return dash::manifest(segments_->presentation(), escaped_path(folder),
                          dash::history_comments(to.name(), history));
  }

  StagedFile manifest_;
  std::shared_ptr<SegmentSet> segments_;
  std::stop_token stop_;
  PackageContents package_;
};

}  // namespace

std::unique_ptr<OutputTarget> cmaf_target(StagedFile file, const Output& output,
                                          const std::stop_token& stop) {
  auto segments = std::make_shared<SegmentSet>(file.destination(),
                                               output.segment_length.value_or(default_segment_length), stop);
  return std::make_unique<CmafTarget>(std::move(file), std::move(segments), stop);
}

std::unique_ptr<OutputTarget> sharing_target(StagedFile file, const OutputTarget& owner,
                                             const std::stop_token& stop) {
  return std::make_unique<CmafTarget>(std::move(file), dynamic_cast<const CmafTarget&>(owner).segments(),
                                      stop);
}

}  // namespace tidepool::pipeline
