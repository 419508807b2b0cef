#include "service/pipeline/plan/saved_probe.h"

#include "service/pipeline/drawing/side_inputs.h"
#include "service/pipeline/graph/element_spec.h"
#include "service/pipeline/input/coded/bitstream_stats.h"
#include "service/pipeline/plan/probe_findings.h"
#include "service/pipeline/run_context.h"
#include "service/pipeline/storage/file_stamp.h"
#include "service/pipeline/storage/stores.h"

namespace tidepool::pipeline {
namespace {

/// Empty if a change of the input could go unnoticed. A process opens a remote input only once, so this adds
/// no request to a probe or a run.
Result<std::string> input_stamp(const Root& root, const std::filesystem::path& input,
                                const std::stop_token& stop) {
  if (Location{input}.is_local()) {
    return file_stamp(root, input);
  }
  return open_input(root, input, stop).map([](const std::shared_ptr<Source>& file) {
    return file->version();
  });
}

}  // namespace

Result<MediaInfo> probe_inputs(const Root& root, const Job& job, const std::stop_token& stop,
                               const ProbeLimit& limit, SavedProbe* saved) {
  const Result<std::string> stamp = initialise().and_then(
      [&] { return saved == nullptr ? std::string{} : input_stamp(root, job.input, stop); });
  if (!stamp) {
    return fail(stamp.error());
  }
  const StatsScope scope = stats_scope_of(job);
  std::optional<ProbeFindings> known =
      stamp->empty() ? std::nullopt : ProbeFindings::parse(saved->findings, *stamp);
  const auto lacks_stats = [&] {
    return known->media.video && scope != StatsScope::none && !known->stats.contains(scope);
  };
  const auto save = [&] {
    if (!stamp->empty() && input_stamp(root, job.input, stop) == *stamp) {
      *saved = {known->print(*stamp), known->media, Location{job.input}.is_local() ? *stamp : ""};
    }
  };
  // Measuring opens the input with no ceiling of its own, so the probe must show that there is room for that.
  if (!known || (lacks_stats() && known->room > limit.room)) {
    Result<MediaInfo> probed = probe_in(root, job.input, stop, limit);
    if (!probed) {
      return probed;
    }
    known = {std::move(*probed), limit.room};
    save();
  }
  return probe_side_inputs(root, job, known->media, stop, limit)
      .and_then([&](MediaInfo input) -> Result<MediaInfo> {
        if (const auto stats = known->stats.find(scope); stats != known->stats.end()) {
          return with_bitstream_stats(std::move(input), stats->second);
        }
        return with_bitstream_stats(root, job, std::move(input), stop).map([&](MediaInfo measured) {
          if (lacks_stats()) {
            known->stats[scope] = stats_of(*measured.video);
            save();
          }
          return measured;
        });
      });
}

}  // namespace tidepool::pipeline
