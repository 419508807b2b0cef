#pragma once

#include <atomic>
#include <string>

#include <sys/stat.h>

#include "pool/unique_fd.h"
#include "service/pipeline/storage/source.h"

namespace tidepool::pipeline {

/// Reads an open file, which must outlive it. `name` is for messages. Once the file has been rewritten,
/// truncated or extended, every read fails with `input_changed`. A file that is only renamed or removed can
/// still be read.
class FileSource final : public Source {
 public:
  FileSource(const UniqueFd& file, std::string name);

  [[nodiscard]] std::optional<Bytes> size() const override;
  [[nodiscard]] std::string version() const override;
  [[nodiscard]] Result<std::size_t> read(Bytes offset, std::span<char> into,
                                         const std::stop_token& stop) override;

 private:
  [[nodiscard]] bool has_changed();
  [[nodiscard]] std::size_t sample_contents() const;

  const UniqueFd& file_;
  std::string name_;
  struct stat opened_{};
  std::size_t contents_ = 0;
  /// The file's change time when its contents were last found to be unchanged.
  std::atomic<std::int64_t> checked_at_;
};

[[nodiscard]] Error changed_error(const std::string& name);

}  // namespace tidepool::pipeline
