#include "api/cli/batch/command.h"

#include <algorithm>
#include <future>
#include <map>

#include <fmt/format.h>

#include "api/cli/batch/report.h"
#include "api/cli/batch/runner.h"
#include "api/cli/batch/sources.h"
#include "api/cli/handover.h"
#include "api/cli/options/flag_names.h"
#include "api/cli/options/flag_values.h"
#include "api/cli/output/progress.h"
#include "api/cli/output/streams.h"
#include "api/cli/output/summary.h"
#include "api/cli/output/text.h"
#include "pool/backends/host/system.h"
#include "service/pipeline/output/container.h"
#include "service/pipeline/spec/location.h"
#include "service/pipeline/storage/series.h"
#include "service/queue/errors.h"
#include "service/worker/process_workers.h"
#include "service/worker/stop_signal.h"

namespace tidepool::cli {
namespace {

namespace fs = std::filesystem;
using BatchState = BatchFile::BatchState;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds batch_redraw_interval{250};

/// What the flags of a batch ask for, once they are found valid.
struct BatchSettings {
  BatchLayout layout;
  /// Each file's job is this one, with its own paths.
  Job job;
  /// The flags without the files, to word errors with.
  JobOptions flags;
  std::size_t lanes = 1;
  BatchRunner::BatchLimits limits;
};

Result<BatchLayout> layout_from(const CommandLine& line) {
  const BatchOptions& batch = line.batch;
  if (line.job.files.empty() || batch.output_dir.value_or("").empty() || !batch.format) {
    return fail(errc::invalid_setting, "give files or folders, --output-dir DIR and --format EXT");
  }
  const std::string extension = batch.format->starts_with('.') ? *batch.format : '.' + *batch.format;
  if (const fs::path name = "name" + extension;
      name.extension() != extension || pipeline::container_of(name) == nullptr) {
    return fail(errc::invalid_setting, fmt::format("--format must be one of {}, not '{}'",
                                                   pipeline::container_extensions(), *batch.format));
  }
  if (std::error_code ignored;
      fs::exists(*batch.output_dir, ignored) && !fs::is_directory(*batch.output_dir, ignored)) {
    return fail(errc::invalid_setting,
                fmt::format("--output-dir must be a folder, and '{}' is not one", *batch.output_dir));
  }
  return BatchLayout{line.job.files, *batch.output_dir, extension, line.job.overwrite};
}

Result<> read_pace(const CommandLine& line, BatchSettings& into) {
  into.lanes = host::usable_cpus();
  into.limits.processors = line.batch.max_jobs ? std::nullopt : std::optional{host::usable_cpus()};
  return (line.batch.max_jobs ? count_from("--max-jobs", *line.batch.max_jobs) : into.lanes)
      .and_then([&](std::size_t lanes) {
        into.lanes = lanes;
        return line.wait_timeout ? duration_from("--wait-timeout", *line.wait_timeout)
                                 : into.limits.wait_timeout;
      })
      .map([&](std::chrono::milliseconds timeout) { into.limits.wait_timeout = timeout; });
}

/// A wrong flag is reported once, before any work, and not for each file.
Result<BatchSettings> batch_settings_from(const CommandLine& line) {
  BatchSettings settings{.flags = line.job};
  settings.flags.files.clear();
  return layout_from(line)
      .and_then([&](BatchLayout layout) {
        settings.layout = std::move(layout);
        JobOptions example = settings.flags;
        example.files = {"input", settings.layout.output_dir / ("output" + settings.layout.extension)};
        return job_from(example);
      })
      .and_then([&](Job job) {
        settings.job = std::move(job);
        for (const pipeline::SideInput& side : pipeline::side_inputs_of(settings.job)) {
          settings.layout.side_inputs.push_back(side.path);
        }
        // An explicit pattern keeps a `%d` in a source's name from being taken for the picture's number.
        settings.layout.extension.insert(
            0, pipeline::SeriesNames::of(settings.job.outputs.front()) ? "-%04d" : "");
        return validate(settings.job);
      })
      .and_then([&] { return read_pace(line, settings); })
      .map_error([&](const Error& error) { return in_flag_terms(error, settings.flags); })
      .map([&] { return std::move(settings); });
}

/// The settings for URLs are read only if the batch has one, as for `transcode`.
Result<remote::AccessSettings> access_for(const BatchSettings& settings) {
  const auto is_url = [](const fs::path& path) { return !pipeline::Location{path}.is_local(); };
  if (!pipeline::has_urls(settings.job) && std::ranges::none_of(settings.layout.inputs, is_url)) {
    return remote::AccessSettings{};
  }
  return load_remote_settings(take_environment()).map([](const ServiceSettings& loaded) {
    return loaded.remote;
  });
}

/// Converts the pending files on several threads, and reports each one as it ends.
class BatchRun {
 public:
  BatchRun(const CommandLine& line, const BatchSettings& settings, std::vector<BatchFile>& files,
           jobs::Workers& workers, const Budget& budget, const std::stop_token& stop)
      : line_(line),
        settings_(settings),
        stop_(stop),
        progress_(line.quiet ? nullptr : stderr),
        runner_(workers, budget, settings.limits, stop, [this](const Error& why) {
          if (!has_told_wait_.exchange(true)) {
            progress_.note("waiting for memory: " + why.message);
          }
        }) {
    for (BatchFile& file : files) {
      if (file.state == BatchState::pending) {
        pending_.push_back(&file);
      } else {
        say_outcome(file, line.quiet);
      }
    }
  }

  void run() {
    // Close the progress line at once, because a second Ctrl-C ends the process immediately.
    const std::stop_callback tidy{stop_, [&] { progress_.close(); }};
    const Clock::time_point start = Clock::now();
    std::vector<std::future<void>> lanes(std::min(settings_.lanes, pending_.size()));
    std::ranges::generate(lanes,
                          [&] { return std::async(std::launch::async, &BatchRun::convert_files, this); });
    for (std::future<void>& lane : lanes) {
      while (lane.wait_for(batch_redraw_interval) != std::future_status::ready) {
        show_progress(Clock::now() - start);
      }
      lane.get();
    }
  }

 private:
  void convert_files() {
    for (std::size_t index = next_++; index < pending_.size() && !stop_.stop_requested(); index = next_++) {
      convert(*pending_[index]);
      const std::scoped_lock lock{mutex_};
      fractions_.erase(pending_[index]);
      ++ended_;
    }
  }

  void convert(BatchFile& file) {
    jobs::Record record = jobs::Record::create(settings_.job);
    record.request.input = file.input;
    record.request.outputs.front().path = file.output;
    record.request.outputs.front().overwrite = file.replaces;
    const Result<> outcome = runner_.run(record, [&](const jobs::Status& status) {
      const std::scoped_lock lock{mutex_};
      fractions_[&file] = status.progress.fraction;
    });
    if (outcome) {
      file.state = BatchState::succeeded;
      file.results = record.status.outputs;
      file.warnings = in_flag_terms(record.status.warnings, settings_.flags);
    } else {
      note_failure(file, record, outcome.error());
    }
    progress_.interject([&] {
      if (outcome && !line_.quiet && !line_.json) {
        print_text(outputs_summary(record.status));
        std::fflush(stdout);
      }
      say_outcome(file, line_.quiet);
    });
  }

  void note_failure(BatchFile& file, const jobs::Record& record, const Error& error) const {
    // Only the worker can tell whether an object or a series exists.
    const Output& output = record.request.outputs.front();
    const bool is_unseen = !pipeline::Location{output.path}.is_local() || pipeline::SeriesNames::of(output);
    if (error.is(errc::output_exists) && is_unseen && record.attempts == 0) {
      file.leave_out(BatchState::skipped, "its output exists");
    } else if (error.is(errc::input_not_media) && error.field == "/input" && !file.should_be_media) {
      file.output.clear();
      file.leave_out(BatchState::ignored, "it is not a video or audio file");
    } else if (!error.is(errc::cancelled) || !stop_.stop_requested()) {
      file.fail_with(in_flag_terms(error, settings_.flags));
    }
  }

  void show_progress(Clock::duration elapsed) {
    std::unique_lock lock{mutex_};
    auto done = static_cast<double>(ended_);
    for (const auto& [file, fraction] : fractions_) {
      done += fraction;
    }
    const std::string text = fmt::format("{} of {} done, {} running", ended_,
                                         count_of(pending_.size(), "file"), fractions_.size());
    lock.unlock();
    progress_.show(done / static_cast<double>(pending_.size()), text, elapsed);
  }

  const CommandLine& line_;
  const BatchSettings& settings_;
  const std::stop_token stop_;
  ProgressLine progress_;
  std::atomic<bool> has_told_wait_ = false;
  BatchRunner runner_;
  /// Each file belongs to the thread that takes its index from `next_`.
  std::vector<BatchFile*> pending_;
  std::atomic<std::size_t> next_ = 0;

  /// Guards the members below. No other lock is taken under it.
  std::mutex mutex_;
  std::map<const BatchFile*, double> fractions_;
  std::size_t ended_ = 0;
};

Result<std::vector<BatchFile>> run_batch(const CommandLine& line, const BatchSettings& settings,
                                         const WorkerProgram& program) {
  const Result<remote::AccessSettings> access = access_for(settings);
  if (!access) {
    return fail(access.error());
  }
  const auto signal = jobs::StopSignal::watch({});
  if (!signal) {
    return fail(signal.error());
  }
  // The workers are other processes, so even a private budget needs a name.
  const std::string name = line.budget.name.value_or("batch-" + jobs::Record::create({}).id);
  return budget_from({line.budget.host, line.budget.device, name}).and_then([&](const Budget& budget) {
    return list_batch(settings.layout, (*signal)->token()).map([&](std::vector<BatchFile> files) {
      // A worker without a media root opens paths as this process would.
      jobs::ProcessWorkers workers{
          {.command = {program.path(), {"tidepool", "worker", ""}}, .budget_name = name, .remote = *access}};
      BatchRun{line, settings, files, workers, budget, (*signal)->token()}.run();
      return files;
    });
  });
}

}  // namespace

Result<> batch_command(const CommandLine& line) {
  const Clock::time_point start = Clock::now();
  const Result<std::vector<BatchFile>> files =
      WorkerProgram::inherit().and_then([&](const WorkerProgram& program) {
        return batch_settings_from(line).and_then(
            [&](const BatchSettings& settings) { return run_batch(line, settings, program); });
      });
  const auto as_json = [&](const std::vector<BatchFile>& ended) {
    return batch_json(ended, Clock::now() - start);
  };
  const auto as_text = [&](const std::vector<BatchFile>& ended) {
    return line.quiet ? "" : batch_summary(ended, Clock::now() - start);
  };
  return print_result(files, line.json, as_json, as_text).and_then([&] { return batch_outcome(*files); });
}

}  // namespace tidepool::cli
