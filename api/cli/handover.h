#pragma once

#include <filesystem>

#include <tidepool/pool/error.h>

#include "pool/unique_fd.h"

/// `tidepool`, which the workers run, links no database and no HTTP. For the commands that need those it
/// becomes another program. Both sides change the environment, so call them before there is a second thread.
namespace tidepool::cli {

/// These replace this process's program with `tidepool-serve` or `tidepool-client`, and keep its id and its
/// arguments. They return only when that fails.
[[nodiscard]] Error become_server(char** argv);
[[nodiscard]] Error become_client(char** argv);

/// For those two. ps and pgrep would go by their files' names.
void keep_process_name();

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
