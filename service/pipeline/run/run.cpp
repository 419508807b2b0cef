#include <algorithm>

#include <tidepool/pipeline/run.h>

#include "service/pipeline/custody.h"
#include "service/pipeline/run/gpu_monitor.h"
#include "service/pipeline/run/replanner.h"
#include "service/pipeline/run/supervisor.h"
#include "service/pipeline/run/tmpfs_charge.h"
#include "service/pipeline/storage/delivery.h"

namespace tidepool {
namespace {

using namespace pipeline;

Result<> open_writers(const Job& job, std::span<const Destination> destinations, const std::stop_token& stop,
                      TmpfsCharge& tmpfs, std::deque<Writer>& writers) {
  for (std::uint32_t index = 0; index < job.outputs.size(); ++index) {
    const Output& output = job.outputs[index];
    const Destination& to = destinations[index];
    auto target = container_of(output.path)->is_hls() ? hls_target(to, output, stop) : file_target(to, stop);
    if (!target) {
      return fail(Place{index}.locate(std::move(target.error())));
    }
    const auto charge = [&tmpfs, &to](Bytes bytes) { return tmpfs.add(bytes, to); };
    writers.emplace_back(std::move(*target), to, index, is_on_tmpfs(to) ? charge : Writer::OnGrowth{});
  }
  return {};
}

/// Builds the GStreamer pipeline, runs it to its end and destroys it.
Result<Transcoder::Totals> write(const ExecutionPlan& plan, const Root& root, std::deque<Writer>& writers,
                                 JobReservation& reservation, const RunOptions& options,
                                 Supervisor& supervisor, Replanner& replanner) {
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

Result<std::vector<Report::File>> finish(std::deque<Writer>& writers, std::uint64_t frames) {
  std::vector<Report::File> files;
  for (Writer& writer : writers) {
    auto file = writer.finish(frames);
    if (!file) {
      return fail(std::move(file.error()));
    }
    files.push_back(std::move(*file));
  }
  return files;
}

Result<Receipt> stage(std::deque<Writer>& writers) {
  Receipt receipt;
  for (Writer& writer : writers) {
    auto staged = writer.stage();
    if (!staged) {
      return fail(std::move(staged.error()));
    }
    receipt.push_back(std::move(*staged));
  }
  return receipt;
}

Result<std::vector<Warning>> stage_and_publish(std::deque<Writer>& writers,
                                               std::span<const Destination> destinations,
                                               const Report& report, const RunContext& context,
                                               const std::stop_token& stop) {
  const Result<Receipt> allowed = stage(writers).and_then([&](Receipt receipt) {
    return (context.on_publish ? context.on_publish(report, print_receipt(receipt)) : Result<>{}).map([&] {
      return std::move(receipt);
    });
  });
  if (allowed) {
    return deliver(destinations, *allowed);
  }
  if (Remote* remote = context.root.remote()) {
    if (stop.stop_requested() || allowed.error().is(errc::cancelled)) {
      remote->hurry();
    }
    return fail(discard_after(allowed.error(), destinations));
  }
  return fail(allowed.error());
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
  if (Remote* remote = context.root.remote()) {
    remote->wait_out_outages(options.stop);
  }
  Supervisor supervisor{plan, options, **reservation};
  const std::vector<Destination> destinations = Destination::all_of(plan.job, context.root, context.job_id);
  TmpfsCharge tmpfs{**reservation, options};
  std::deque<Writer> writers;
  Replanner replanner{plan, **reservation, options.wait_timeout};
  Result<Report> outcome =
      open_writers(plan.job, destinations, options.stop, tmpfs, writers)
          .and_then([&] {
            return write(plan, context.root, writers, **reservation, options, supervisor, replanner);
          })
          .and_then([&](const Transcoder::Totals& written) {
            return finish(writers, written.frames).map([&](std::vector<Report::File> files) {
              return supervisor.conclude(std::move(files), written.warnings);
            });
          })
          .and_then([&](const Report& report) {
            return stage_and_publish(writers, destinations, report, context, options.stop);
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
