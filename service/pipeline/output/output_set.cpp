#include "service/pipeline/output/output_set.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "service/pipeline/drawing/side_inputs.h"
#include "service/pipeline/output/destinations.h"
#include "service/pipeline/output/image_targets.h"
#include "service/pipeline/run_context.h"
#include "service/pipeline/spec/images.h"
#include "service/pipeline/storage/conflicts.h"
#include "service/pipeline/storage/publication.h"

namespace tidepool::pipeline {
namespace {

bool is_in_memory(const StagedFile& file) {
  struct statfs filesystem{};
  return ::fstatfs(file.file().get(), &filesystem) == 0 &&
         (filesystem.f_type == TMPFS_MAGIC || filesystem.f_type == RAMFS_MAGIC);
}

/// A new kind of output is chosen here.
std::unique_ptr<OutputTarget> target_for(const Output& output, StagedFile file, const std::stop_token& stop) {
  if (file.destination().series) {
    return series_target(std::move(file), stop);
  }
  if (image_type_of(output)) {
    return image_target(std::move(file), output, stop);
  }
  return container_of(output.path)->name() == ".m3u8" ? hls_target(std::move(file), output, stop)
                                                      : file_target(std::move(file), stop);
}

/// Collects the result of `step` for each writer, and stops at the first failure.
template <class T>
Result<std::vector<T>> for_each_writer(std::deque<OutputWriter>& writers, Result<T> (OutputWriter::*step)()) {
  std::vector<T> results;
  for (OutputWriter& writer : writers) {
    Result<T> result = (writer.*step)();
    if (!result) {
      return fail(std::move(result.error()));
    }
    results.push_back(std::move(*result));
  }
  return results;
}

}  // namespace

Result<> check_outputs_in(const Root& root, const Job& job, const std::string& job_id,
                          const std::stop_token& stop) {
  const Location input{job.input};
  return destinations_of(job, root, job_id)
      .and_then([&](const std::vector<Destination>& outputs) -> Result<> {
        for (const Destination& to : outputs) {
          // Creating a scratch file shows that the work folder can be written.
          if (auto usable =
                  to.storage->check(to, input, stop).and_then([&] { return StagedFile::scratch(to); });
              !usable) {
            return fail(to.locate(std::move(usable.error())));
          }
        }
        return check_distinct(resolved_outputs(job, root.start()));
      })
      .and_then([&] { return check_side_inputs_are_kept(root, job); });
}

Result<std::unique_ptr<OutputSet>> OutputSet::open(const Job& job, const Root& root,
                                                   const std::string& run_id, const std::stop_token& stop,
                                                   const OnTmpfsGrowth& on_tmpfs_growth) {
  Result<std::vector<Destination>> destinations = destinations_of(job, root, run_id);
  if (!destinations) {
    return fail(std::move(destinations.error()));
  }
  std::unique_ptr<OutputSet> set{new OutputSet{job, root, std::move(*destinations), stop}};
  for (const Destination& to : set->destinations_) {
    Result<StagedFile> file = StagedFile::create(to);
    if (!file) {
      return fail(to.locate(std::move(file.error())));
    }
    OutputWriter::OnGrowth on_growth;
    if (is_in_memory(*file)) {
      on_growth = [on_tmpfs_growth, &to](Bytes bytes) { return on_tmpfs_growth(bytes, to); };
    }
    set->writers_.emplace_back(target_for(job.outputs[to.index], std::move(*file), stop), to,
                               std::move(on_growth));
  }
  return set;
}

Result<std::vector<Report::File>> OutputSet::finish() {
  return for_each_writer(writers_, &OutputWriter::finish).and_then([&](std::vector<Report::File> files) {
    return for_each_writer(writers_, &OutputWriter::stage)
        .map_error([&](Error cause) { return abandon(std::move(cause)); })
        .map([&](Receipt receipt) {
          receipt_ = std::move(receipt);
          for (const Destination& to : destinations_) {
            name_files(to, files[to.index]);
          }
          return std::move(files);
        });
  });
}

void OutputSet::name_files(const Destination& to, Report::File& file) const {
  const Output& output = job_.outputs[to.index];
  file.path = output.path;
  if (const std::optional<SeriesNames> series = SeriesNames::of(output)) {
    file.pattern = series->pattern();
  }
  if (const auto& folder = receipt_[to.index].folder) {
    file.folder = to.segment_folder(folder->suffix, folder->partners).text();
  }
}

Result<std::vector<Warning>> OutputSet::publish(const OnStaged& on_staged) {
  const Result<> allowed = on_staged(print_receipt(receipt_));
  return allowed ? pipeline::publish(destinations_, receipt_) : fail(abandon(allowed.error()));
}

Error OutputSet::abandon(Error cause) const {
  if (stop_.stop_requested() || cause.is(errc::cancelled)) {
    root_.fail_fast();
  }
  return discard_after(std::move(cause), destinations_);
}

}  // namespace tidepool::pipeline

tidepool::Result<> tidepool::check_outputs(const Job& job) { return pipeline::check_outputs_in({}, job); }
