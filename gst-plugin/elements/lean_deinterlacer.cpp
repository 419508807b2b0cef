#include <atomic>
#include <cstdint>
#include <optional>

#include <fmt/format.h>
#include <gst/video/gstvideofilter.h>
extern "C" {
#include <libavutil/imgutils.h>
}

#include "gst-plugin/codecs/lean/libav.h"
#include "gst-plugin/codecs/lean/slice_threads.h"
#include "gst-plugin/elements/elements.h"
#include "gst-plugin/elements/glue.h"
#include "gst-plugin/elements/max_threads.h"
#include "gst-plugin/support/ffmpeg_versions.h"
#include "gst-plugin/support/filter_graph.h"
#include "gst-plugin/support/filter_memory.h"
#include "gst-plugin/support/messages.h"

// A frame with a plane of under 3 columns or 4 rows is copied, not filtered. The first field is the caps'
// field-order, or else each frame's flag.
namespace tidepool::gst {
namespace {

using codecs::AvPtr;
using codecs::FilterGraph;

/// bwdif's SIMD code reads each row in blocks of this many samples.
constexpr int block = 8;

bool has_whole_blocks(const GstVideoFrame& frame) {
  for (guint component = 0; component < GST_VIDEO_FRAME_N_COMPONENTS(&frame); ++component) {
    if (GST_VIDEO_FRAME_COMP_STRIDE(&frame, component) <
        GST_ROUND_UP_N(GST_VIDEO_FRAME_COMP_WIDTH(&frame, component), block) *
            GST_VIDEO_FRAME_COMP_PSTRIDE(&frame, component)) {
      return false;
    }
  }
  return true;
}

/// Deinterlaces a continuous sequence of frames with libavfilter's bwdif, one output for each input. A
/// frame's output is ready once the next frame has arrived or the sequence has ended.
class Deinterlacer {
 public:
  /// Whether frames are large enough to be filtered.
  [[nodiscard]] static bool supports(const GstVideoInfo& format);
  /// `format` must be one of `decoded_formats`.
  [[nodiscard]] static Result<Deinterlacer> create(const GstVideoInfo& format, std::uint32_t threads);

  /// Takes the next frame, or null to end the sequence. Returns the input frame whose output is now ready, if
  /// any.
  [[nodiscard]] Result<Owned<GstBuffer>> advance(Owned<GstBuffer> frame);
  /// Copies the ready output into `to`. Call it at most once for each frame that `advance` returns.
  void write(GstVideoFrame& to);

 private:
  Deinterlacer(const GstVideoInfo& format, codecs::Slicing slicing, FilterGraph graph)
      : format_(format), slicing_(slicing), graph_(std::move(graph)) {}
  [[nodiscard]] Result<AvPtr<AVFrame>> picture_of(GstBuffer* frame);

  GstVideoInfo format_;
  codecs::Slicing slicing_;
  FilterGraph graph_;
  std::int64_t frames_ = 0;
  Owned<GstBuffer> waiting_;
  AvPtr<AVFrame> ready_;
};

bool Deinterlacer::supports(const GstVideoInfo& format) {
  constexpr int min_columns = 3;
  constexpr int min_rows = 4;
  const guint smallest = GST_VIDEO_INFO_N_COMPONENTS(&format) - 1;
  return GST_VIDEO_INFO_COMP_WIDTH(&format, smallest) >= min_columns &&
         GST_VIDEO_INFO_COMP_HEIGHT(&format, smallest) >= min_rows;
}

Result<Deinterlacer> Deinterlacer::create(const GstVideoInfo& format, std::uint32_t threads) {
  const codecs::Slicing slicing{format.height, std::uint64_t{1} * format.width * format.height, threads};
  return FilterGraph::create(
             {codecs::pixel_format(GST_VIDEO_INFO_FORMAT(&format)), format.width, format.height},
             {{"bwdif", "mode=send_frame:parity=auto:deint=interlaced"}}, slicing.count())
      .map([&](FilterGraph graph) { return Deinterlacer{format, slicing, std::move(graph)}; });
}

Result<AvPtr<AVFrame>> Deinterlacer::picture_of(GstBuffer* frame) {
  auto mapped = MappedVideoFrame::map(format_, frame, GST_MAP_READ);
  if (!mapped) {
    return fail(errc::codec_failed, "a frame cannot be read");
  }
  // Read the flags from the mapping, which combines the caps' interlace mode with the buffer's flags.
  const GstVideoFrame& pixels = mapped->get();
  auto picture = codecs::picture_on(std::move(mapped));
  ffmpeg::set_fields(*picture, {GST_VIDEO_FRAME_IS_INTERLACED(&pixels), GST_VIDEO_FRAME_IS_TFF(&pixels)});
  picture->pts = frames_++;
  if (const int status = has_whole_blocks(pixels) ? 0 : av_frame_make_writable(picture.get()); status < 0) {
    return fail(codecs::av_error(status, "a frame cannot be copied"));
  }
  return picture;
}

Result<Owned<GstBuffer>> Deinterlacer::advance(Owned<GstBuffer> frame) {
  ready_.reset();
  auto filtered = (frame ? picture_of(frame.get()) : nullptr)
                      .and_then([&](AvPtr<AVFrame> picture) { return graph_.send(std::move(picture)); })
                      .and_then([&] { return graph_.receive(); });
  if (!filtered) {
    return fail(std::move(filtered.error()));
  }
  ready_ = std::move(*filtered);
  if (waiting_ && !ready_) {
    return fail(errc::frames_lost, "bwdif lost a frame");
  }
  return std::exchange(waiting_, std::move(frame));
}

void Deinterlacer::write(GstVideoFrame& to) {
  const auto picture = std::move(ready_);
  codecs::run_slices(slicing_.count(), [&](unsigned slice) {
    for (guint component = 0; component < GST_VIDEO_FRAME_N_COMPONENTS(&to); ++component) {
      const guint plane = GST_VIDEO_FRAME_COMP_PLANE(&to, component);
      const int first = GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(to.info.finfo, component, slicing_[slice].first);
      const int last = GST_VIDEO_FORMAT_INFO_SCALE_HEIGHT(to.info.finfo, component, slicing_[slice].last);
      const int stride = GST_VIDEO_FRAME_PLANE_STRIDE(&to, plane);
      av_image_copy_plane(
          static_cast<std::uint8_t*>(to.data[plane]) + std::ptrdiff_t{first} * stride, stride,
          picture->data[plane] + std::ptrdiff_t{first} * picture->linesize[plane], picture->linesize[plane],
          GST_VIDEO_FRAME_COMP_WIDTH(&to, component) * GST_VIDEO_FRAME_COMP_PSTRIDE(&to, component),
          last - first);
    }
  });
}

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

  MaxThreads max_threads;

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
      auto made = Deinterlacer::create(element_->in_info, max_threads.count());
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
  MaxThreads::install_alone<Self>(type_class);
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
