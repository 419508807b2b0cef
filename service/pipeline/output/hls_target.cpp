#include <algorithm>
#include <deque>

#include "service/pipeline/file_io.h"
#include "service/pipeline/output/hls_layout.h"
#include "service/pipeline/output/hls_playlists.h"
#include "service/pipeline/output/segmenter.h"
#include "service/pipeline/output/target.h"

namespace tidepool::pipeline {
namespace {

/// An HLS package for playback on demand. The segments stay in their tracks' scratch files, which have no
/// names, until the package is staged. A crash before then leaves nothing behind.
class HlsTarget final : public OutputTarget {
 public:
  HlsTarget(StagedFile playlist, Time segment_length, std::stop_token stop)
      : playlist_(std::move(playlist)), segment_length_(segment_length), stop_(std::move(stop)) {}

  Result<> begin(std::span<const OutputTrack> tracks, const FileMetadata& /*metadata*/, Time zero) override {
    for (const OutputTrack& track : tracks) {
      const auto list = [this, index = variants_.size()](const MediaSegment& segment) {
        variants_[index].segments.push_back(segment);
        return Result<>{};
      };
      variants_.push_back({&track});
      auto begun = StagedFile::scratch(playlist_.destination()).and_then([&](StagedFile file) {
        return segmenters_.emplace_back(std::move(file), track, segment_length_, list, stop_).begin(zero);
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
    const Destination& to = playlist_.destination();
    return check_alignment()
        .and_then([&] { return to.overwrite ? to.storage->read_history(to, stop_) : FolderHistory{}; })
        .and_then([&](const FolderHistory& history) {
          package_.expired_suffixes = history.expiring();
          package_.folder_suffix = to.storage->new_folder_suffix(to);
          add_variants();
          const std::string folder = segment_folder_name(to.name(), package_.folder_suffix);
          return playlist_.write(hls::with_history(hls::master_playlist(variants_, folder), history));
        })
        .and_then([&] { return playlist_.sync(stop_); })
        .map([&] { return package_size_ + playlist_.size(); });
  }

  Result<ReceiptEntry> stage() override {
    return playlist_.destination().storage->stage(playlist_, &package_, stop_);
  }

 private:
  /// Players switch between the renditions of one codec, so those must be cut at the same times.
  [[nodiscard]] Result<> check_alignment() const {
    std::map<AVCodecID, const hls::HlsVariant*> first;
    for (const hls::HlsVariant& own : variants_) {
      if (own.track->is(AVMEDIA_TYPE_VIDEO) &&
          !std::ranges::equal(first.try_emplace(own.track->codec->codec_id, &own).first->second->segments,
                              own.segments, {}, &MediaSegment::start, &MediaSegment::start)) {
        return fail(errc::output_incomplete,
                    "the encoders did not put the renditions' keyframes on the same frames");
      }
    }
    return {};
  }

  /// Names the variants and adds their files to the package. A track without packets is left out, and takes
  /// no number.
  void add_variants() {
    const std::optional<Time> end = std::ranges::max_element(segmenters_, {}, &Segmenter::end)->end();
    std::map<std::string, unsigned> counts;
    for (std::size_t index = 0; index < variants_.size(); ++index) {
      hls::HlsVariant& variant = variants_[index];
      if (variant.segments.empty()) {
        continue;
      }
      const char* kind = variant.track->is(AVMEDIA_TYPE_VIDEO)   ? "video"
                         : variant.track->is(AVMEDIA_TYPE_AUDIO) ? "audio"
                                                                 : "subtitles";
      variant.name = kind + std::to_string(counts[kind]++);
      variant.track->is(AVMEDIA_TYPE_SUBTITLE) ? add_subtitles(variant, segmenters_[index], *end)
                                               : add_segments(variant, segmenters_[index]);
    }
    std::erase_if(variants_, [](const hls::HlsVariant& variant) { return variant.segments.empty(); });
    for (const hls::HlsVariant& variant : variants_) {
      add_file(variant.playlist_name(), {hls::media_playlist(variant, variants_)}, hls::playlist_type);
    }
  }

  void add_segments(hls::HlsVariant& variant, const Segmenter& segmenter) {
    variant.codec = segmenter.codec_string();
    add_file(variant.init_name(), {segmenter.init_segment()}, "video/mp4");
    for (std::size_t index = 0; const MediaSegment& segment : variant.segments) {
      add_file(variant.segment_name(index++),
               {.file = &segmenter.file(), .offset = segment.offset, .length = segment.size},
               "video/iso.segment");
    }
  }

  /// The one WebVTT segment lasts until the output ends. Its cues count from the same zero as the other
  /// tracks.
  void add_subtitles(hls::HlsVariant& variant, const Segmenter& segmenter, Time output_end) {
    MediaSegment& segment = variant.segments.front();
    std::string text = read_at(segmenter.file(), segment.offset, segment.size.count());
    text.insert(text.find('\n') + 1, "X-TIMESTAMP-MAP=LOCAL:00:00:00.000,MPEGTS:0\n");
    segment.length = output_end - segment.start;
    add_file(variant.segment_name(0), {std::move(text)}, "text/vtt");
  }

  void add_file(const std::string& name, Content content, const char* content_type) {
    package_size_ += content.size();
    package_.files.push_back({name, std::move(content), content_type});
  }

  StagedFile playlist_;
  Time segment_length_;
  std::stop_token stop_;
  /// One of each for every track.
  std::deque<Segmenter> segmenters_;
  std::vector<hls::HlsVariant> variants_;
  PackageContents package_;
  Bytes package_size_;
};

}  // namespace

std::unique_ptr<OutputTarget> hls_target(StagedFile file, const Output& output, const std::stop_token& stop) {
  return std::make_unique<HlsTarget>(std::move(file), output.segment_length.value_or(default_segment_length),
                                     stop);
}

}  // namespace tidepool::pipeline
