#include <algorithm>
#include <numeric>

#include <tidepool/pipeline/run.h>

#include "service/pipeline/replanner.h"
#include "service/pipeline/supervisor.h"

namespace tidepool {
namespace {

using namespace pipeline;

Result<> open_writers(const Job& job, const std::stop_token& stop, std::deque<Writer>& writers) {
  for (std::uint32_t index = 0; index < job.outputs.size(); ++index) {
    const Output& output = job.outputs[index];
    auto target = container_of(output.path)->is_hls() ? hls_target(output, stop) : file_target(output, stop);
    if (!target) {
      return fail(Place{index}.locate(std::move(target.error())));
    }
    writers.emplace_back(std::move(*target), output, index);
  }
  return {};
}

/// Runs the pipeline and takes it down.
Result<Transcoder::Outcome> write(const Blueprint& blueprint, std::deque<Writer>& writers,
                                  Allowance& allowance, const RunOptions& options, Supervisor& supervisor) {
  Replanner replanner{blueprint, allowance, options.wait_timeout};
  return Transcoder::create(blueprint, writers, allowance.budget(), options.stop)
      .and_then([&](std::unique_ptr<Transcoder> transcoder) {
        if (GstElement* decoder = transcoder->video_decoder()) {
          replanner.watch(decoder);
        }
        const Result<> ended = supervisor.run(*transcoder);
        replanner.cancel();
        return ended.and_then([&] { return transcoder->conclude(); });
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

/// All or none. Those that replace nothing go first, since only they can be taken back.
Result<> publish(std::deque<Writer>& writers, const Job& job) {
  std::vector<std::size_t> order(writers.size());
  std::iota(order.begin(), order.end(), 0);
  const auto replacing =
      std::ranges::partition(order, [&](std::size_t index) {
        std::error_code ignored;
        return !job.outputs[index].overwrite || !std::filesystem::exists(job.outputs[index].path, ignored);
      }).begin();
  for (auto next = order.begin(); next != order.end(); ++next) {
    if (auto published = writers[*next].publish(); !published) {
      std::for_each(order.begin(), std::min(next, replacing),
                    [&](std::size_t index) { writers[index].withdraw(); });
      return published;
    }
  }
  return {};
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
  Supervisor supervisor{plan, options, **allowance};
  std::deque<Writer> writers;
  return open_writers(plan.job, options.stop, writers)
      .and_then([&] { return write(*blueprint, writers, **allowance, options, supervisor); })
      .and_then([&](const Transcoder::Outcome& outcome) {
        return finish(writers, outcome.frames).and_then([&](std::vector<Report::File> files) {
          return publish(writers, plan.job).map([&] {
            return supervisor.finish(std::move(files), outcome.warnings);
          });
        });
      });
}

Result<Report> transcode(const Job& job, const RunOptions& options) {
  return plan_job(job, options.stop).and_then([&](const JobPlan& plan) {
    return run_job(fit_plan(plan, options.budget ? options.budget->limits() : Limits::automatic()), options);
  });
}

}  // namespace tidepool
