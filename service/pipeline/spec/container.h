#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include <tidepool/pipeline/job.h>

namespace tidepool::pipeline {

/// A kind of file that is written. Its lists are of names with spaces between them, the usual one first.
struct Container {
  /// What its clock can start with.
  enum class Start {
    /// The first picture or sound; an edit list hides the samples that only prime a decoder.
    content,
    first_shown,
    first_decoded,
  };

  std::string_view extensions;
  /// libavformat's.
  const char* muxer;
  std::string_view video;
  /// Those of `aac` and `opus` are the ones that can be encoded; the rest can be copied.
  std::string_view audio;
  /// Text in any other form is converted to the first.
  std::string_view subtitles;
  Start start = Start::first_decoded;
  bool one_track = false;

  [[nodiscard]] bool is_hls() const { return extensions == ".m3u8"; }
  [[nodiscard]] bool holds_text() const { return !subtitles.empty() && !subtitles.starts_with("dvb_"); }
  /// Its index has an entry for every packet.
  [[nodiscard]] bool has_sample_tables() const { return is_muxed_by("mp4") || is_muxed_by("mov"); }
  [[nodiscard]] bool is_matroska() const { return is_muxed_by("matroska") || is_muxed_by("webm"); }
  [[nodiscard]] bool holds_timecode() const { return is_matroska() || (has_sample_tables() && !is_hls()); }
  /// It can mark video as 360-degree or 3D.
  [[nodiscard]] bool holds_projection() const { return is_matroska() || is_muxed_by("mp4"); }
  [[nodiscard]] bool is_muxed_by(std::string_view name) const { return muxer == name; }
  /// For messages.
  [[nodiscard]] std::string_view name() const;
  /// What `Codec::automatic` means.
  [[nodiscard]] Codec usual_codec() const;
  [[nodiscard]] AudioCodec usual_audio_codec() const;
};

/// By extension, in any letter case. Null for an unknown one.
[[nodiscard]] const Container* container_of(const std::filesystem::path& path);
/// For messages.
[[nodiscard]] std::string container_extensions();

[[nodiscard]] bool lists(std::string_view list, std::string_view name);
[[nodiscard]] std::string_view first_in(std::string_view list);

/// An output's videos as the job asks for them, each with its codec chosen: its renditions, or its one
/// video. Its container must be known.
[[nodiscard]] std::vector<VideoSettings> videos_of(const Output& output);

}  // namespace tidepool::pipeline
