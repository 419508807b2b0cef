#pragma once

#include <filesystem>

#include <tidepool/pool/error.h>

#include "pool/unique_fd.h"

/// How `tidepool serve` becomes `tidepool-serve`, and how that finds its way back to start workers. Both
/// sides change the environment, so call them before there is a second thread.
namespace tidepool::cli {

/// Replaces this process's program, keeping its id and its arguments. It returns only when that fails.
[[nodiscard]] Error become_server(char** argv);

/// The file of the `tidepool` that handed over. It is held open, so that workers are that very program even
/// after an upgrade has replaced it.
class WorkerProgram {
 public:
  [[nodiscard]] static Result<WorkerProgram> inherit();

  /// A child can run it for as long as this object lives, whatever descriptors the child has closed.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  WorkerProgram(UniqueFd file, std::filesystem::path path) : file_(std::move(file)), path_(std::move(path)) {}

  UniqueFd file_;
  std::filesystem::path path_;
};

}  // namespace tidepool::cli
