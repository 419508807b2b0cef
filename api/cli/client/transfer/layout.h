#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <tidepool/pipeline/job.h>

#include "api/cli/options/client_options.h"

namespace tidepool::cli {

struct SentFile {
  std::filesystem::path local;
  std::string remote;
  /// The JSON pointer to the first use of the file in the job.
  std::string field;
};

struct FetchedOutput {
  /// The index into the job's outputs.
  std::size_t index = 0;
  /// The output as the user gave it, and as the service is given it.
  Output local;
  Output remote;
};

/// Where the files of one `submit` lie on the service. All are under one folder, which nothing else uses.
struct TransferLayout {
  std::string folder;
  /// The job with the service's paths in place of the local ones.
  Job job;
  std::vector<SentFile> uploads;
  std::vector<FetchedOutput> downloads;

  /// Replaces the service's paths in a message with the local ones.
  [[nodiscard]] std::string in_local_terms(std::string message) const;
};

/// Validates the job, and checks the local files that it reads and writes. The folder's name is random,
/// unless there is an idempotency key: the same key and the same unchanged files then give the same job.
[[nodiscard]] Result<TransferLayout> lay_out_transfers(const Job& job, const FileTransferOptions& options,
                                                       const std::optional<std::string>& idempotency_key);

/// The folder that a file at `path` would be in, or else the nearest one above it that exists.
[[nodiscard]] std::filesystem::path nearest_existing_folder(const std::filesystem::path& path);

/// The error for a system call that failed on one of an output's local files.
[[nodiscard]] Error local_output_error(const std::filesystem::path& path, std::size_t index, int cause);

/// Fails unless a file can be put at `path`, which is one of the files of `output`.
[[nodiscard]] Result<> check_local_target(const TransferLayout& layout, const FetchedOutput& output,
                                          const std::filesystem::path& path);

}  // namespace tidepool::cli
