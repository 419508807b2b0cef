#pragma once

#include <filesystem>

#include <tidepool/pool/error.h>

#include "pool/unique_fd.h"

/// The `tidepool` program, which the workers run too, links no database or HTTP library, to keep them small.
/// For a command that needs one, it execs another program. Both sides change the environment, so call these
/// before there is a second thread.
namespace tidepool::cli {

/// These replace this process's program with `tidepool-serve` or `tidepool-client`, and keep its id and its
/// arguments. They return only when that fails.
[[nodiscard]] Error become_server(char** argv);
[[nodiscard]] Error become_client(char** argv);
/// `tidepool-client` also supervises a batch's workers, because it loads no codec.
[[nodiscard]] Error become_batch(char** argv);

/// Names the process `tidepool` again after the exec, since ps and pgrep would otherwise show the new file's
/// name.
void keep_process_name();

/// The executable file of the `tidepool` that started the service or the batch. It is held open, so that
/// workers run that same program even after an upgrade has replaced it.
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
