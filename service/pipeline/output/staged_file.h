#pragma once

#include <optional>
#include <stop_token>

#include "service/pipeline/file_io.h"
#include "service/pipeline/storage/destination.h"
#include "service/pipeline/storage/receipt.h"

namespace tidepool::pipeline {

/// A file that is written out of sight, on the filesystem of its final path. Where the filesystem allows it
/// has no name until it is complete, so that even a crash leaves nothing behind. The destination must outlive
/// it.
class StagedFile {
 public:
  [[nodiscard]] static Result<StagedFile> create(const Destination& destination);
  /// One that is never published.
  [[nodiscard]] static Result<StagedFile> scratch(const Destination& destination);

  [[nodiscard]] const UniqueFd& file() const { return file_; }
  [[nodiscard]] const Destination& destination() const { return destination_; }
  [[nodiscard]] Bytes size() const { return size_of(file_); }

  [[nodiscard]] Result<> write(std::string_view contents) const;
  /// Writes the data through to the disk, if that is where it stays.
  [[nodiscard]] Result<> sync(const std::stop_token& stop) const;
  /// Gives it its hidden name, or sends it to its bucket. It is published from there.
  [[nodiscard]] Result<Staged> stage(const std::stop_token& stop);

 private:
  explicit StagedFile(const Destination& destination) : destination_(destination) {}
  [[nodiscard]] static Result<StagedFile> open(const Destination& destination, Destination::Part part);
  [[nodiscard]] Result<FileIdentity> give_name();

  const Destination& destination_;
  /// Empty while the file has none.
  std::optional<TemporaryName> name_;
  UniqueFd file_;
};

}  // namespace tidepool::pipeline
