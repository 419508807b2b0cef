#include "api/cli/client/views.h"

#include <algorithm>

#include <fmt/format.h>

#include "api/cli/output/progress.h"
#include "api/cli/output/summary.h"
#include "api/cli/output/table.h"
#include "api/cli/output/text.h"
#include "pool/text.h"
#include "service/wire/times.h"

namespace tidepool::cli {
namespace {

using enum Table::Column;
using jobs::State;

constexpr std::size_t bar_width = 12;
/// A narrower terminal gets no progress bars, to leave room for the output's name.
constexpr std::size_t least_for_bars = 100;
/// Only this many wait reasons are shown in full. The rest are cut to one line, to leave room on the screen.
constexpr std::size_t waits_in_full = 3;

std::string age_text(std::chrono::milliseconds age) {
  const auto seconds = std::max<std::int64_t>(age.count() / 1000, 0);
  for (const auto& [unit, length] : {std::pair{'d', 86'400}, std::pair{'h', 3600}, std::pair{'m', 60}}) {
    if (seconds / 2 >= length) {
      return fmt::format("{}{}", seconds / length, unit);
    }
  }
  return fmt::format("{}s", seconds);
}

std::string outputs_text(const RemoteJob& job) {
  const std::size_t count = job.outputs.size();
  return count == 0 ? "" : job.outputs.front() + (count > 1 ? fmt::format(" +{}", count - 1) : "");
}

std::string size_or_dash(Bytes size) { return size == Bytes{} ? "-" : to_string(size); }

std::string wait_text(const RemoteJob& job) {
  std::string reason = job.waits_for;
  std::ranges::replace(reason, '_', ' ');
  return fmt::format("({}) {}", reason, job.why_it_waits);
}

std::string figures_text(const jobs::MemoryFigures& figures, Bytes peak) {
  return fmt::format("{} floor, {} planned{}", to_string(figures.floor), to_string(figures.planned),
                     peak == Bytes{} ? "" : fmt::format(", {} at the peak", to_string(peak)));
}

std::string memory_table(const MemoryUse& memory, std::size_t width) {
  Table table{{cut, right, right, right, right, left}};
  table.add_row({"MEMORY", "BUDGET", "RESERVED", "ACCOUNTED", "OBSERVED"});
  for (const DomainUse& use : memory.domains) {
    const double share = static_cast<double>(use.reserved.count()) /
                         static_cast<double>(std::max(use.limit, Bytes{1}).count());
    table.add_row({use.name, to_string(use.limit), to_string(use.reserved), to_string(use.accounted),
                   use.observed ? to_string(*use.observed) : "unknown", bar_of(share, bar_width)});
  }
  return table.text(width);
}

std::string activity_table(const std::vector<RemoteJob>& list, std::size_t width) {
  Table table{{left, right, right, right, right, cut}};
  table.add_row({"JOB", "DONE", "LEFT", "PLANNED", "PEAK", "OUTPUT"});
  std::size_t waits = 0;
  for (const RemoteJob& job : list) {
    const Progress& progress = job.status.progress;
    const jobs::Memory& memory = job.status.memory;
    const std::string done = fmt::format(
        "{} {:>4}", width < least_for_bars ? "" : bar_of(progress.fraction, bar_width), percent_of(progress));
    table.add_row({job.id, job.state == State::running ? done : "queued", time_left(progress),
                   size_or_dash(memory.host.planned), size_or_dash(memory.host_peak()), outputs_text(job)});
    if (memory.gpu) {
      table.add_row({"  on the GPU", "", "", size_or_dash(memory.device.planned),
                     size_or_dash(memory.device_peak()), memory.gpu->name()});
    }
    if (!job.waits_for.empty()) {
      const std::string why = printable("  waits " + wait_text(job));
      table.add_line(++waits <= waits_in_full ? why : shortened(why, width));
    }
  }
  return table.text(width);
}

}  // namespace

std::string job_list(const std::vector<RemoteJob>& list, jobs::Time now, std::size_t width) {
  Table table{{left, left, right, right, right, cut}};
  table.add_row({"JOB", "STATE", "DONE", "AGE", "PEAK", "OUTPUT"});
  for (const RemoteJob& job : list) {
    table.add_row({job.id, std::string{name_of(job.state)}, percent_of(job.status.progress),
                   age_text(now - job.created_at), size_or_dash(job.status.memory.host_peak()),
                   outputs_text(job)});
  }
  return table.text(width);
}

std::string job_details(const RemoteJob& job, std::size_t width) {
  Table table{{left, wrap}};
  const auto add = [&](const char* name, const std::string& value) {
    if (!value.empty()) {
      table.add_row({name, value});
    }
  };
  const jobs::Memory& memory = job.status.memory;
  add("job", job.id);
  add("state", std::string{name_of(job.state)});
  add("waits", job.waits_for.empty() ? "" : wait_text(job));
  add("error", job.error ? fmt::format("{} [{}]", job.error->message, job.error->code) : "");
  add("progress", job.state == State::running ? std::string{trimmed(progress_text(job.status))} : "");
  add("input", job.input);
  for (const Report::File& file : job.status.outputs) {
    add("output", file_text(file));
  }
  for (std::size_t i = job.status.outputs.size(); i < job.outputs.size(); ++i) {
    add("output", job.outputs[i]);
  }
  add("engine", job.engine);
  add("memory", figures_text(memory.host, memory.host_peak()));
  add("GPU", memory.gpu ? memory.gpu->name() + ": " + figures_text(memory.device, memory.device_peak()) : "");
  for (const Warning& warning : job.status.warnings) {
    add("warning", fmt::format("{} [{}]", warning.message, warning.code));
  }
  for (const auto& [name, value] : job.labels) {
    add("label", fmt::format("{}={}", name, value));
  }
  add("priority", job.priority == 0 ? "" : std::to_string(job.priority));
  add("attempts", job.attempts > 1 ? std::to_string(job.attempts) : "");
  add("node", job.node);
  add("created", wire::print_time(job.created_at));
  return table.text(width);
}

std::string overview_text(const Overview& overview, const std::string& url, std::size_t width) {
  const auto running = std::ranges::count(overview.jobs, State::running, &RemoteJob::state);
  const std::string heading =
      fmt::format("{}: {} running, {}{} queued", url, running, overview.has_more ? "over " : "",
                  std::ssize(overview.jobs) - running);
  return paragraph("", heading, width) + '\n' + memory_table(overview.memory, width) +
         (overview.jobs.empty() ? "" : '\n' + activity_table(overview.jobs, width));
}

}  // namespace tidepool::cli
