#include <algorithm>

#include <tidepool/pipeline/run.h>

#include "service/pipeline/replanner.h"
#include "service/pipeline/supervisor.h"
#include "service/pipeline/verify.h"

namespace tidepool {
namespace {

using namespace pipeline;

/// Runs the pipeline and stops it. The result is what the output should now hold.
Result<Contents> write(const Blueprint& blueprint, const StagedFile& output, Allowance& allowance,
                       const RunOptions& options, Supervisor& supervisor) {
  const MediaInfo& input = blueprint.plan.input;
  Replanner replanner{blueprint.plan, allowance, options.wait_timeout};
  const auto transcoder = Transcoder::create(blueprint, output, allowance.budget());
  if (!transcoder) {
    return fail(transcoder.error());
  }
  const Transcoder::Meters& meters = (*transcoder)->meters();
  if (input.video) {
    replanner.watch((*transcoder)->video_decoder());
  }
  const Result<> ended = supervisor.run(**transcoder);
  replanner.cancel();
  return ended.and_then([&]() -> Result<Contents> {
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
  Supervisor supervisor{plan, options, **allowance};
  return write(*blueprint, *staged, **allowance, options, supervisor).and_then([&](const Contents& contents) {
    return check_output(staged->file(), contents, options.stop)
        .and_then([&] { return staged->publish(output.overwrite); })
        .map([&] { return supervisor.finish({output.path, staged->size(), contents.video_frames}); });
  });
}

Result<Report> transcode(const Job& job, const RunOptions& options) {
  return plan_job(job, options.stop).and_then([&](const JobPlan& plan) {
    return run_job(fit_plan(plan, options.budget ? options.budget->limits() : Limits::automatic()), options);
  });
}

}  // namespace tidepool
