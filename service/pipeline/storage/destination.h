#pragma once

#include <vector>

#include <tidepool/pipeline/job.h>

#include "service/pipeline/storage/ladder_folder.h"
#include "service/pipeline/storage/remote.h"
#include "service/pipeline/storage/root.h"

namespace tidepool::pipeline {

/// Where one output goes, and what its parts are called until they are there. It holds no folder open, so
/// each step finds its way from the root again. Errors name the fields of the first output.
class Destination {
 public:
  /// What can have a hidden name: the file or master playlist, the folder of a ladder's segments, and for an
  /// instant a file that is never published.
  enum class Part { file, segments, scratch };

  /// One for each output. Hidden names derive from `job_id`, and are random when that is empty.
  [[nodiscard]] static std::vector<Destination> all_of(const Job& job, const Root& root,
                                                       const std::string& job_id);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::string name() const { return path_.filename(); }
  /// For messages.
  [[nodiscard]] std::string shown_path() const { return shown(path_); }
  [[nodiscard]] bool overwrite() const { return overwrite_; }
  [[nodiscard]] std::string hidden_name(Part part) const;

  /// Null unless the output goes to a bucket. `parcel` and `ladder_suffix` are for one that does.
  [[nodiscard]] Remote* remote() const { return is_address(path_) ? root_.remote() : nullptr; }
  [[nodiscard]] Parcel parcel() const;
  [[nodiscard]] bool is_ladder() const;
  /// Like the hidden names, it is the run's own.
  [[nodiscard]] std::string ladder_suffix() const;

  /// Reads the history of the master playlist that is at the path now, on disk or in the bucket.
  [[nodiscard]] Result<hls::FolderHistory> folder_history(const std::stop_token& stop) const;

  /// The output's folder, or the nearest above it; for a bucket, the scratch folder. Hidden parts are made
  /// there.
  [[nodiscard]] Result<Root::Reach> reach(const Root::Visit& visit = {}) const;
  /// None when it does not exist, or cannot be reached.
  [[nodiscard]] UniqueFd folder() const;
  /// The folder on the way to the output that has this part, or none.
  [[nodiscard]] UniqueFd find(Part part) const;
  /// Removes the hidden parts, the file first.
  void sweep() const;

  /// For a failed system call.
  [[nodiscard]] Error error(int cause) const;

 private:
  Destination(Root root, const Output& output, std::string stem)
      : root_(std::move(root)), path_(output.path), overwrite_(output.overwrite), stem_(std::move(stem)) {}

  void visit_folders(const std::function<void(const UniqueFd&)>& visit) const;

  Root root_;
  std::filesystem::path path_;
  bool overwrite_;
  std::string stem_;
};

/// Eight hexadecimal ones.
[[nodiscard]] std::string random_digits();

}  // namespace tidepool::pipeline
