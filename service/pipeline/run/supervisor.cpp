#include "service/pipeline/run/supervisor.h"

#include <algorithm>

#include <fmt/format.h>

#include "gst-plugin/support/messages.h"
#include "pool/backends/host/system.h"
#include "service/pipeline/backends/gpu_backend.h"
#include "service/pipeline/run/stall_detector.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

constexpr auto poll_interval = 50ms;
constexpr auto progress_interval = 200ms;
// Recalled loans need this long to come back, so no wait for memory times out sooner.
constexpr std::chrono::milliseconds recall_time = 2s;
// The rest of the progress is for checking and publishing the outputs.
constexpr double most_fraction = 0.99;

}  // namespace

Supervisor::Supervisor(const JobPlan& plan, const RunOptions& options, JobReservation& reservation)
    : plan_(plan),
      options_(options),
      reservation_(reservation),
      memory_(reservation, plan.effective, options.owns_process),
      waits_(std::max(options.wait_timeout, recall_time)) {
  report_.warnings = plan.warnings;
}

Result<> Supervisor::run(Transcoder& transcoder) {
  StallDetector watch{options_.stall_timeout};
  // A wait for memory has its own timeout, so each sample that finds one counts as progress.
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
    Result<> status =
        (message ? handle_message(message.get()) : Result<>{})
            .and_then([&] { return watch_memory(); })
            .and_then([&] { return waits_.look(Clock::now() - start_, memory_.usage().waiting); });
    measure(transcoder);
    if (!status) {
      announce();
      return fail(reservation_.for_whole_job(std::move(status.error())));
    }
    waits += memory_.usage().waiting ? 1 : 0;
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

Result<> Supervisor::handle_message(GstMessage* message) {
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) {
    const Error error = interpret_error(message);
    const GpuBackend* backend = backend_for_engine(plan_.effective.engine);
    return fail(backend == nullptr ? error
                                   : backend->diagnose(error, GST_ELEMENT(GST_MESSAGE_SRC(message)), plan_,
                                                       reservation_.budget()));
  }
  if (auto own = gst::parse_report(message); own && own->shortfall) {
    Error why = fail(errc::budget_busy, own->message).value();
    why.shortfall = own->shortfall;
    if (options_.on_wait) {
      options_.on_wait(reservation_.for_whole_job(why));
    }
    waits_.explain(std::move(why));
  }
  note(interpret_warning(message));
  return {};
}

Result<> Supervisor::watch_memory() {
  return memory_.sample().map([&] {
    for (const auto& [domain, bytes] : memory_.usage().unplanned) {
      note(Warning{warning::plan_exceeded,
                   fmt::format("the job was seen to use more {} memory than was planned; the excess is "
                               "charged to the budget",
                               domain.name())});
    }
  });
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
  const auto repeats = [&](const Warning& earlier) {
    const bool names_a_part =
        warning->code.ends_with("_dropped") || warning->code == warning::channels_reduced;
    return names_a_part ? earlier == *warning : earlier.code == warning->code;
  };
  if (warning && std::ranges::none_of(report_.warnings, repeats)) {
    report_.warnings.push_back(std::move(*warning));
  }
}

}  // namespace tidepool::pipeline
