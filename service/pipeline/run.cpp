#include <algorithm>
#include <ctime>

#include <fmt/core.h>
#include <tidepool/pipeline/run.h>

#include "gst-plugin/lib/memory/va.h"
#include "pool/backends/host/system.h"
#include "service/pipeline/allowance.h"
#include "service/pipeline/gpu_watch.h"
#include "service/pipeline/stall_watch.h"
#include "service/pipeline/transcoder.h"
#include "service/pipeline/verify.h"

namespace tidepool {
namespace {

using namespace std::chrono_literals;
using namespace pipeline;
using Clock = std::chrono::steady_clock;

constexpr auto poll_interval = 50ms;
constexpr auto progress_interval = 200ms;
// The rest stands for checking and publishing.
constexpr double most_fraction = 0.99;

std::chrono::nanoseconds processor_time() {
  timespec time{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

/// GStreamer's va elements do not say why they failed, and the oneVPL runtime not always. Whether the GPU has
/// room for two more surfaces, while the job's are still there, tells a lack of memory from other faults.
Error blame_gpu(Error error, const JobPlan& plan) {
  if (!error.is(errc::transcode_failed) && !error.is(errc::gpu_failed)) {
    return error;
  }
  GstVideoInfo format;
  gst_video_info_set_format(&format, GST_VIDEO_FORMAT_P010_10LE, plan.input.video->width,
                            plan.input.video->height);
  auto surfaces = gst::VaDisplay::open(plan.effective.device).and_then([&](const gst::VaDisplay& display) {
    return gst::VaSurfaces::create(display, format);
  });
  const bool has_room =
      surfaces && surfaces->take().and_then([&](const auto& /*first*/) { return surfaces->take(); });
  return has_room ? fail(errc::gpu_failed, error.message).value()
                  : fail(errc::out_of_memory, "the GPU has run out of memory. " + error.message).value();
}

/// Follows a transcoder to its end, on the caller's thread.
class Supervisor {
 public:
  Supervisor(const JobPlan& plan, const RunOptions& options, Allowance& allowance)
      : plan_(plan), options_(options), allowance_(allowance) {
    report_.warnings = plan.warnings;
    if (!plan.effective.device.empty()) {
      gpu_.emplace(plan.effective.device);
    }
  }

  [[nodiscard]] Result<> run(const Transcoder& transcoder) {
    StallWatch watch{options_.stall_timeout};
    auto reported = start_ - progress_interval;
    transcoder.graph().play();
    while (!options_.stop.stop_requested()) {
      const auto message = transcoder.graph().next_message(poll_interval);
      measure(transcoder.meters());
      const GstMessageType type = message ? GST_MESSAGE_TYPE(message.get()) : GST_MESSAGE_UNKNOWN;
      if (type == GST_MESSAGE_EOS) {
        observe_gpu();
        return {};
      }
      if (type == GST_MESSAGE_ERROR) {
        Error error = transcoder.interpret_error(message.get());
        return fail(gpu_ ? blame_gpu(std::move(error), plan_) : error);
      }
      if (type == GST_MESSAGE_WARNING) {
        note(transcoder.interpret_warning(message.get()));
      }
      if (watch.stalled(report_.progress.elapsed, transcoder.movement(), processor_time())) {
        return fail(errc::stalled,
                    fmt::format("the job stopped making progress after {} frames", report_.progress.frames));
      }
      if (Clock::now() - reported >= progress_interval) {
        reported = Clock::now();
        observe_gpu();
        announce();
      }
    }
    return fail(errc::cancelled, "cancelled");
  }

  [[nodiscard]] Report finish(Report::File file) {
    report_.outputs.push_back(std::move(file));
    report_.progress.fraction = 1;
    measure_resources();
    announce();
    return report_;
  }

 private:
  void measure(const Transcoder::Meters& meters) {
    const MediaInfo& input = plan_.input;
    Progress& progress = report_.progress;
    progress.frames = meters.encoded_video.buffers();
    progress.position = input.video ? meters.encoded_video.end() : meters.encoded_audio.end();
    double fraction = 0;
    if (input.duration) {
      fraction = std::chrono::duration<double>{progress.position} / *input.duration;
    } else if (const auto demuxed = static_cast<double>(meters.demuxed.buffers()); demuxed > 0) {
      // The share of the file that has been read, times the share of that which has come out.
      fraction = static_cast<double>(meters.demuxed.bytes()) / static_cast<double>(input.size.count()) *
                 static_cast<double>(progress.frames + meters.encoded_audio.buffers()) / demuxed;
    }
    progress.fraction = std::clamp(fraction, progress.fraction, most_fraction);
    measure_resources();
  }

  void measure_resources() {
    report_.progress.elapsed = Clock::now() - start_;
    report_.progress.memory = {allowance_.budget().snapshot().peak_allocated, host::peak_resident_memory(),
                               gpu_ ? gpu_->peak() : std::nullopt};
  }

  void observe_gpu() {
    const auto observed = gpu_ ? gpu_->look() : std::nullopt;
    if (const auto corrected = observed ? allowance_.correct(gpu_->domain(), *observed) : Result<>{};
        !corrected) {
      note(Warning{"over_budget", fmt::format("the job uses {} of {}, which is more than was planned, and "
                                              "the budget has no room for the rest",
                                              to_string(*observed), gpu_->domain().name())});
    }
  }

  void announce() const {
    if (options_.on_progress) {
      options_.on_progress(report_.progress);
    }
  }

  /// Keeps the first warning of each kind.
  void note(std::optional<Warning> warning) {
    if (warning &&
        std::ranges::find(report_.warnings, warning->code, &Warning::code) == report_.warnings.end()) {
      report_.warnings.push_back(std::move(*warning));
    }
  }

  const JobPlan& plan_;
  const RunOptions& options_;
  Allowance& allowance_;
  std::optional<GpuWatch> gpu_;
  const Clock::time_point start_ = Clock::now();
  Report report_;
};

/// Runs the pipeline and stops it. The result is what the output should now hold.
Result<Contents> write(const Blueprint& blueprint, const StagedFile& output, const Budget& budget,
                       Supervisor& supervisor) {
  const MediaInfo& input = blueprint.plan.input;
  const auto transcoder = Transcoder::create(blueprint, output, budget);
  if (!transcoder) {
    return fail(transcoder.error());
  }
  const Transcoder::Meters& meters = (*transcoder)->meters();
  return supervisor.run(**transcoder).and_then([&]() -> Result<Contents> {
    if (input.video && meters.decoded_video.buffers() == 0) {
      // A GPU's decoder ends like this when it runs out of memory.
      return blueprint.plan.effective.device.empty()
                 ? fail(errc::input_corrupt, "not one frame of the video could be decoded", "/input")
                 : fail(errc::frames_lost, "the stream ended without one frame from the decoder");
    }
    const auto reached =
        std::max({meters.encoded_video.end(), meters.encoded_audio.end(), meters.unused.end()});
    return check_input_complete((*transcoder)->input(), input, reached).map([&] {
      return Contents{meters.decoded_video.buffers(), input.audio.size()};
    });
  });
}

}  // namespace

Result<Report> run_job(const JobPlan& plan, const RunOptions& options) {
  const auto blueprint =
      validate(plan.job).and_then(initialise).and_then([&] { return check_outputs(plan.job); }).and_then([&] {
        return make_blueprint(pinned_job(plan), plan.input);
      });
  auto allowance =
      blueprint.and_then([&](const Blueprint& made) { return Allowance::reserve(made.plan, options); });
  if (!allowance) {
    return fail(allowance.error());
  }
  const Output& output = plan.job.outputs.front();
  auto staged = StagedFile::create(output.path);
  if (!staged) {
    return fail(std::move(staged.error()));
  }
  Supervisor supervisor{plan, options, *allowance};
  return write(*blueprint, *staged, allowance->budget(), supervisor).and_then([&](const Contents& contents) {
    return check_output(staged->file(), contents, options.stop)
        .and_then([&] { return staged->publish(output.overwrite); })
        .map([&] { return supervisor.finish({output.path, staged->size(), contents.video_frames}); });
  });
}

Result<Report> transcode(const Job& job, const RunOptions& options) {
  return plan_job(job, options.stop).and_then([&](const JobPlan& plan) { return run_job(plan, options); });
}

}  // namespace tidepool
