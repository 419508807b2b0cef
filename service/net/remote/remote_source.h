#pragma once

#include "service/net/remote/download.h"
#include "service/pipeline/storage/storage.h"

namespace tidepool::remote {

/// The reading half of a remote store. A source keeps a few windows of its input, `remote_input_bytes` at
/// most. While it is read in order the windows grow, and the next is fetched ahead. After a failure, every
/// read fails in the same way.
class RemoteInputs {
 public:
  RemoteInputs(ClientOptions options, std::filesystem::path scratch_folder)
      : options_(std::move(options)), scratch_folder_(std::move(scratch_folder)) {}

  /// Opening a location again gives the same source, so that a job runs on the bytes that it was planned for,
  /// or fails with `input_changed`.
  [[nodiscard]] Result<std::shared_ptr<pipeline::Source>> open(const pipeline::Location& input,
                                                               RangeReader reader,
                                                               const std::stop_token& stop);
  /// As `Storage::wait_out_outages`, for every client that shares the options' outage limit.
  void wait_out_outages(const std::stop_token& stop);

  [[nodiscard]] const std::filesystem::path& scratch_folder() const { return scratch_folder_; }

 private:
  ClientOptions options_;
  std::filesystem::path scratch_folder_;
  std::map<std::string, std::shared_ptr<pipeline::Source>> sources_;
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

}  // namespace tidepool::remote
