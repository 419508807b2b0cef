#include "service/pipeline/plan/copy_rules.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "service/pipeline/input/bitstream/dynamic_hdr.h"
#include "service/pipeline/output/copy_support.h"
#include "service/pipeline/output/segmenter.h"
#include "service/pipeline/spec/video_fields.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;
using EncodingReason = std::optional<std::string>;

bool is_same_aspect(Fraction a, Fraction b) { return std::abs(value_of(a) / value_of(b) - 1) < 0.01; }

/// Compares the source with one rendition. Each method returns the first difference of its kind.
class CopyRules {
 public:
  CopyRules(const OutputSelection& to, const Rendition& rendition, std::size_t ladder)
      : to_(to),
        rendition_(rendition),
        settings_(rendition.settings),
        source_(*to.input.video),
        coding_(coding_of(source_)),
        stats_(coding_.stats),
        for_browsers_(to.container.is_for_browsers()),
        ladder_(ladder) {}

  [[nodiscard]] EncodingReason codec() const {
    const std::optional<std::uint32_t> index = rendition_.place.rendition;
    const VideoSettings& shared = to_.output.video;
    const Codec asked = index ? overlaid(shared, to_.output.renditions[*index]).codec : shared.codec;
    if ((asked != Codec::automatic || settings_.profile) && source_.codec != name_of(settings_.codec)) {
      return fmt::format("the source is {}, not {}", source_.codec, name_of(settings_.codec));
    }
    if (const Result<> possible = check_copy(source_, to_.container); !possible) {
      const std::string& message = possible.error().message;
      return message.substr(0, message.find(';'));
    }
    if (asked == Codec::automatic && to_.container.is_muxed_by("mp4") && source_.codec != "h264") {
      return fmt::format("the source is {}, which not every browser plays", source_.codec);
    }
    return std::nullopt;
  }

  [[nodiscard]] EncodingReason filters() const {
    if (settings_.crop.value_or(Crop{}) != Crop{}) {
      return "the picture is to be cropped";
    }
    if (settings_.overlays && !settings_.overlays->empty()) {
      return "the picture is to get an overlay";
    }
    if (settings_.burn_subtitles) {
      return "subtitles are to be burned in";
    }
    if (coding_.crop != Crop{}) {
      return "the source's container crops its picture";
    }
    if (coding_.separate_alpha && !to_.container.is_matroska()) {
      return "the source has transparent parts";
    }
    const Trim& trim = to_.job.trim;
    if (trim.start > 0ns || (trim.end && !(to_.input.duration && trim.end >= to_.input.duration))) {
      return "only encoding makes a trim exact";
    }
    if (coding_.has_cuts || (stats_.starts_hidden && !hides_frames(to_.container))) {
      return "the source's edit list cuts it between keyframes";
    }
    return std::nullopt;
  }

  [[nodiscard]] EncodingReason size() const {
    const Picture& picture = rendition_.picture;
    const Picture own = picture_for(source_, {}).value_or(picture);
    const VideoSettings copy = settings_of_copy(source_);
    const bool misses_exact_size = (settings_.width && settings_.width != copy.width) ||
                                   (settings_.height && settings_.height != copy.height);
    if (picture.width != own.width || picture.height != own.height || misses_exact_size) {
      return fmt::format("the source is {}x{}, not {}x{}", *copy.width, *copy.height, picture.width,
                         picture.height);
    }
    if (!is_same_aspect(source_.pixel_aspect, {}) && (for_browsers_ || settings_.width || settings_.height)) {
      return "the source's pixels are not square";
    }
    // The probe has described only the first format.
    if (stats_.sequence_changes && (for_browsers_ || has_size(settings_) || settings_.profile ||
                                    settings_.bit_depth || settings_.ref_frames)) {
      return "the source's format changes midway";
    }
    const Fraction rate = source_.frame_rate.value_or(default_frame_rate);
    if (picture.frame_rate != rate) {
      return fmt::format("the source has {:.5g} frames a second, more than {:g}", value_of(rate),
                         settings_.max_frame_rate.value_or(0));
    }
    // A phone's frames come unevenly, and may catch up after a late one.
    constexpr double jitter = 1.2;
    if (settings_.max_frame_rate && stats_.peak_frame_rate > *settings_.max_frame_rate * jitter) {
      return fmt::format("the source has up to {:.0f} frames a second, more than {:g}",
                         stats_.peak_frame_rate, *settings_.max_frame_rate);
    }
    return std::nullopt;
  }

  [[nodiscard]] EncodingReason format() const {
    const std::uint32_t depth = settings_.bit_depth.value_or(8);
    const bool depth_matters = for_browsers_ || settings_.bit_depth;
    if (depth_matters && source_.bit_depth != depth) {
      return fmt::format("the source has {} bits, not {}", source_.bit_depth, depth);
    }
    if (depth_matters && depth == 8 && source_.hdr) {
      return "the source is HDR, which an 8-bit output is not";
    }
    if (!for_browsers_) {
      return std::nullopt;
    }
    if (source_.chroma != "4:2:0") {
      return fmt::format("the source is {}, and browsers need 4:2:0", source_.chroma);
    }
    if (source_.interlaced) {
      return "the source is interlaced, and browsers do not deinterlace";
    }
    if (source_.orientation >= Orientation::mirror) {
      return "the source is mirrored, which not every browser shows";
    }
    if (coding_.dolby_only_profile) {
      return "the source needs Dolby Vision, which browsers lack";
    }
    return std::nullopt;
  }

  [[nodiscard]] EncodingReason profile() const {
    // Each list has the profiles that a decoder of one `Profile` plays.
    constexpr std::array within{"constrained-baseline", "constrained-baseline baseline main",
                                "constrained-baseline baseline main high constrained-high progressive-high"};
    const std::string& own = coding_.profile;
    if (settings_.profile && !lists(within.at(static_cast<std::size_t>(*settings_.profile)), own)) {
      return fmt::format("the source's profile is {}, which is not within {}", own,
                         name_of(*settings_.profile));
    }
    const bool plays = source_.codec == "h264"
                           ? lists(within.back(), own) || (source_.bit_depth > 8 && own.ends_with("high-10"))
                           : source_.codec != "hevc" || lists("main main-10", own);
    if (for_browsers_ && !plays) {
      return fmt::format("the source's profile is {}, which browsers do not play", own);
    }
    if (settings_.ref_frames && source_.decoder_frames > *settings_.ref_frames) {
      return fmt::format("the source keeps {} reference frames, more than {}", source_.decoder_frames,
                         *settings_.ref_frames);
    }
    if (settings_.b_frames && stats_.longest_reordered_run > *settings_.b_frames) {
      return fmt::format("the source has {} B-frames in a row, more than {}", stats_.longest_reordered_run,
                         *settings_.b_frames);
    }
    return std::nullopt;
  }

  [[nodiscard]] EncodingReason bitrate() const {
    if (!stats_.done) {
      return "the source's bitrate and keyframes were not measured, as the job was first planned without a "
             "copy";
    }
    if (stats_.has_damage) {
      return "the source is damaged, which only decoding conceals";
    }
    if (settings_.rate_control == RateControl::cbr) {
      return "only encoding makes the bitrate constant";
    }
    // An encoder misses its own average by about this much.
    constexpr double allowance = 1.05;
    if (settings_.bitrate_kbps && stats_.average_bitrate > allowance * 1000 * *settings_.bitrate_kbps) {
      return fmt::format("the source has {:.0f} kbit/s, more than {}", stats_.average_bitrate / 1000,
                         *settings_.bitrate_kbps);
    }
    if (settings_.max_bitrate_kbps && stats_.peak_bitrate > 1000.0 * *settings_.max_bitrate_kbps) {
      return fmt::format("the source peaks at {:.0f} kbit/s, more than {}", stats_.peak_bitrate / 1000,
                         *settings_.max_bitrate_kbps);
    }
    if (settings_.max_bitrate_kbps && !stats_.complete) {
      return "the source is too large to find its peak bitrate without an index";
    }
    return std::nullopt;
  }

  /// A ladder's `keyframe_interval` is the length of its segments, unless the job gives one.
  [[nodiscard]] EncodingReason keyframes() const {
    const std::optional<std::uint32_t> interval = settings_.keyframe_interval;
    if (interval && stats_.longest_gop > *interval) {
      return fmt::format("the source's keyframes are up to {} frames apart, more than {}", stats_.longest_gop,
                         *interval);
    }
    if (!rendition_.segmented) {
      return std::nullopt;
    }
    const double segment = std::max(in_seconds(to_.output.segment_length.value_or(default_segment_length)),
                                    *interval / value_of(rendition_.picture.frame_rate));
    if (in_seconds(stats_.longest_gop_time) > 1.5 * segment) {
      return fmt::format("the source's keyframes are up to {:.1f} s apart, which is too long for a segment",
                         in_seconds(stats_.longest_gop_time));
    }
    if (stats_.has_open_gops) {
      return "the source has open GOPs, so its segments would not play by themselves";
    }
    if (ladder_ > 1 && (!stats_.even_gop || (*stats_.even_gop > 0 && *interval % *stats_.even_gop != 0))) {
      return "the source's keyframes do not fall where the other renditions' segments begin";
    }
    return std::nullopt;
  }

 private:
  const OutputSelection& to_;
  const Rendition& rendition_;
  const VideoSettings& settings_;
  const VideoTrack& source_;
  const Coding& coding_;
  const BitstreamStats& stats_;
  bool for_browsers_;
  std::size_t ladder_;
};

}  // namespace

Result<> check_copy(const VideoTrack& source, const Container& container) {
  const Coding& coding = coding_of(source);
  const auto refuse = [](const std::string& why, const char* advice) {
    return fail(errc::unsupported_setting, fmt::format("{}; {}", why, advice), video_field("codec"));
  };
  if (const std::string codecs = copyable_codecs(container); !lists(codecs, source.codec)) {
    return refuse(
        fmt::format("the video is {}, which cannot be copied into {}", source.codec, container.name()),
        ("encode it. That container takes: " + codecs).c_str());
  }
  if (coding.has_palette) {
    return refuse("the video's palette cannot be copied", "encode it");
  }
  if (source.orientation != Orientation::upright && !holds_rotation(container)) {
    return refuse(fmt::format("the video is stored turned or mirrored, which {} cannot tell a player",
                              container.name()),
                  "copy it into .mp4 or .mov, or encode it");
  }
  if (!holds_picture_metadata(container) && !is_same_aspect(source.pixel_aspect, coding.coded_aspect)) {
    return refuse(
        fmt::format("only the source's container has the video's aspect ratio, which {} cannot hold",
                    container.name()),
        "copy it into .mp4 or .mkv, or encode it");
  }
  if (coding.dolby_only_profile && !keeps_dolby_vision(container, coding.has_dolby_record)) {
    return refuse(
        fmt::format("the video is Dolby Vision profile {}, and in {} it would play purple and green",
                    *coding.dolby_only_profile, container.name()),
        "copy it into .mp4 or .mkv, from a file that has its Dolby Vision record");
  }
  return {};
}

std::optional<std::string> reason_to_encode(const OutputSelection& to, const Rendition& rendition,
                                            std::size_t ladder) {
  const CopyRules rules{to, rendition, ladder};
  for (const auto aspect : {&CopyRules::codec, &CopyRules::filters, &CopyRules::size, &CopyRules::format,
                            &CopyRules::profile, &CopyRules::bitrate, &CopyRules::keyframes}) {
    if (EncodingReason reason = (rules.*aspect)()) {
      return reason;
    }
  }
  return std::nullopt;
}

void warn_of_copy(const OutputSelection& to) {
  const VideoTrack& source = *to.input.video;
  const Coding& coding = coding_of(source);
  const Container& container = to.container;
  if (const Crop& crop = coding.crop; crop != Crop{}) {
    to.drop(warning::metadata_dropped,
            fmt::format("the container's crop of the picture, so {} columns and {} rows more are shown",
                        crop.left + crop.right, crop.top + crop.bottom));
  }
  if (coding.dynamic_hdr.contains(dolby_vision) && !keeps_dolby_vision(container, coding.has_dolby_record)) {
    to.drop(warning::metadata_dropped, "the Dolby Vision record, so players show the video beneath it");
  }
  if (source.hdr && !coding.has_coded_colour && !holds_picture_metadata(container)) {
    to.drop(warning::metadata_dropped,
            fmt::format("the mark of the video as HDR, which {} cannot hold", container.name()));
  }
  if (coding.separate_alpha && !container.is_matroska()) {
    to.drop(warning::transparency_dropped,
            fmt::format("the video's transparency, which {} cannot hold", container.name()));
  }
}

VideoSettings settings_of_copy(const VideoTrack& source) {
  const auto width = static_cast<std::uint32_t>(std::lround(source.width * value_of(source.pixel_aspect)));
  const bool on_side = turns_on_side(source.orientation);
  return {.codec = Codec::copy,
          .width = on_side ? source.height : width,
          .height = on_side ? width : source.height,
          .bit_depth = source.bit_depth};
}

}  // namespace tidepool::pipeline
