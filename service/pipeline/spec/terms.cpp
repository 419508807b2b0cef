#include <algorithm>
#include <array>

#include <tidepool/pipeline/plan.h>

#include "service/pipeline/backends/gpu_vendor.h"

namespace tidepool {
namespace {

struct Explanation {
  /// The end of the stage's name, before any picture size, so that `dec` matches every decoder. An empty one
  /// matches any stage.
  std::string_view stage;
  std::string_view reason;
  std::string_view text;
};

constexpr std::string_view waiting_in_software =
    "frames that wait in the encoder (lookahead, b_frames, threads)";

constexpr std::string_view coded_in_software = "compressed frames on their way out of the encoder";

// The first entry that matches is used.
constexpr auto explanations = std::to_array<Explanation>({
    {"tidepool", reason::process, "the program, GStreamer and the codec libraries"},
    {"remote client", reason::process, "the HTTP client, with TLS and its certificates"},
    {"remote input", reason::queue, "the parts of the input that are downloaded ahead"},
    {"coded video", reason::queue, "compressed data that waits for the decoder, or to be written"},
    {"copied video", reason::queue, "compressed frames on their way from the input to an output"},
    {"audio", reason::codec, "audio decoders and encoders"},
    {"audio", reason::queue, "decoded audio whose uneven timestamps are being smoothed"},
    {"loudness", reason::codec, "the meters, limiters and trial encoders that normalise the loudness"},
    {"container index", reason::process,
     "the files' sample tables, which grow with their length, and tags and cover art"},
    {"large frames", reason::process, "the input's largest frames, as they are read and looked at"},
    {"libavfilter", reason::process,
     "FFmpeg's filter library, for deinterlacing, tone mapping, drawing or loudness"},
    {"overlays", reason::codec, "the overlays' images, as they are decoded and at each size that is drawn"},
    {"burned subtitles", reason::queue,
     "the subtitle file, or a second reader of the input that looks ahead for cues"},
    {"burned subtitles", reason::codec, "the cues around the current frame, and their pictures at each size"},
    {"libass", reason::process, "the library that draws text, and the installed fonts that it uses"},
    {"attached fonts", reason::process, "the input's fonts, with which ASS subtitles are drawn"},
    {"remote side inputs", reason::queue, "the downloaded parts of overlays and subtitle files"},
    {"GPU driver", reason::driver, "the GPU's driver and runtime, loaded into the process"},
    {"upload", reason::driver, "buffers and programs that copy frames to the GPU"},
    {"models", reason::measured, "what earlier jobs of this kind used here beyond the other terms"},
    {"models", reason::margin, "a safety margin, until a job of this kind has been measured here"},
    {"tee", reason::declared, "the frame being handed to each output's branch"},

    {"picker", reason::in_flight, "the latest frame, until the next shows whether an output takes it"},
    {"skipped video", reason::queue,
     "compressed video that waits until it is known whether a picture needs it"},
    {"download", reason::driver, "the copies through which the CPU reads frames from the GPU"},
    {"tone mapping", reason::driver, "the driver's tables and frames for turning HDR into SDR"},
    {"pictures", reason::codec, "the encoder of the pictures, and the largest that it may make"},
    {"pictures", reason::in_flight, "the sprite sheet being filled"},
    {"pictures", reason::queue, "the list of the pictures, until they are published"},

    {"dec", reason::references, "earlier pictures that later ones are decoded from"},
    {"dec", reason::threads, "pictures that the decoder's threads are working on"},
    {"dec", reason::in_flight, "the frame being decoded"},
    {"dec", reason::codec, "the decoder's tables and working memory"},
    {"dec", reason::driver, "the driver's state and input buffers for decoding"},

    {"deinterlace", reason::references, "neighbouring frames, from which missing lines are filled in"},
    {"deinterlace", reason::in_flight, "the frame being deinterlaced"},
    {"deinterlace", {}, "the deinterlacer's own frames and state"},
    {"tonemap", reason::in_flight, "the frame being turned from HDR to SDR"},
    {"tonemap", {}, "the tone mapper's colour table and working memory"},
    {"convert", reason::codec, "the scaler's coefficients and scratch rows, for each slice of a frame"},
    {"filter threads", reason::process, "the threads that filter the slices of a frame"},
    {"postproc", reason::driver, "the driver's state for scaling and converting"},

    {"leanx264enc", reason::lookahead, waiting_in_software},
    {"leanx265enc", reason::lookahead, waiting_in_software},
    {"leanav1enc", reason::lookahead, waiting_in_software},
    {"leanx264enc", reason::coded_buffers, coded_in_software},
    {"leanx265enc", reason::coded_buffers, coded_in_software},
    {"leanav1enc", reason::coded_buffers, coded_in_software},
    {"leanvp9enc", reason::coded_buffers, coded_in_software},
    {"enc", reason::references, "frames that later ones are predicted from (ref_frames)"},
    {"enc", reason::codec, "the encoder's reference pictures, tables and threads"},
    {"enc", reason::driver, "the driver's state and motion data for encoding"},

    {{}, reason::lookahead, "what the encoder keeps of frames that it studies ahead (lookahead)"},
    {{}, reason::reordering, "frames that wait for a later one to be coded first (b_frames)"},
    {{}, reason::async_depth, "frames that the GPU is encoding at once (async_depth)"},
    {{}, reason::reconstruction, "the encoder's own pictures, as a player will decode them"},
    {{}, reason::coded_buffers, "buffers that the GPU writes compressed frames to"},
    {{}, reason::driver_cache, "a freed surface that the driver keeps for reuse"},
    {{}, reason::queue, "spare frames that keep the stages busy, if the budget has room"},
    {{}, reason::in_flight, "the frame being scaled, converted or rotated"},
});

}  // namespace

std::string_view explanation_of(const Term& term) {
  for (const pipeline::GpuVendor* vendor : pipeline::gpu_vendors()) {
    if (const std::string_view text = vendor->explain(term); !text.empty()) {
      return text;
    }
  }
  std::string_view stage = term.stage;
  if (const std::size_t space = stage.find_last_not_of("0123456789x");
      space != std::string_view::npos && stage[space] == ' ') {
    stage = stage.substr(0, space);
  }
  const auto* found = std::ranges::find_if(explanations, [&](const Explanation& known) {
    return stage.ends_with(known.stage) && (known.reason.empty() || known.reason == term.reason);
  });
  return found == explanations.end() ? "memory that this stage holds" : found->text;
}

}  // namespace tidepool
