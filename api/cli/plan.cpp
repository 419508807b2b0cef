#include <algorithm>

#include <fmt/format.h>

#include "api/cli/commands.h"
#include "api/cli/crash_report.h"
#include "api/cli/job_root.h"
#include "api/cli/terminal.h"
#include "service/jobs/forms.h"
#include "service/jobs/worker/local.h"
#include "service/pipeline/files/address.h"

namespace tidepool::cli {
namespace {

std::string count_of(std::size_t count, std::string_view thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

std::string describe_subtitles(std::size_t tracks) {
  return tracks == 0 ? "" : ", " + count_of(tracks, "subtitle track");
}

std::string describe(const MediaInfo& input) {
  const std::string others =
      count_of(input.audio.size(), "audio track") + describe_subtitles(input.subtitles.size());
  if (!input.video) {
    return "no video, " + others;
  }
  const VideoTrack& video = *input.video;
  return fmt::format("{} {}x{} {}-bit {}, {}", video.codec, video.width, video.height, video.bit_depth,
                     video.chroma, others);
}

std::string describe(const EffectiveOutput& output) {
  std::vector<std::string> tracks;
  const auto add_video = [&](const VideoSettings& video) {
    tracks.push_back(
        fmt::format("{} {}x{}", name_of(video.codec), video.width.value_or(0), video.height.value_or(0)));
  };
  if (!output.video) {
    tracks.emplace_back("no video");
  } else if (output.renditions.empty()) {
    add_video(*output.video);
  }
  std::ranges::for_each(output.renditions, add_video);
  for (const EffectiveAudio& audio : output.audio) {
    tracks.push_back(fmt::format("{} in {}",
                                 audio.codec == AudioCodec::copy ? "copied audio" : name_of(audio.codec),
                                 count_of(audio.channels, "channel")));
  }
  return fmt::format("{}{}", fmt::join(tracks, ", "), describe_subtitles(output.subtitles.size()));
}

/// One domain's terms and sums. The host's include those of an integrated GPU.
std::string table(const jobs::Assessment& found, const Domain& domain, Bytes limit) {
  const Plan& memory = found.plan.memory;
  const auto label = [&](const Term& term) {
    std::string reason = term.reason;
    std::ranges::replace(reason, '_', ' ');
    return fmt::format("{}: {}{}{}", term.stage, reason,
                       term.kind == Term::Kind::headroom ? " (headroom)" : "",
                       term.domain == domain ? "" : " (GPU)");
  };
  std::size_t width = 40;
  for (const Term& term : memory.terms) {
    width = std::max(width, label(term).size());
  }
  const auto row = [&](const std::string& name, const std::string& frames, const std::string& size) {
    return fmt::format("{:<{}}  {:>6}  {:>10}\n", name, width + 2, frames, size);
  };
  std::string text = '\n' + row(domain.name() + " memory", "frames", "size");
  for (const Term& term : memory.terms) {
    if (Demand{term.domain, term.bytes}[domain] > Bytes{}) {
      text +=
          row("  " + label(term), term.frames == 0 ? "" : std::to_string(term.frames), to_string(term.bytes));
    }
  }
  return text + row("floor: the least it can run in", "", to_string(memory.floor()[domain])) +
         row("planned: the most it will use", "", to_string(found.planned[domain])) +
         row("budget", "", to_string(limit));
}

void print_plan(const jobs::Assessment& found, const Limits& limits) {
  const Effective& effective = found.plan.effective;
  print_text(fmt::format("input   {}: {}\n", printable(pipeline::shown(found.plan.job.input)),
                         describe(found.plan.input)));
  for (std::size_t i = 0; i < effective.outputs.size(); ++i) {
    print_text(fmt::format("output  {}: {}\n", printable(found.plan.job.outputs.at(i).path),
                           describe(effective.outputs[i])));
  }
  print_text(fmt::format("engine  {}: {}\n", name_of(effective.engine), effective.reason));
  if (!effective.encoder.empty()) {
    print_text(fmt::format("video   {} to {}\n", effective.decoder, effective.encoder));
  }
  print_text(table(found, Domain::host(), limits.host));
  for (const auto& [domain, bytes] : found.planned) {
    if (!domain.is_host()) {
      print_text(table(found, domain, limits.device));
    }
  }
}

struct BudgetView {
  BudgetSnapshot now;
  StatedLimits given;

  [[nodiscard]] Limits limits() const {
    return {std::min(now.limits.host, given.host.value_or(now.limits.host)),
            std::min(now.limits.device, given.device.value_or(now.limits.device))};
  }
};

/// Planning states nothing in a named budget, since that would lower it for the others.
Result<BudgetView> budget_to_plan_for(const BudgetOptions& options) {
  return limits_from(options).and_then([&](const StatedLimits& given) {
    return budget_from(options.name ? BudgetOptions{.name = options.name} : options)
        .map([&](const Budget& budget) { return BudgetView{budget.snapshot(), given}; });
  });
}

}  // namespace

Result<> plan_command(const JobOptions& options) {
  const Result<BudgetView> budget = budget_to_plan_for(options.budget);
  const Result<jobs::Assessment> found = budget.and_then([&](const BudgetView& view) {
    return job_from(options).and_then([&](const Job& job) {
      const CrashReport crash{options.json ? error_json : CrashReport::Form{}};
      return root_for(job)
          .and_then([&](const pipeline::Root& root) { return jobs::assess(job, view.limits(), {}, root); })
          .map([&](jobs::Assessment assessment) {
            assessment.plan.job = job;  // As it was asked for, not as it was fitted.
            assessment.fit = assessment.fit.map_error(
                [&](const Error& error) { return jobs::with_limit_setter(error, view.now, view.given); });
            return assessment;
          });
    });
  });
  if (!found) {
    if (options.json) {
      print_json(error_json(found.error()));
    }
    return fail(found.error());
  }
  say_warnings(found->plan.warnings);
  if (options.json) {
    print_json(jobs::plan_json(found->plan, found->planned, found->fit));
  } else {
    print_plan(*found, budget->limits());
  }
  return found->fit;
}

}  // namespace tidepool::cli
