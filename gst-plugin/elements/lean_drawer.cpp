#include <algorithm>
#include <list>

#include <gst/video/gstvideofilter.h>

#include "gst-plugin/codecs/lean/sprite_blender.h"
#include "gst-plugin/elements/elements.h"
#include "gst-plugin/elements/glue.h"
#include "gst-plugin/support/messages.h"

namespace tidepool::gst {
namespace {

/// Implements `leandraw`. GstBaseTransform serialises the calls.
class LeanDrawer {
 public:
  explicit LeanDrawer(GstVideoFilter* element) : element_(element) {}

  codecs::SpriteSource source;

  void set_info(GstCaps* /*input*/, GstVideoInfo* /*from*/, GstCaps* /*output*/, GstVideoInfo* /*to*/) {
    blenders_.clear();
  }

  GstFlowReturn draw(GstVideoFrame* frame) {
    if (!source) {
      return GST_FLOW_OK;
    }
    const Result<> drawn =
        source(GST_BUFFER_PTS(frame->buffer)).and_then([&](const std::vector<codecs::Sprite>& sprites) {
          return draw_all(sprites, *frame);
        });
    return drawn ? GST_FLOW_OK : post_flow_error(element_, drawn.error());
  }

  void stop() { blenders_.clear(); }

 private:
  Result<> draw_all(const std::vector<codecs::Sprite>& sprites, GstVideoFrame& frame) {
    // The old sprites are freed first, so that they never take memory beside the new ones.
    blenders_.remove_if([&](const codecs::SpriteBlender& blender) {
      return std::ranges::none_of(sprites,
                                  [&](const codecs::Sprite& sprite) { return blender.draws(sprite); });
    });
    Result<> drawn;
    for (const codecs::Sprite& sprite : sprites) {
      drawn =
          drawn.and_then([&] { return blender_for(sprite); }).and_then([&](codecs::SpriteBlender* blender) {
            return blender->draw_on(frame);
          });
    }
    return drawn;
  }

  Result<codecs::SpriteBlender*> blender_for(const codecs::Sprite& sprite) {
    const auto known = std::ranges::find_if(
        blenders_, [&](const codecs::SpriteBlender& blender) { return blender.draws(sprite); });
    if (known != blenders_.end()) {
      return &*known;
    }
    return codecs::SpriteBlender::create(sprite, element_->in_info).map([&](codecs::SpriteBlender made) {
      return &blenders_.emplace_back(std::move(made));
    });
  }

  GstVideoFilter* const element_;
  std::list<codecs::SpriteBlender> blenders_;
};

using Self = ElementInstance<GstVideoFilter, LeanDrawer>;

void init_class(gpointer type_class, gpointer /*data*/) noexcept {
  static_cast<GObjectClass*>(type_class)->finalize = Self::finalize<gst_video_filter_get_type>;
  const char* caps = "video/x-raw,format={I420,I420_10LE},width=[1,16384],height=[1,16384]";
  describe_class(type_class, caps, caps, "Lean drawer", "Filter/Effect/Video",
                 "Draws a job's overlays and subtitles in place, with libavfilter");
  auto* transform_class = static_cast<GstBaseTransformClass*>(type_class);
  transform_class->transform = nullptr;
  transform_class->stop = Self::forward<&LeanDrawer::stop>;
  auto* filter_class = static_cast<GstVideoFilterClass*>(type_class);
  filter_class->set_info = Self::forward<&LeanDrawer::set_info>;
  filter_class->transform_frame_ip = Self::forward_flow<&LeanDrawer::draw>;
}

}  // namespace

void set_sprite_source(GstElement* element, codecs::SpriteSource source) {
  Self::of(element).source = std::move(source);
}

bool register_lean_drawer(GstPlugin* plugin) {
  return Self::register_element(plugin, drawing_factory, "GstLeanDraw", GST_TYPE_VIDEO_FILTER, init_class,
                                Self::init);
}

}  // namespace tidepool::gst
