#include "service/pipeline/output/container.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "service/pipeline/output/dash_layout.h"
#include "service/pipeline/output/hls_layout.h"

namespace tidepool::pipeline {
namespace {

using enum Container::Start;

constexpr std::string_view all_video = "h264 hevc av1 vp9";
constexpr std::string_view mp4_audio = "aac opus mp3 mp2 ac3 eac3 dts alac flac";
constexpr std::string_view matroska_audio =
    "aac opus mp3 mp2 ac3 eac3 dts truehd alac flac vorbis wavpack pcm_u8 pcm_s16le pcm_s16be pcm_s24le "
    "pcm_s24be pcm_s32le pcm_f32le pcm_f64le";
constexpr std::string_view wav_audio =
    "pcm_s16le pcm_u8 pcm_s24le pcm_s32le pcm_f32le pcm_f64le pcm_alaw pcm_mulaw";

constexpr auto containers = std::to_array<Container>({
    {".mp4 .m4v", "mp4", "video/mp4", all_video, mp4_audio, "mov_text", content},
    {".m4a", "mp4", "audio/mp4", "", mp4_audio, "", content},
    {".mov", "mov", "video/quicktime", "h264 hevc",
     "aac mp3 mp2 ac3 eac3 alac pcm_u8 pcm_s16le pcm_s16be pcm_s24le pcm_s24be pcm_s32le pcm_f32le pcm_f64le",
     "mov_text", content},
    {".mkv", "matroska", "video/x-matroska", all_video, matroska_audio,
     "subrip ass webvtt dvd_subtitle dvb_subtitle hdmv_pgs_subtitle", first_shown},
    {".mka", "matroska", "audio/x-matroska", "", matroska_audio, "", first_shown},
    {".webm", "webm", "video/webm", "vp9 av1", "opus vorbis", "webvtt", first_shown},
    {".ts .m2ts .mts", "mpegts", "video/mp2t", "h264 hevc", "aac opus mp3 mp2 ac3 eac3 dts",
     "dvb_subtitle dvb_teletext"},
    {".m3u8", "mp4", hls::playlist_type, all_video, "aac opus mp3 ac3 eac3", "webvtt", first_decoded, false,
     &hls::package_format},
    {".mpd", "mp4", dash::manifest_type, all_video, "aac opus mp3 ac3 eac3", "webvtt", first_decoded, false,
     &dash::package_format},
    {".h264 .264", "h264", unknown_content_type, "h264", "", "", first_decoded, true},
    {".h265 .265 .hevc", "hevc", unknown_content_type, "hevc", "", "", first_decoded, true},
    {".ivf", "ivf", unknown_content_type, "vp9 av1", "", "", first_shown, true},
    {".obu", "obu", unknown_content_type, "av1", "", "", first_decoded, true},
    {".aac", "adts", "audio/aac", "", "aac", "", first_decoded, true},
    {".mp3", "mp3", "audio/mpeg", "", "mp3", "", first_decoded, true},
    {".ac3", "ac3", "audio/ac3", "", "ac3", "", first_decoded, true},
    {".flac", "flac", "audio/flac", "", "flac", "", first_decoded, true},
    {".wav", "wav", "audio/wav", "", wav_audio, "", first_decoded, true},
    {".opus", "opus", "audio/ogg", "", "opus", "", content, true},
    {".vtt", "webvtt", "text/vtt", "", "", "webvtt", first_shown, true},
    {".srt", "srt", "application/x-subrip", "", "", "subrip", first_shown, true},
    {".jpg .jpeg", "", "image/jpeg"},
    {".png", "", "image/png"},
    {".webp", "", "image/webp"},
    {".gif", "", "image/gif"},
});

}  // namespace

bool lists(std::string_view list, std::string_view name) {
  for (; !list.empty(); list.remove_prefix(std::min(first_in(list).size() + 1, list.size()))) {
    if (first_in(list) == name) {
      return true;
    }
  }
  return false;
}

std::string_view first_in(std::string_view list) { return list.substr(0, list.find(' ')); }

std::string_view Container::name() const { return first_in(extensions); }

Codec Container::usual_codec() const { return from_name<Codec>(first_in(video)).value_or(Codec::h264); }

AudioCodec Container::usual_audio_codec() const {
  return audio_codec_of(first_in(audio)).value_or(AudioCodec::none);
}

bool Container::holds(AudioCodec codec) const {
  return lists(audio, codec == AudioCodec::pcm ? "pcm_s16le" : name_of(codec));
}

std::optional<AudioCodec> audio_codec_of(std::string_view name) {
  return name.starts_with("pcm_") ? AudioCodec::pcm : from_name<AudioCodec>(name);
}

const Container* container_of(const std::filesystem::path& path) {
  std::string extension = path.extension().string();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto* found = std::ranges::find_if(
      containers, [&](const Container& known) { return lists(known.extensions, extension); });
  return found == containers.end() ? nullptr : found;
}

std::string container_extensions(bool only_packages) {
  std::string all;
  for (const Container& container : containers) {
    if (!only_packages || container.package != nullptr) {
      all.append(all.empty() ? "" : " ").append(container.extensions);
    }
  }
  return all;
}

std::vector<VideoSettings> videos_of(const Output& output) {
  const VideoSettings usual{.codec = container_of(output.path)->usual_codec()};
  const VideoSettings base = overlaid(usual, output.video);
  std::vector<VideoSettings> videos(std::max<std::size_t>(output.renditions.size(), 1), base);
  std::ranges::transform(output.renditions, videos.begin(),
                         [&](const VideoSettings& own) { return overlaid(usual, overlaid(base, own)); });
  return videos;
}

}  // namespace tidepool::pipeline
