#include <atomic>
#include <optional>

#include <fmt/format.h>
#include <gst/video/gstvideofilter.h>

#include "gst-plugin/codecs/lean/deinterlacer.h"
#include "gst-plugin/elements/elements.h"
#include "gst-plugin/elements/glue.h"
#include "gst-plugin/support/filter_memory.h"
#include "gst-plugin/support/messages.h"

namespace tidepool::gst {
namespace {

using codecs::Deinterlacer;

const GstBaseTransformClass& base_class() {
  return *static_cast<GstBaseTransformClass*>(g_type_class_peek(GST_TYPE_VIDEO_FILTER));
}

/// Implements `leandeinterlace`. The output lags by one frame, so each frame that the base class queues is
/// swapped for the previous one, whose output is now ready. The base class then allocates a pooled buffer
/// with that frame's timestamps and metas. Everything but `query` runs on the streaming thread, or while that
/// is stopped.
class LeanDeinterlacer {
 public:
  explicit LeanDeinterlacer(GstVideoFilter* element) : element_(element), transform_(&element->element) {
    gst_base_transform_set_qos_enabled(transform_, FALSE);
  }

  void set_info(GstCaps* /*input*/, GstVideoInfo* from, GstCaps* /*output*/, GstVideoInfo* /*to*/) {
    const bool interlaced = GST_VIDEO_INFO_IS_INTERLACED(from);
    gst_base_transform_set_passthrough(transform_, interlaced ? FALSE : TRUE);
    filters_ = interlaced && Deinterlacer::supports(*from);
    const GstClockTime latency = filters_ && from->fps_n > 0
                                     ? gst_util_uint64_scale_int_ceil(GST_SECOND, from->fps_d, from->fps_n)
                                     : 0;
    if (latency_.exchange(latency) != latency) {
      gst_element_post_message(GST_ELEMENT_CAST(element_),
                               gst_message_new_latency(GST_OBJECT_CAST(element_)));
    }
  }

  bool propose_allocation(GstQuery* decided, GstQuery* query) {
    if (base_class().propose_allocation(transform_, decided, query) == FALSE) {
      return false;
    }
    if (filters_ && gst_query_get_n_allocation_pools(query) > 0) {
      GstBufferPool* proposed = nullptr;
      guint size = 0;
      gst_query_parse_nth_allocation_pool(query, 0, &proposed, &size, nullptr, nullptr);
      gst_query_set_nth_allocation_pool(query, 0, adopt(proposed).get(), size,
                                        codecs::deinterlacer_held_frames + 1, 0);
    }
    return true;
  }

  GstFlowReturn generate_output(GstBuffer** output) {
    if (!filters_ || transform_->queued_buf == nullptr) {
      return base_class().generate_output(transform_, output);
    }
    auto frame = adopt(std::exchange(transform_->queued_buf, nullptr));
    if (const GstFlowReturn flow = GST_BUFFER_IS_DISCONT(frame.get()) ? drain() : GST_FLOW_OK;
        flow != GST_FLOW_OK) {
      return flow;
    }
    if (!deinterlacer_) {
      auto made = Deinterlacer::create(element_->in_info);
      if (!made) {
        return post_flow_error(element_, made.error());
      }
      deinterlacer_ = std::move(*made);
    }
    return advance(std::move(frame), output);
  }

  GstFlowReturn write(GstVideoFrame* from, GstVideoFrame* to) {
    GST_BUFFER_FLAG_UNSET(to->buffer, GST_VIDEO_BUFFER_FLAG_INTERLACED | GST_VIDEO_BUFFER_FLAG_TFF |
                                          GST_VIDEO_BUFFER_FLAG_RFF | GST_VIDEO_BUFFER_FLAG_ONEFIELD);
    if (!deinterlacer_) {
      return gst_video_frame_copy(to, from) != FALSE ? GST_FLOW_OK : GST_FLOW_ERROR;
    }
    deinterlacer_->write(*to);
    return GST_FLOW_OK;
  }

  bool sink_event(GstEvent* given) {
    auto event = adopt(given);
    if (GST_EVENT_TYPE(given) == GST_EVENT_FLUSH_STOP) {
      deinterlacer_.reset();
    } else if (ends_sequence(given)) {
      // If the push fails, the next frame reports it. At EOS there is no next frame, so post the error here.
      if (const GstFlowReturn flow = drain();
          flow == GST_FLOW_NOT_NEGOTIATED && GST_EVENT_TYPE(given) == GST_EVENT_EOS) {
        post_flow_error(element_, fail(errc::frames_lost, "the last frame was not taken").value());
      }
    }
    return base_class().sink_event(transform_, event.release()) != FALSE;
  }

  bool query(GstPadDirection direction, GstQuery* query) {
    if (base_class().query(transform_, direction, query) == FALSE) {
      return false;
    }
    if (direction == GST_PAD_SRC && GST_QUERY_TYPE(query) == GST_QUERY_LATENCY) {
      gboolean live = FALSE;
      GstClockTime least = 0;
      GstClockTime most = 0;
      gst_query_parse_latency(query, &live, &least, &most);
      const GstClockTime own = latency_;
      gst_query_set_latency(query, live, least + own, GST_CLOCK_TIME_IS_VALID(most) ? most + own : most);
    }
    return true;
  }

  void stop() { deinterlacer_.reset(); }

 private:
  [[nodiscard]] bool ends_sequence(GstEvent* event) const {
    switch (GST_EVENT_TYPE(event)) {
      case GST_EVENT_CAPS: {
        GstCaps* caps = nullptr;
        gst_event_parse_caps(event, &caps);
        const auto current = adopt(gst_pad_get_current_caps(transform_->sinkpad));
        return !current || gst_caps_is_equal(current.get(), caps) == FALSE;
      }
      case GST_EVENT_STREAM_START:
      case GST_EVENT_SEGMENT:
      case GST_EVENT_SEGMENT_DONE:
      case GST_EVENT_GAP:
      case GST_EVENT_EOS:
        return true;
      default:
        return false;
    }
  }

  GstFlowReturn advance(Owned<GstBuffer> frame, GstBuffer** output) {
    auto ready = deinterlacer_->advance(std::move(frame));
    if (!ready) {
      deinterlacer_.reset();
      return post_flow_error(element_, ready.error());
    }
    transform_->queued_buf = ready->release();
    return base_class().generate_output(transform_, output);
  }

  GstFlowReturn drain() {
    GstBuffer* output = nullptr;
    const GstFlowReturn flow = deinterlacer_ ? advance(nullptr, &output) : GST_FLOW_OK;
    auto last = adopt(output);
    deinterlacer_.reset();
    return flow == GST_FLOW_OK && last ? gst_pad_push(transform_->srcpad, last.release()) : flow;
  }

  GstVideoFilter* const element_;
  GstBaseTransform* const transform_;
  /// False for progressive input, and for interlaced frames that are too small to filter and are copied
  /// instead.
  bool filters_ = false;
  std::atomic<GstClockTime> latency_ = 0;
  std::optional<Deinterlacer> deinterlacer_;
};

using Self = ElementInstance<GstVideoFilter, LeanDeinterlacer>;

GstCaps* transform_caps(GstBaseTransform* /*element*/, GstPadDirection direction, GstCaps* caps,
                        GstCaps* filter) {
  return changed_caps(caps, filter, [&](GstStructure* fields) {
    gst_structure_remove_fields(fields, "interlace-mode", "field-order", nullptr);
    if (direction == GST_PAD_SINK) {
      gst_structure_set(fields, "interlace-mode", G_TYPE_STRING, "progressive", nullptr);
    }
  });
}

void init_class(gpointer type_class, gpointer /*data*/) noexcept {
  static_cast<GObjectClass*>(type_class)->finalize = Self::finalize<gst_video_filter_get_type>;
  const char* progressive = "video/x-raw,interlace-mode=progressive";
  describe_class(type_class,
                 fmt::format("{};video/x-raw,format={},interlace-mode={{interleaved,mixed}}", progressive,
                             codecs::decoded_formats),
                 progressive, "Lean deinterlacer", "Filter/Effect/Video/Deinterlace",
                 "Makes one progressive frame of each interlaced one, with libavfilter's bwdif");
  auto* transform_class = static_cast<GstBaseTransformClass*>(type_class);
  transform_class->transform_caps = transform_caps;
  transform_class->propose_allocation = Self::forward<&LeanDeinterlacer::propose_allocation>;
  transform_class->generate_output = Self::forward_flow<&LeanDeinterlacer::generate_output>;
  transform_class->sink_event = Self::forward<&LeanDeinterlacer::sink_event>;
  transform_class->query = Self::forward<&LeanDeinterlacer::query>;
  transform_class->stop = Self::forward<&LeanDeinterlacer::stop>;
  auto* filter_class = static_cast<GstVideoFilterClass*>(type_class);
  filter_class->set_info = Self::forward<&LeanDeinterlacer::set_info>;
  filter_class->transform_frame = Self::forward_flow<&LeanDeinterlacer::write>;
}

}  // namespace

bool register_lean_deinterlacer(GstPlugin* plugin) {
  return Self::register_element(plugin, "leandeinterlace", "GstLeanDeinterlace", GST_TYPE_VIDEO_FILTER,
                                init_class, Self::init);
}

}  // namespace tidepool::gst
