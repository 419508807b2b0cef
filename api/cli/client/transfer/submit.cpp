#include "api/cli/client/transfer/submit.h"

#include <fmt/format.h>

#include "api/cli/client/errors.h"
#include "api/cli/client/follow.h"
#include "api/cli/client/transfer/download.h"
#include "api/cli/client/transfer/upload.h"
#include "api/cli/options/flag_names.h"
#include "api/cli/output/progress.h"
#include "api/cli/output/streams.h"
#include "service/queue/errors.h"
#include "service/wire/conversions.h"
#include "service/worker/stop_signal.h"

namespace tidepool::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// A layout is never nearly this deep, so a service that lists more is not to be followed.
constexpr int deepest_transfer_folder = 64;

bool is_absent(const Error& error) { return error.code == "file_not_found"; }

Result<> unless_absent(Result<> outcome) {
  return outcome || is_absent(outcome.error()) ? Result<>{} : outcome;
}

/// Deleting a manifest deletes its segments too, so the files go first, and what is already gone is no
/// failure.
Result<> delete_remote_tree(Service& service, const std::string& folder, int depth = 0) {
  if (depth > deepest_transfer_folder) {
    return fail(errc::unexpected_reply, "the service lists folders that cannot be there");
  }
  std::vector<std::string> folders;
  Result<> deleted = service.for_each_entry(folder, [&](const RemoteEntry& entry) {
    if (entry.is_folder) {
      folders.push_back(folder + '/' + entry.name);
      return Result<>{};
    }
    return unless_absent(service.delete_file(folder + '/' + entry.name));
  });
  for (auto next = folders.begin(); deleted && next != folders.end(); ++next) {
    deleted = delete_remote_tree(service, *next, depth + 1);
  }
  return unless_absent(deleted.and_then([&] { return service.delete_file(folder); }));
}

/// Takes one job through its upload, its run and its download, and then deletes the service's copies.
class TransferringSubmit {
 public:
  TransferringSubmit(Service& service, const CommandLine& line, TransferLayout layout, std::stop_token stop)
      : service_(service), line_(line), layout_(std::move(layout)), stop_(std::move(stop)) {}

  Result<> run(jobs::Submission submission) {
    submission.job = layout_.job;
    service_.stop_on(stop_);
    Result<RemoteJob> job = look_at_folder()
                                .and_then([&] { return upload(); })
                                .and_then([&] {
                                  // If this request were interrupted, there might be a job whose id is not
                                  // known.
                                  service_.stop_on({});
                                  return service_.submit(submission, line_.idempotency_key);
                                })
                                .map_error([&](const Error& error) { return explain(error); });
    if (Result<> printed = print_submitted_job(in_local_terms(job), line_); !printed) {
      // A folder that was already there belongs to an earlier try with the same key, and may hold its
      // results.
      if (is_folder_new_ && !layout_.uploads.empty()) {
        tidy_up();
      }
      return printed;
    }
    // The earlier command has deleted its folder, unless the job has yet to make it.
    is_repeat_ = job->replayed && is_folder_new_;
    if (!line_.wait && !line_.transfer.download) {
      if (is_repeat_ && is_final(job->state)) {
        tidy_up();
      } else {
        tell_what_stays();
      }
      return {};
    }
    Result<> outcome = finish(*job).map_error([&](const Error& error) { return explain(error); });
    print_ended_job(*in_local_terms(job), outcome, line_);
    return outcome;
  }

 private:
  [[nodiscard]] Error explain(Error error) const {
    error.message = layout_.in_local_terms(std::move(error.message));
    return in_flag_terms(std::move(error), line_.job);
  }

  [[nodiscard]] Result<RemoteJob> in_local_terms(Result<RemoteJob> job) const {
    for (std::size_t index = 0; job && index < job->status.warnings.size(); ++index) {
      std::string& message = job->status.warnings[index].message;
      message = layout_.in_local_terms(message);
    }
    return job;
  }

  /// This also shows, before any work is done, whether the service serves files to this client.
  Result<> look_at_folder() {
    const Result<> listed =
        service_.for_each_entry(layout_.folder, [](const RemoteEntry& /*any*/) { return Result<>{}; });
    is_folder_new_ = !listed && is_absent(listed.error());
    return unless_absent(listed);
  }

  static void show(ProgressLine& progress, const std::string& what, Bytes moved, Bytes size,
                   Clock::time_point start) {
    progress.show(static_cast<double>(moved.count()) / static_cast<double>(std::max(size, Bytes{1}).count()),
                  fmt::format("{} of {} {}", to_string(std::min(moved, size)), to_string(size), what),
                  Clock::now() - start);
  }

  Result<> upload() {
    ProgressLine progress{line_.quiet ? nullptr : stderr};
    const Clock::time_point start = Clock::now();
    for (const SentFile& file : layout_.uploads) {
      Result<> sent = upload_file(service_, file, [&](Bytes moved, Bytes size) {
        show(progress, "sent: " + file.local.native(), moved, size, start);
      });
      // An upload is whole or absent, and the folder's name stands for this version of the file.
      if (!sent &&
          (is_folder_new_ || (sent.error().code != "file_exists" && sent.error().code != "file_in_use"))) {
        sent.error().field = file.field;
        return sent;
      }
    }
    return {};
  }

  Result<> finish(RemoteJob& job) {
    Result<> outcome = follow_job(service_, job, line_, stop_);
    if (!is_final(job.state) && stop_.stop_requested() && line_.transfer.download) {
      // Nobody would fetch the results.
      service_.stop_on({});
      (void)service_.cancel(job.id);
      (void)follow_job(service_, job, line_, {});
      outcome = is_final(job.state) ? fail(jobs::cancelled()) : outcome;
    }
    const bool has_results = outcome && line_.transfer.download;
    if (has_results) {
      outcome = download(job);
    }
    if (has_results && !outcome && is_repeat_ && is_absent(outcome.error())) {
      outcome.error().message = fmt::format(
          "job {} has already run with this --idempotency-key, and its results are no longer on the service; "
          "give another key to run it again",
          job.id);
      tidy_up();
    } else if (!is_final(job.state) || (has_results && !outcome)) {
      outcome.error().message += fmt::format("; the job's files stay in {} on the service", layout_.folder);
    } else {
      tidy_up();
    }
    if (wire::json::object* form = job.form.if_object(); form != nullptr && line_.transfer.download) {
      (*form)["download"] = outcome ? wire::json::object{{"outputs", wire::to_json(job.status.outputs)}}
                                    : error_json(explain(outcome.error()));
    }
    return outcome;
  }

  Result<> download(RemoteJob& job) {
    ProgressLine progress{line_.quiet ? nullptr : stderr};
    const Clock::time_point start = Clock::now();
    Bytes total;
    for (const Report::File& file : job.status.outputs) {
      total += file.size;
    }
    return download_outputs(service_, layout_, job.status.outputs,
                            [&](Bytes moved) { show(progress, "fetched", moved, total, start); })
        .map([&](std::vector<Report::File> local) { job.status.outputs = std::move(local); });
  }

  void tell_what_stays() const {
    if (!line_.quiet) {
      say(fmt::format("tidepool: the service keeps its copies in {}", layout_.folder));
    }
  }

  /// The service itself refuses to delete the files of a job that has not ended.
  void tidy_up() {
    if (line_.transfer.keep_files) {
      tell_what_stays();
      return;
    }
    service_.stop_on({});
    if (const Result<> deleted = delete_remote_tree(service_, layout_.folder); !deleted) {
      say_warnings({{"cleanup_failed", fmt::format("{} may be left on the service: {}", layout_.folder,
                                                   deleted.error().message)}});
    }
  }

  Service& service_;
  const CommandLine& line_;
  const TransferLayout layout_;
  const std::stop_token stop_;
  bool is_folder_new_ = false;
  bool is_repeat_ = false;
};

}  // namespace

Result<> submit_with_files(Service& service, jobs::Submission submission, const CommandLine& line) {
  const auto signal = jobs::StopSignal::watch({});
  Result<TransferLayout> layout =
      signal ? lay_out_transfers(submission.job, line.transfer, line.idempotency_key) : fail(signal.error());
  if (!layout) {
    return print_submitted_job(fail(in_flag_terms(layout.error(), line.job)), line);
  }
  return TransferringSubmit{service, line, std::move(*layout), (*signal)->token()}.run(std::move(submission));
}

}  // namespace tidepool::cli
