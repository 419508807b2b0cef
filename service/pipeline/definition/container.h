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
