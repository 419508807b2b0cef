#include "service/pipeline/drawing/drawing_memory.h"

#include <algorithm>

#include "service/pipeline/drawing/ass_renderer.h"
#include "service/pipeline/drawing/side_inputs.h"
#include "service/pipeline/drawing/subtitle_burner.h"
#include "service/pipeline/input/containers/container_header.h"
#include "service/pipeline/input/details.h"
#include "service/pipeline/storage/storage.h"

namespace tidepool::pipeline {
namespace {

/// libass, FreeType, HarfBuzz and fontconfig, with the pages of the installed fonts that they touch.
constexpr Bytes libass_bytes = mib(6);
/// A renderer's list of the installed fonts, its open fonts and its cache of outlines.
constexpr Bytes ass_renderer_bytes = mib(3);

/// libavutil pads a picture's rows and columns.
Bytes padded_sprite_pixels(PixelSize size) {
  constexpr int padding = 64;
  return Bytes{PixelSize{size.width + padding, size.height + padding / 2}.area()};
}

/// A sprite has four bytes for each pixel, and its copy in the video's format has two and a half samples.
Bytes drawn_sprite_bytes(PixelSize size, const Picture& picture) {
  return padded_sprite_pixels(size) * (picture.bit_depth > 8 ? 9 : 7);
}

/// While an image is scaled it is also held as planar RGB, and zimg keeps the rows under its filter in
/// floating point. It rounds their number up to a power of two.
Bytes overlay_scaling_bytes(PixelSize image, const PixelBox& box) {
  constexpr std::uint64_t least_rows = 64;
  const std::uint64_t longest = std::max(image.width, image.height);
  const std::uint64_t rows =
      std::uint64_t{8} * std::max(image.height / box.height, image.width / box.width) + least_rows;
  const Bytes filter_rows{std::min(rows * longest, 2 * image.area() + least_rows * longest) * 20};
  return padded_sprite_pixels(image) * 4 + filter_rows + padded_sprite_pixels({box.width, box.height}) * 8;
}

/// The images are decoded one at a time, and only their scaled forms are kept.
Bytes overlay_bytes(const MediaInfo& input, std::span<const Rendition> renditions) {
  Bytes kept;
  Bytes decoding;
  for (const Rendition& rendition : renditions) {
    for (const Overlay& overlay : rendition.settings.overlays.value_or(std::vector<Overlay>{})) {
      const ProbedSideInput& probed = probed_side_inputs(input).images.at(overlay.image);
      const PixelBox box = place_overlay(overlay, probed.image, rendition.picture);
      kept += drawn_sprite_bytes({box.width, box.height}, rendition.picture);
      decoding = std::max(decoding, probed.memory + overlay_scaling_bytes(probed.image, box));
    }
  }
  return kept + decoding;
}

/// A second demuxer on the input, with its index, its probe's decoders and the packets that it reads ahead.
Bytes track_reader_bytes(const MediaInfo& input) {
  constexpr Bytes bounded_index = kib(1152);
  const InputDetails& details = details_of(input);
  Bytes bytes =
      details.memory.probing() + bounded_index + std::min(input.size, mib(8)) + kib(832) * input.audio.size();
  bytes += details.seek_memory;
  for (const auto& [stream, packets] : details.packets) {
    const Bytes index = index_entry_bytes * static_cast<std::uint64_t>(std::min(packets.count, 1e15));
    bytes += details.unbounded_index ? index : std::min(index, bounded_index);
  }
  return bytes;
}

/// libass copies each font, and each renderer opens all of them.
Bytes attached_font_bytes(const MediaInfo& input, std::size_t renderers) {
  Bytes all;
  Bytes largest;
  for (const Attachment& attachment : details_of(input).attachments) {
    if (attachment.is_font) {
      all += Bytes{attachment.size} + kib(128) * renderers;
      largest = std::max(largest, Bytes{attachment.size});
    }
  }
  return all + largest;
}

/// What the burning of subtitles needs, by the terms of the plan.
struct BurnMemory {
  Bytes reader;
  Bytes pictures;
  Bytes fonts;
  Bytes renderers;

  /// Adds one track or file, which the pictures in `views` share.
  void add(const BurnedSubtitles& burned, const MediaInfo& input, const std::vector<Picture>& views) {
    const ProbedSideInput* file =
        burned.track ? nullptr : &probed_side_inputs(input).subtitles.at(burned.file);
    const CueKind kind = burned_cue_kind(burned, input);
    reader += file != nullptr ? file->memory + file->header * views.size() : track_reader_bytes(input);
    for (const Picture& picture : views) {
      // Subtitles may cover the whole picture. Beside their sprites there are libass's masks for the outline,
      // the shadow and the letters, or a bitmap's padded copy.
      const PixelSize size{static_cast<int>(picture.width), static_cast<int>(picture.height)};
      pictures += drawn_sprite_bytes(size, picture) + padded_sprite_pixels(size) * 4;
      // Text is composited on a canvas first.
      pictures += kind == CueKind::bitmap ? Bytes{} : padded_sprite_pixels(size) * 4;
    }
    if (kind == CueKind::bitmap) {
      // There are five pages and the decoder's objects with a byte for each pixel, and one page as RGB.
      pictures += Bytes{largest_canvas(input)} * 11;
      return;
    }
    pictures += (ass_cache_bytes + most_event_bytes(kind)) * views.size();
    fonts += kind == CueKind::styled ? attached_font_bytes(input, views.size()) : Bytes{};
    renderers += ass_renderer_bytes * views.size();
  }
};

BurnMemory burn_memory(const MediaInfo& input, std::span<const Rendition> renditions) {
  std::map<std::pair<std::optional<std::uint32_t>, std::filesystem::path>, std::vector<Picture>> views;
  for (const Rendition& rendition : renditions) {
    if (const auto& burned = rendition.settings.burn_subtitles) {
      views[{burned->track, burned->file}].push_back(rendition.picture);
    }
  }
  BurnMemory memory;
  for (const auto& [burned, pictures] : views) {
    memory.add({burned.first, burned.second}, input, pictures);
  }
  return memory;
}

/// A store keeps the downloaded ranges and the connection of each URL until the job ends.
Bytes remote_side_input_bytes(const ProbedSideInputs& probed) {
  Bytes bytes;
  for (const auto* files : {&probed.images, &probed.subtitles}) {
    for (const auto& [path, file] : *files) {
      bytes += Location{path}.is_local() ? Bytes{} : std::min(file.size * 2, remote_input_bytes) + mib(2);
    }
  }
  return bytes;
}

}  // namespace

Result<std::vector<StageOverhead>> drawing_overheads(const Job& job, const MediaInfo& input,
                                                     std::span<const Rendition> renditions) {
  return check_drawings(job, input).map([&] {
    const BurnMemory burning = burn_memory(input, renditions);
    const auto for_data = [](const char* stage, const char* why, Bytes bytes) {
      return StageOverhead{.stage = stage, .reason = why, .bytes = bytes, .follows_data = true};
    };
    std::vector<StageOverhead> overheads{
        for_data("overlays", reason::codec, overlay_bytes(input, renditions)),
        for_data("burned subtitles", reason::queue, burning.reader),
        for_data("burned subtitles", reason::codec, burning.pictures),
        for_data("attached fonts", reason::process, burning.fonts),
        for_data("remote side inputs", reason::queue, remote_side_input_bytes(probed_side_inputs(input))),
        // What it touches of the installed fonts depends on the text's script.
        for_data("libass", reason::process,
                 burning.renderers == Bytes{} ? Bytes{} : libass_bytes + burning.renderers)};
    std::erase_if(overheads, [](const StageOverhead& held) { return held.bytes == Bytes{}; });
    return overheads;
  });
}

}  // namespace tidepool::pipeline
