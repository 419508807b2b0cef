#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <tidepool/pipeline/job.h>

#include "service/pipeline/storage/package.h"

namespace tidepool::pipeline {

/// An output format. Each list holds names with spaces between them, and the first name is the default.
struct Container {
  /// The timestamp that is shifted to zero in this format.
  enum class Start {
    /// The first picture or audio sample. An edit list hides the samples that only prime a decoder.
    content,
    first_shown,
    first_decoded,
  };

  std::string_view extensions;
  /// The name of libavformat's muxer.
  const char* muxer;
  /// The media type that an object store serves the output with.
  const char* content_type;
  std::string_view video;
  /// FFmpeg's names. Those for which `audio_codec_of` has no result can only be copied.
  std::string_view audio;
  /// Text subtitles in any other format are converted to the first of these.
  std::string_view subtitles;
  Start start = Start::first_decoded;
  bool one_track = false;
  /// Null for a single file.
  const PackageFormat* package = nullptr;

  /// Whether the output is a manifest with a folder of CMAF segments, which may hold several renditions.
  [[nodiscard]] bool is_package() const { return package != nullptr; }
  [[nodiscard]] bool holds_text() const { return !subtitles.empty() && !subtitles.starts_with("dvb_"); }
  /// Whether the format's index has an entry for every packet.
  [[nodiscard]] bool has_sample_tables() const { return is_muxed_by("mp4") || is_muxed_by("mov"); }
  [[nodiscard]] bool is_matroska() const { return is_muxed_by("matroska") || is_muxed_by("webm"); }
  /// Whether the format is one that is made for browsers, as every package is.
  [[nodiscard]] bool is_for_browsers() const { return is_muxed_by("mp4") || is_muxed_by("webm"); }
  [[nodiscard]] bool holds_timecode() const {
    return is_matroska() || (has_sample_tables() && !is_package());
  }
  /// Whether the format can mark video as 360-degree or 3D.
  [[nodiscard]] bool holds_projection() const { return is_matroska() || is_muxed_by("mp4"); }
  /// A storyboard's extension passes this test too, so callers must rule out image outputs first.
  [[nodiscard]] bool is_subtitle_file() const { return video.empty() && audio.empty() && holds_text(); }
  /// Whether the extension itself asks for one audio or subtitle track, so that leaving out the other kinds
  /// of track needs no warning. The manual promises that warning for `.aac`, `.m4a` and `.mka`.
  [[nodiscard]] bool is_extract() const {
    return is_subtitle_file() || (one_track && !audio.empty() && !is_muxed_by("adts"));
  }
  /// `codec` is one that can be encoded.
  [[nodiscard]] bool holds(AudioCodec codec) const;
  [[nodiscard]] bool is_muxed_by(std::string_view name) const { return muxer == name; }
  /// The first extension, which names the format in messages.
  [[nodiscard]] std::string_view name() const;
  /// What `Codec::automatic` means.
  [[nodiscard]] Codec usual_codec() const;
  [[nodiscard]] AudioCodec usual_audio_codec() const;
};

/// Finds the format by the extension, in any letter case. The result is null for an unknown extension.
[[nodiscard]] const Container* container_of(const std::filesystem::path& path);
/// All known extensions, or only those of packages, for messages.
[[nodiscard]] std::string container_extensions(bool only_packages = false);

/// The setting that encodes the audio codec which FFmpeg calls `name`, if there is one.
[[nodiscard]] std::optional<AudioCodec> audio_codec_of(std::string_view name);
[[nodiscard]] inline bool is_lossless(AudioCodec codec) {
  return codec == AudioCodec::flac || codec == AudioCodec::pcm;
}

[[nodiscard]] bool lists(std::string_view list, std::string_view name);
[[nodiscard]] std::string_view first_in(std::string_view list);

/// The settings of each of an output's renditions, or of its one video, with the codec chosen. The output's
/// container must be known.
[[nodiscard]] std::vector<VideoSettings> videos_of(const Output& output);

}  // namespace tidepool::pipeline
