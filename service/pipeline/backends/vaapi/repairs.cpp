#include "service/pipeline/backends/vaapi/repairs.h"

#include <memory>
#include <mutex>
#include <optional>

#include "gst-plugin/pool/memory/va.h"
#include "service/pipeline/graph/graph.h"
#include "service/pipeline/graph/repairs.h"

namespace tidepool::pipeline {

void keep_first_fields(GstElement* deinterlacer, const VideoTrack& source) {
  // Both probes run on the element's one streaming thread.
  const auto input_duration = std::make_shared<std::optional<GstClockTime>>();
  add_probe(deinterlacer, "sink", GST_PAD_PROBE_TYPE_BUFFER,
            [input_duration](GstPad* /*pad*/, GstPadProbeInfo& info) {
              *input_duration = GST_BUFFER_DURATION(GST_PAD_PROBE_INFO_BUFFER(&info));
              return GST_PAD_PROBE_OK;
            });
  add_probe(deinterlacer, "src", GST_PAD_PROBE_TYPE_BUFFER,
            [input_duration](GstPad* /*pad*/, GstPadProbeInfo& info) {
              const auto duration = std::exchange(*input_duration, std::nullopt);
              if (!duration) {
                return GST_PAD_PROBE_DROP;
              }
              info.data = gst_buffer_make_writable(GST_PAD_PROBE_INFO_BUFFER(&info));
              GST_BUFFER_DURATION(GST_PAD_PROBE_INFO_BUFFER(&info)) = *duration;
              return GST_PAD_PROBE_OK;
            });
  complete_format(deinterlacer, source);
}

void pace_decoder(GstElement* decoder) {
  // iHD 23.1 answers a wait by looking up each picture decoded since the last, and reads past its table of
  // surfaces if one is gone. So the waits end with the first surface that is destroyed.
  struct Surfaces {
    std::mutex mutex;
    bool all_there = true;
  };
  const auto surfaces = std::make_shared<Surfaces>();
  add_probe(decoder, "src", GST_PAD_PROBE_TYPE_BUFFER,
            [surfaces, frames = 0U](GstPad* /*pad*/, GstPadProbeInfo& info) mutable {
              static const GQuark watched = g_quark_from_static_string("tidepool-paced");
              GstBuffer* frame = GST_PAD_PROBE_INFO_BUFFER(&info);
              if (auto* surface = GST_MINI_OBJECT_CAST(gst_buffer_peek_memory(frame, 0));
                  gst_mini_object_get_qdata(surface, watched) == nullptr) {
                gst_mini_object_set_qdata(surface, watched, new std::shared_ptr{surfaces}, [](gpointer data) {
                  const std::unique_ptr<std::shared_ptr<Surfaces>> shared{
                      static_cast<std::shared_ptr<Surfaces>*>(data)};
                  const std::scoped_lock lock{(*shared)->mutex};
                  (*shared)->all_there = false;
                });
              }
              const std::scoped_lock lock{surfaces->mutex};
              if (++frames % decoder_pace == 0 && surfaces->all_there) {
                gst::wait_for_surface(frame);
              }
              return GST_PAD_PROBE_OK;
            });
}

}  // namespace tidepool::pipeline
