#include <algorithm>
#include <mutex>

#include <fmt/format.h>

#include "service/pipeline/backends/vaapi/driver_memory.h"
#include "service/pipeline/backends/vaapi/vaapi.h"
#include "service/pipeline/graph/graph.h"

namespace tidepool::pipeline::vaapi {
namespace {

constexpr unsigned decoder_pace = 3;

/// Makes the decoder wait for the GPU every `decoder_pace` frames. The driver allocates a bitstream buffer
/// for each frame that the decoder is ahead of the GPU, up to 16, and the decoder gets that far ahead while
/// it fills a lookahead.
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

class VaDecoder final : public DecoderProvider {
 public:
  explicit VaDecoder(const VaGpu& gpu) : gpu_(gpu) {}

  [[nodiscard]] FrameMemory memory() const override { return FrameMemory::device; }

  [[nodiscard]] std::string obstacle(const VideoTrack& source) const override {
    const Coding& coding = coding_of(source);
    if (coding.separate_alpha) {
      return "it is the CPU that decodes the alpha channel";
    }
    if (source.chroma != "4:2:0" || source.bit_depth > 10 ||
        !accepts(factory_for(source), coding.parsed_caps) ||
        !is_installed(gpu_.element(source.interlaced ? "deinterlace" : "postproc"))) {
      return fmt::format("the GPU cannot decode {}{}-bit {} {} at {}x{}",
                         source.interlaced ? "interlaced " : "", source.bit_depth, source.chroma,
                         source.codec, source.width, source.height);
    }
    return {};
  }

  [[nodiscard]] Result<DecoderStage> plan(const VideoRequest& request,
                                          std::span<const EncoderStage> encoders) const override {
    const VideoTrack& source = request.source;
    ElementSpec element{factory_for(source)};
    std::uint32_t frames_ahead = 2;
    for (const EncoderStage& encoder : encoders) {
      const EncoderConfig& config = encoder.config;
      frames_ahead = std::max(frames_ahead, *config.async_depth + *config.lookahead + *config.b_frames);
    }
    // VP9 and AV1 are not paced. They can show a picture whose context is gone, and iHD 23.1 crashes on a
    // wait for it.
    if (std::ranges::any_of(encoders, runs_ahead, &EncoderStage::config) &&
        (source.codec == "h264" || source.codec == "hevc")) {
      element.prepare = pace_decoder;
      frames_ahead = decoder_pace;
    }
    return DecoderStage{.element = element,
                        .output = gpu_.surfaces({source.width, source.height, source.bit_depth}),
                        .holds = {{element.factory, reason::references, source.decoder_frames}},
                        .overheads = {{gpu_.domain, element.factory, reason::driver,
                                       decoder_bytes(gpu_, source, frames_ahead)}}};
  }

 private:
  [[nodiscard]] std::string factory_for(const VideoTrack& source) const {
    return gpu_.element(element_codec(source.codec) + "dec");
  }

  const VaGpu& gpu_;
};

}  // namespace

std::unique_ptr<DecoderProvider> decoder_on(const VaGpu& gpu) { return std::make_unique<VaDecoder>(gpu); }

}  // namespace tidepool::pipeline::vaapi
