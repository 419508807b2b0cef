#include "service/pipeline/drawing/drawings.h"

#include <algorithm>

#include <fmt/format.h>

#include "gst-plugin/support/introspect.h"
#include "service/pipeline/drawing/side_inputs.h"
#include "service/pipeline/drawing/still_image.h"
#include "service/pipeline/drawing/subtitle_burner.h"
#include "service/pipeline/input/details.h"
#include "service/pipeline/spec/drawing_settings.h"
#include "service/pipeline/storage/file_source.h"
#include "service/pipeline/storage/stores.h"
#include "service/pipeline/tracks/video_output.h"

namespace tidepool::pipeline {
namespace {

class ReadCountingSource final : public Source {
 public:
  ReadCountingSource(std::shared_ptr<Source> source, std::atomic<std::uint64_t>& reads)
      : source_(std::move(source)), reads_(reads) {}

  [[nodiscard]] std::optional<Bytes> size() const override { return source_->size(); }
  [[nodiscard]] Result<std::size_t> read(Bytes offset, std::span<char> into,
                                         const std::stop_token& stop) override {
    ++reads_;
    return source_->read(offset, into, stop);
  }

 private:
  std::shared_ptr<Source> source_;
  std::atomic<std::uint64_t>& reads_;
};

SideInput first_side_input(const Job& job, const std::filesystem::path& path, bool is_subtitles) {
  const std::vector<SideInput> all = side_inputs_of(job);
  const auto found = std::ranges::find_if(
      all, [&](const SideInput& side) { return side.path == path && side.is_subtitles == is_subtitles; });
  return found == all.end() ? SideInput{path, {}, is_subtitles} : *found;
}

/// The input stands in for the file of a track, with the field that first asks for that track.
SideInput origin_of_burn(const Job& job, const BurnedSubtitles& burned) {
  if (!burned.track) {
    return first_side_input(job, burned.file, true);
  }
  SideInput origin{job.input, {}, true};
  for_each_video_of(job, [&](const VideoSettings& video, const std::string& field) {
    if (origin.field.empty() && video.burn_subtitles == burned) {
      origin.field = field + "/burn_subtitles/track";
    }
  });
  return origin;
}

}  // namespace

struct Drawings::OpenedSubtitles {
  BurnedSubtitles asked;
  SideInput origin;
  std::unique_ptr<Source> file;
  std::unique_ptr<SubtitleBurner> burner;

  /// A failure to read a track is the input's own.
  [[nodiscard]] Error locate(Error error) const {
    const bool is_unread = error.is(errc::input_changed) || error.is(errc::input_unreadable);
    return asked.track && is_unread ? error : origin.locate(std::move(error));
  }
};

Drawings::Drawings(const JobPlan& plan, Root root, std::shared_ptr<Source> input, std::stop_token stop)
    : plan_(plan), root_(std::move(root)), input_(std::move(input)), stop_(std::move(stop)) {}

Drawings::~Drawings() = default;

Result<std::shared_ptr<Source>> Drawings::open_side_input(const SideInput& side) const {
  const ProbedSideInputs& all = probed_side_inputs(plan_.input);
  const ProbedSideInput& probed = (side.is_subtitles ? all.subtitles : all.images).at(side.path);
  return open_input(root_, side.path, stop_)
      .and_then([&](std::shared_ptr<Source> file) -> Result<std::shared_ptr<Source>> {
        if (file->version() != probed.version || file->size() != probed.size) {
          return fail(changed_error(shown(side.path)));
        }
        return file;
      });
}

Result<codecs::Sprite> Drawings::load_overlay(const Overlay& overlay, const Picture& picture) const {
  const SideInput side = first_side_input(plan_.job, overlay.image, false);
  const std::string name = shown(side.path);
  const ProbedSideInput& probed = probed_side_inputs(plan_.input).images.at(side.path);
  const PixelBox box = place_overlay(overlay, probed.image, picture);
  return open_side_input(side)
      .and_then([&](const std::shared_ptr<Source>& file) {
        return read_still_image(*file, name, {{probed.memory}, name, {}}, stop_);
      })
      .and_then([&](const StillImage& image) {
        return codecs::scaled_sprite(*image.picture, box.width, box.height);
      })
      .map([&](std::shared_ptr<AVFrame> pixels) {
        return codecs::Sprite{std::move(pixels), box.left, box.top, overlay.opacity};
      })
      .map_error([&](Error error) {
        return side.locate(error.is(probe_needs_room) ? changed_error(name) : std::move(error));
      });
}

Result<Drawings::OpenedSubtitles*> Drawings::subtitles_for(const BurnedSubtitles& burned) {
  for (const auto& known : subtitles_) {
    if (known->asked == burned) {
      return known.get();
    }
  }
  const SideInput origin = origin_of_burn(plan_.job, burned);
  const auto file = burned.track ? input_ : open_side_input(origin);
  if (!file) {
    return fail(origin.locate(file.error()));
  }
  auto opened = std::make_unique<OpenedSubtitles>(
      OpenedSubtitles{burned, origin, std::make_unique<ReadCountingSource>(*file, reads_)});
  const std::string name = shown(origin.path);
  const bool allow_damaged = plan_.job.allow_damaged;
  return (burned.track
              ? CueReader::of_track(*opened->file, name, plan_.input, *burned.track, plan_.job.trim, stop_)
              : CueReader::of_file(*opened->file, name, plan_.input, {}, stop_))
      .and_then([&](CueReader cues) -> Result<std::unique_ptr<SubtitleBurner>> {
        if (cues.kind() == CueKind::bitmap) {
          return make_bitmap_burner(std::move(cues), name, allow_damaged);
        }
        return make_text_burner(std::move(cues), name, allow_damaged, {*input_, stop_},
                                details_of(plan_.input).attachments);
      })
      .map_error([&](Error error) { return opened->locate(std::move(error)); })
      .map([&](std::unique_ptr<SubtitleBurner> burner) {
        opened->burner = std::move(burner);
        return subtitles_.emplace_back(std::move(opened)).get();
      });
}

Result<> Drawings::attach(const Rendition& rendition, std::span<GstElement* const> branch) {
  if (!has_drawings(rendition.settings)) {
    return {};
  }
  const auto element = std::ranges::find(branch, gst::drawing_factory, gst::factory_of);
  if (element == branch.end()) {
    return fail(errc::internal, "the plan has no element that draws");
  }
  const AvLog log;
  std::vector<codecs::Sprite> overlays;
  for (const Overlay& overlay : rendition.settings.overlays.value_or(std::vector<Overlay>{})) {
    Result<codecs::Sprite> sprite = load_overlay(overlay, rendition.picture);
    if (!sprite) {
      return fail(std::move(sprite.error()));
    }
    overlays.push_back(std::move(*sprite));
  }
  if (!rendition.settings.burn_subtitles) {
    gst::set_sprite_source(*element, [overlays](GstClockTime /*time*/) { return overlays; });
    return {};
  }
  return subtitles_for(*rendition.settings.burn_subtitles).map([&](const OpenedSubtitles* subtitles) {
    const std::size_t view = subtitles->burner->add_view(SourceGeometry::of(*plan_.input.video, rendition));
    gst::set_sprite_source(*element, [overlays, subtitles, view](GstClockTime time) {
      return subtitles->burner->sprites_at(view, from_graph_time(time))
          .map([&](std::vector<codecs::Sprite> sprites) {
            sprites.insert(sprites.end(), overlays.begin(), overlays.end());
            return sprites;
          })
          .map_error([&](Error error) { return subtitles->locate(std::move(error)); });
    });
  });
}

Result<std::vector<Warning>> Drawings::conclude(std::vector<Warning> warnings) const {
  for (const auto& subtitles : subtitles_) {
    const Result<std::vector<Warning>> own = subtitles->burner->conclude();
    if (!own) {
      return fail(subtitles->locate(own.error()));
    }
    warnings.insert(warnings.end(), own->begin(), own->end());
  }
  return warnings;
}

}  // namespace tidepool::pipeline
