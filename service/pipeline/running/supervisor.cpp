#include "service/pipeline/running/supervisor.h"

#include <algorithm>

#include <fmt/core.h>

#include "gst-plugin/lib/memory/va.h"
#include "gst-plugin/lib/messages.h"
#include "pool/backends/drm/render_node.h"
#include "pool/backends/host/system.h"
#include "service/pipeline/running/bus_messages.h"
#include "service/pipeline/running/stall_watch.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

constexpr auto poll_interval = 50ms;
constexpr auto progress_interval = 200ms;
// However impatient the job, loans need this long to come back.
constexpr std::chrono::milliseconds recall_time = 2s;
// The rest stands for checking and publishing.
constexpr double most_fraction = 0.99;

/// GStreamer's va elements do not say why they failed, and the oneVPL runtime not always. Whether the GPU has
/// room for two more surfaces, while the job's are still there, tells a lack of memory from other faults.
Error blame_gpu(Error error, const JobPlan& plan, const Budget& budget) {
  if (plan.effective.engine == Engine::nvidia ||
      (!error.is(errc::transcode_failed) && !error.is(errc::gpu_failed))) {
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
                  : fail(errc::out_of_memory,
                         fmt::format("the GPU has run out of memory, with the job in {}. {}",
                                     describe(budget.snapshot(), drm::domain_of(plan.effective.device)),
                                     error.message))
                        .value();
}

}  // namespace

Supervisor::Supervisor(const JobPlan& plan, const RunOptions& options, Allowance& allowance)
    : plan_(plan),
      options_(options),
      allowance_(allowance),
      memory_(allowance, plan.effective.device, options.owns_process) {
  report_.warnings = plan.warnings;
}

Result<> Supervisor::run(Transcoder& transcoder) {
  StallWatch watch{options_.stall_timeout};
  // A wait for memory has a timeout of its own, so each look that finds one counts as movement.
  std::uint64_t waits = 0;
  auto reported = start_ - progress_interval;
  transcoder.start();
  while (!options_.stop.stop_requested()) {
    const auto message = transcoder.next_message(poll_interval);
    if (transcoder.ended()) {
      (void)watch_memory();  // Nothing is gained by stopping a job that has ended.
      measure(transcoder);
      return {};
    }
    Result<> well =
        (message ? hear(message.get()) : Result<>{}).and_then([&] { return watch_memory(); }).and_then([&] {
          return watch_wait();
        });
    measure(transcoder);
    if (!well) {
      announce();
      return fail(allowance_.for_whole_job(std::move(well.error())));
    }
    waits += waiting_since_ ? 1 : 0;
    if (watch.stalled(report_.progress.elapsed, transcoder.movement() + waits, host::processor_time())) {
      return fail(errc::stalled,
                  fmt::format("the job stopped making progress after {} frames", report_.progress.frames));
    }
    if (Clock::now() - reported >= progress_interval) {
      reported = Clock::now();
      announce();
    }
  }
  return fail(errc::cancelled, "cancelled");
}

Result<> Supervisor::hear(GstMessage* message) {
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) {
    Error error = interpret_error(message);
    return fail(plan_.effective.device.empty() ? error : blame_gpu(error, plan_, allowance_.budget()));
  }
  if (auto own = gst::parse_report(message); own && own->shortfall) {
    wait_reason_ = fail(errc::budget_busy, own->message).value();
    wait_reason_->shortfall = own->shortfall;
    if (options_.on_wait) {
      options_.on_wait(allowance_.for_whole_job(*wait_reason_));
    }
  }
  note(interpret_warning(message));
  return {};
}

Result<> Supervisor::watch_memory() {
  return memory_.look().map([&] {
    for (const auto& [domain, bytes] : allowance_.unplanned()) {
      note(Warning{warning::plan_exceeded,
                   fmt::format("the job was seen to use more {} memory than was planned; the excess is "
                               "charged to the budget",
                               domain.name())});
    }
  });
}

Result<> Supervisor::watch_wait() {
  const auto now = Clock::now();
  waiting_since_ = allowance_.is_waiting() ? std::optional{waiting_since_.value_or(now)} : std::nullopt;
  const auto waited =
      std::chrono::duration_cast<std::chrono::milliseconds>(now - waiting_since_.value_or(now));
  return wait_reason_ && waited > std::max(options_.wait_timeout, recall_time) ? fail(*wait_reason_)
                                                                               : Result<>{};
}

Report Supervisor::conclude(std::vector<Report::File> files, const std::vector<Warning>& warnings) {
  report_.outputs = std::move(files);
  for (const Warning& warning : warnings) {
    note(warning);
  }
  report_.progress.fraction = 1;
  measure_resources();
  return report_;
}

Report Supervisor::finish() {
  measure_resources();
  announce();
  return report_;
}

void Supervisor::measure(const Transcoder& transcoder) {
  const double before = report_.progress.fraction;
  report_.progress = transcoder.progress();
  report_.progress.fraction = std::clamp(report_.progress.fraction, before, most_fraction);
  measure_resources();
}

void Supervisor::measure_resources() {
  report_.progress.elapsed = Clock::now() - start_;
  report_.progress.memory = memory_.peak();
}

void Supervisor::announce() const {
  if (options_.on_progress) {
    options_.on_progress(report_.progress);
  }
}

void Supervisor::note(std::optional<Warning> warning) {
  if (warning && (warning->code == warning::track_dropped ||
                  std::ranges::count(report_.warnings, warning->code, &Warning::code) == 0)) {
    report_.warnings.push_back(std::move(*warning));
  }
}

}  // namespace tidepool::pipeline
