#include <memory>
#include <mutex>
#include <optional>

#include "gst-plugin/support/va.h"
#include "service/pipeline/backends/vaapi/workarounds.h"
#include "service/pipeline/graph/graph.h"
#include "service/pipeline/graph/workarounds.h"

namespace tidepool::pipeline::vaapi {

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
  complete_caps(deinterlacer, source);
}

void pace_decoder(GstElement* decoder) {
  // On a wait, iHD 23.1 looks up every picture decoded since the last wait, and reads past its table of
  // surfaces if one is gone. So pacing stops once any surface is destroyed.
  struct PacedSurfaces {
    std::mutex mutex;
    bool none_destroyed = true;
  };
  const auto surfaces = std::make_shared<PacedSurfaces>();
  add_probe(decoder, "src", GST_PAD_PROBE_TYPE_BUFFER,
            [surfaces, frames = 0U](GstPad* /*pad*/, GstPadProbeInfo& info) mutable {
              static const GQuark watched = g_quark_from_static_string("tidepool-paced");
              GstBuffer* frame = GST_PAD_PROBE_INFO_BUFFER(&info);
              if (auto* surface = GST_MINI_OBJECT_CAST(gst_buffer_peek_memory(frame, 0));
                  gst_mini_object_get_qdata(surface, watched) == nullptr) {
                gst_mini_object_set_qdata(surface, watched, new std::shared_ptr{surfaces}, [](gpointer data) {
                  const std::unique_ptr<std::shared_ptr<PacedSurfaces>> shared{
                      static_cast<std::shared_ptr<PacedSurfaces>*>(data)};
                  const std::scoped_lock lock{(*shared)->mutex};
                  (*shared)->none_destroyed = false;
                });
              }
              const std::scoped_lock lock{surfaces->mutex};
              if (++frames % decoder_pace == 0 && surfaces->none_destroyed) {
                gst::wait_for_surface(frame);
              }
              return GST_PAD_PROBE_OK;
            });
}

}  // namespace tidepool::pipeline::vaapi
