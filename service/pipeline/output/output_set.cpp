#include "service/pipeline/output/output_set.h"

#include <algorithm>
#include <numeric>

#include <linux/magic.h>
#include <sys/vfs.h>

#include "service/pipeline/drawing/side_inputs.h"
#include "service/pipeline/output/destinations.h"
#include "service/pipeline/output/image_targets.h"
#include "service/pipeline/output/shared_segments.h"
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
  if (lists(".m3u8 .mpd", container_of(output.path)->name())) {
    return cmaf_target(std::move(file), output, stop);
  }
  return file_target(std::move(file), stop);
}

/// The indexes of the outputs, with those that share another's segments last.
std::vector<std::uint32_t> owners_first(const Job& job) {
  std::vector<std::uint32_t> order(job.outputs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](std::uint32_t index) { return !segment_owner(job, index); });
  return order;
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
  return set->add_writers(on_tmpfs_growth).map([&] { return std::move(set); });
}

Result<> OutputSet::add_writers(const OnTmpfsGrowth& on_tmpfs_growth) {
  std::vector<std::unique_ptr<OutputTarget>> targets(destinations_.size());
  std::vector<OutputWriter::OnGrowth> on_growth(destinations_.size());
  for (const std::uint32_t index : owners_first(job_)) {
    const Destination& to = destinations_[index];
    Result<StagedFile> file = StagedFile::create(to);
    if (!file) {
      return fail(to.locate(std::move(file.error())));
    }
    if (is_in_memory(*file)) {
      on_growth[index] = [on_tmpfs_growth, &to](Bytes bytes) { return on_tmpfs_growth(bytes, to); };
    }
    const std::optional<std::uint32_t> owner = segment_owner(job_, index);
    targets[index] = owner ? sharing_target(std::move(*file), *targets[*owner], stop_)
                           : target_for(job_.outputs[index], std::move(*file), stop_);
  }
  for (const Destination& to : destinations_) {
    targets_.push_back(targets[to.index].get());
    writers_.emplace_back(std::move(targets[to.index]), to, std::move(on_growth[to.index]));
  }
  return {};
}

Result<std::vector<Report::File>> OutputSet::finish_targets() {
  std::vector<Report::File> files(writers_.size());
  for (const std::uint32_t index : owners_first(job_)) {
    const std::optional<std::uint32_t> owner = segment_owner(job_, index);
    const auto like_owner = [&](Bytes size) {
      Report::File file = files[*owner];
      file.size = size;
      return file;
    };
    Result<Report::File> file = owner ? targets_[index]->finish().map(like_owner).map_error([&](Error error) {
      return destinations_[index].locate(std::move(error));
    })
                                      : writers_[index].finish();
    if (!file) {
      return fail(std::move(file.error()));
    }
    files[index] = std::move(*file);
  }
  return files;
}

Result<std::vector<Report::File>> OutputSet::finish() {
  Result<std::vector<Report::File>> files = finish_targets();
  for (std::size_t index = 0; files && index < writers_.size(); ++index) {
    Result<ReceiptEntry> entry = writers_[index].stage();
    if (!entry) {
      return fail(abandon(std::move(entry.error())));
    }
    receipt_.push_back(std::move(*entry));
    name_files(destinations_[index], (*files)[index]);
  }
  return files;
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
