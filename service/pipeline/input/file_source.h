#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <string>

#include <sys/stat.h>

#include "service/pipeline/storage/root.h"
#include "service/pipeline/storage/source.h"

namespace tidepool::pipeline {

/// A `Source` over an open file, which must outlive it. `name` is used in messages. Once the file has been
/// rewritten, truncated or extended, every read fails with `input_changed`. Renaming or deleting the file
/// does not affect reading.
class FileSource final : public Source {
 public:
  FileSource(const UniqueFd& file, std::string name);

  [[nodiscard]] Bytes size() const override;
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
  /// The ctime at which the contents were last found unchanged.
  std::atomic<std::int64_t> checked_at_;
};

[[nodiscard]] Error changed_error(const std::string& name);

/// Opens a regular file or an address for reading. Errors name `/input`.
[[nodiscard]] Result<std::shared_ptr<Source>> open_input(const Root& root, const std::filesystem::path& path,
                                                         const std::stop_token& stop);

}  // namespace tidepool::pipeline
