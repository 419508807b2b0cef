#include <algorithm>
#include <deque>

#include <fmt/core.h>

#include "service/pipeline/input/reader.h"
#include "service/pipeline/output/segmenter.h"
#include "service/pipeline/output/target.h"

namespace tidepool::pipeline {
namespace {

namespace fs = std::filesystem;
using namespace hls;

constexpr std::size_t suffix_digits = 8;

/// Players differ on whether they undo the escapes in a URI, so the name has no letter that needs one.
std::string folder_prefix(const fs::path& playlist) {
  constexpr std::size_t longest_stem = 200;
  std::string stem = playlist.stem().string().substr(0, longest_stem);
  std::ranges::replace_if(stem, [](char letter) { return !g_ascii_isalnum(letter) && letter != '-'; }, '_');
  return stem + "-";
}

/// The folder of the playlist that is at this path now, if that is one of ours.
std::optional<fs::path> earlier_folder(const fs::path& playlist) {
  const auto file = open_input(playlist);
  const std::string text = file ? read_at(*file, {}, kib(64).count()) : "";
  const std::string prefix = fmt::format("\n{}", folder_prefix(playlist));
  const std::size_t line = text.find(prefix);
  const std::string suffix =
      line == std::string::npos ? "" : text.substr(line + prefix.size(), suffix_digits + 1);
  if (suffix.find_first_not_of("0123456789abcdef") != suffix_digits || suffix.back() != '/') {
    return std::nullopt;
  }
  return playlist.parent_path() / (folder_prefix(playlist) + suffix.substr(0, suffix_digits));
}

/// Leaves the folder if anyone has put other files in it.
void remove_renditions(const fs::path& folder) {
  std::error_code ignored;
  if (!fs::is_directory(fs::symlink_status(folder, ignored))) {
    return;
  }
  for (fs::directory_iterator entry{folder, ignored}; entry != fs::directory_iterator{};
       entry.increment(ignored)) {
    const std::string name = entry->path().filename().string();
    if (g_regex_match_simple(R"(^(video|audio|subtitles)\d+(\.m3u8|\.vtt|-init\.mp4|-\d+\.m4s)$)",
                             name.c_str(), G_REGEX_RAW, {}) != FALSE) {
      ::unlink(entry->path().c_str());
    }
  }
  ::rmdir(folder.c_str());
}

/// A master playlist, and beside it a folder with a new name each time. So the one rename of the playlist
/// publishes or replaces the whole, and no cache can mix the segments of two runs.
class HlsTarget final : public Target {
 public:
  HlsTarget(StagedFile playlist, Output output, std::stop_token stop)
      : playlist_(std::move(playlist)), output_(std::move(output)), stop_(std::move(stop)) {}

  Result<> begin(std::span<const OutputTrack> tracks, const Labels& /*labels*/, Time zero) override {
    tracks_ = tracks;
    for (const OutputTrack& track : tracks) {
      auto begun = StagedFile::create(output_.path).and_then([&](StagedFile file) {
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
    const std::string name = folder_prefix(output_.path) + random_digits();
    return check_alignment()
        .and_then([&] { return StagedFolder::create(output_.path.parent_path() / name, stop_); })
        .and_then([&](StagedFolder folder) { return store(folder_.emplace(std::move(folder))); })
        .and_then([&](const std::vector<Rendition>& renditions) {
          return playlist_.write(master_playlist(renditions, name));
        })
        .and_then([&] { return folder_->sync(); })
        .and_then([&] { return playlist_.sync(); })
        .map([&] { return folder_->size() + playlist_.size(); });
  }

  Result<> publish() override {
    const std::optional<fs::path> earlier = output_.overwrite ? earlier_folder(output_.path) : std::nullopt;
    return folder_->publish().and_then([&] {
      Result<> published = playlist_.publish(output_.overwrite);
      if (!published || earlier) {
        remove_renditions(published ? *earlier : folder_->destination());
      }
      return published;
    });
  }

  void withdraw() override {
    ::unlink(output_.path.c_str());
    remove_renditions(folder_->destination());
  }

 private:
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

  [[nodiscard]] Result<std::vector<Rendition>> store(StagedFolder& folder) const {
    const std::optional<Time> end = std::ranges::max_element(segmenters_, {}, &Segmenter::end)->end();
    std::map<std::string, unsigned> counts;
    std::vector<Rendition> renditions;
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
    for (const Rendition& rendition : renditions) {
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
  std::optional<StagedFolder> folder_;
};

}  // namespace

Result<std::unique_ptr<Target>> hls_target(const Output& output, const std::stop_token& stop) {
  return StagedFile::create(output.path).map([&](StagedFile playlist) -> std::unique_ptr<Target> {
    return std::make_unique<HlsTarget>(std::move(playlist), output, stop);
  });
}

}  // namespace tidepool::pipeline
