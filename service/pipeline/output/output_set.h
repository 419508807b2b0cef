#pragma once

#include <deque>

#include "service/pipeline/output/writer.h"
#include "service/pipeline/storage/root.h"

namespace tidepool::pipeline {

/// All the outputs of one run, from their temporary files to their publication. Destroying it before
/// `finish` leaves nothing behind.
class OutputSet {
 public:
  /// Called before an output on tmpfs grows by so many bytes, which are memory. An error stops the writing.
  using OnTmpfsGrowth = std::function<Result<>(Bytes, const Destination&)>;
  /// Called with the printed receipt when only the commits are left. After an error nothing is published.
  using OnStaged = std::function<Result<>(const std::string& receipt)>;

  /// The temporary names derive from `run_id`, as `destinations_of` says.
  [[nodiscard]] static Result<std::unique_ptr<OutputSet>> open(const Job& job, const Root& root,
                                                               const std::string& run_id,
                                                               const std::stop_token& stop,
                                                               const OnTmpfsGrowth& on_tmpfs_growth);

  /// One for each output, in the job's order. An output that shares another's segments takes no tracks.
  [[nodiscard]] std::deque<OutputWriter>& writers() { return writers_; }

  /// Completes, verifies and stages every output. Call it once all their tracks have ended.
  [[nodiscard]] Result<std::vector<Report::File>> finish();
  /// Commits the staged outputs together, as `publish` of publication.h says.
  [[nodiscard]] Result<std::vector<Warning>> publish(const OnStaged& on_staged);

 private:
  OutputSet(Job job, Root root, std::vector<Destination> destinations, std::stop_token stop)
      : job_(std::move(job)),
        root_(std::move(root)),
        destinations_(std::move(destinations)),
        stop_(std::move(stop)) {}

  [[nodiscard]] Result<> add_writers(const OnTmpfsGrowth& on_tmpfs_growth);
  [[nodiscard]] Result<std::vector<Report::File>> finish_targets();
  /// Fills in where an output's files are.
  void name_files(const Destination& to, Report::File& file) const;
  /// Removes whatever is staged, and returns the run's error.
  [[nodiscard]] Error abandon(Error cause) const;

  const Job job_;
  const Root root_;
  const std::vector<Destination> destinations_;
  const std::stop_token stop_;
  std::deque<OutputWriter> writers_;
  /// The target of each writer.
  std::vector<OutputTarget*> targets_;
  Receipt receipt_;
};

}  // namespace tidepool::pipeline
