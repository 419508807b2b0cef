#include <algorithm>

#include <tidepool/pipeline/run.h>

#include "service/pipeline/output/output_set.h"
#include "service/pipeline/run/gpu_monitor.h"
#include "service/pipeline/run/replanner.h"
#include "service/pipeline/run/supervisor.h"
#include "service/pipeline/run_context.h"

namespace tidepool {
namespace {

using namespace pipeline;

/// Builds the GStreamer pipeline, runs it to its end and destroys it.
Result<std::vector<Warning>> write(const ExecutionPlan& plan, const Root& root,
                                   std::deque<OutputWriter>& writers, JobReservation& reservation,
                                   const RunOptions& options, Supervisor& supervisor, Replanner& replanner) {
  return Transcoder::create(plan, root, writers, reservation.budget(), options.stop)
      .and_then([&](std::unique_ptr<Transcoder> transcoder) {
        if (GstElement* decoder = transcoder->video_decoder()) {
          replanner.watch(decoder);
        }
        // Destroying the pipeline waits for its threads, so end the replanner's wait first, even if a
        // callback has thrown.
        const std::unique_ptr<Replanner, void (*)(Replanner*)> cancelled{
            &replanner, [](Replanner* own) { own->cancel(); }};
        return supervisor.run(*transcoder).and_then([&] { return transcoder->conclude(); });
      });
}

/// Records the peaks of a job that has succeeded, to correct later plans. A damaged input's peaks say nothing
/// about other jobs.
void record_peaks(const ExecutionPlan& plan, const MemoryMonitor& memory, const Report& report,
                  const Limits& limits) {
  if (std::ranges::count(report.warnings, warning::decode_errors, &Warning::code) > 0) {
    return;
  }
  const Demand floor = plan.memory.floor();
  const auto room_in = [&](const Domain& domain) { return limits.of(domain) - floor[domain]; };
  const MeasurementStore store = MeasurementStore::usual();
  for (const Calibration& calibration : plan.calibrations) {
    const Domain& domain = calibration.domain();
    if (std::optional<Observation> seen = memory.observation(domain)) {
      seen->representative &= report.progress.frames >= plan.warm_up_frames;
      seen->room = std::min(room_in(domain), room_in(domain.is_integrated() ? Domain::host() : domain));
      calibration.record(store, *seen);
    }
  }
}

Result<Report> run_plan(const RunContext& context, const ExecutionPlan& plan, const RunOptions& options) {
  auto reservation = check_outputs_in(context.root, plan.job, context.job_id, options.stop).and_then([&] {
    return JobReservation::reserve(plan, options);
  });
  if (!reservation) {
    return fail(reservation.error());
  }
  if (const Result<> room = await_gpu(plan, options); !room) {
    return fail(room.error());
  }
  context.root.wait_out_outages(options.stop);
  Supervisor supervisor{plan, options, **reservation};
  const auto charge_tmpfs = [&](Bytes bytes, const Destination& destination) {
    return (*reservation)
        ->charge_tmpfs(bytes, destination.shown_path(), {options.wait_timeout, options.stop});
  };
  const auto opened = OutputSet::open(plan.job, context.root, context.job_id, options.stop, charge_tmpfs);
  if (!opened) {
    return fail(opened.error());
  }
  OutputSet& outputs = **opened;
  Replanner replanner{plan, **reservation, options.wait_timeout};
  Result<Report> outcome =
      write(plan, context.root, outputs.writers(), **reservation, options, supervisor, replanner)
          .and_then([&](const std::vector<Warning>& warnings) {
            return outputs.finish().map([&](std::vector<Report::File> files) {
              return supervisor.conclude(std::move(files), warnings);
            });
          })
          .and_then([&](const Report& report) {
            return outputs.publish([&](const std::string& receipt) {
              return context.on_publish ? context.on_publish(report, receipt) : Result<>{};
            });
          })
          .map([&](const std::vector<Warning>& warnings) {
            Report report = supervisor.finish();
            report.warnings.insert(report.warnings.end(), warnings.begin(), warnings.end());
            return report;
          });
  if (outcome && !replanner.has_replanned()) {
    record_peaks(plan, supervisor.memory(), *outcome, (*reservation)->budget().limits());
  }
  return outcome;
}

}  // namespace

Result<Report> pipeline::run_in(const RunContext& context, const JobPlan& plan, const RunOptions& options) {
  return execution_plan_of(plan).and_then(
      [&](const ExecutionPlan& whole) { return run_plan(context, whole, options); });
}

Result<Report> run_job(const JobPlan& plan, const RunOptions& options) { return run_in({}, plan, options); }

}  // namespace tidepool
