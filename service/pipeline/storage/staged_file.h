#pragma once

#include <optional>
#include <stop_token>

#include "service/pipeline/storage/storage.h"

// A killed run can leave empty folders, and hidden files in a folder that was renamed under it.
namespace tidepool::pipeline {

/// A temporary file in a destination's work folder. Where the filesystem allows, it has no name until it is
/// staged, so that even a crash leaves nothing behind. The destination must outlive it.
class StagedFile {
 public:
  /// The file that will become the output, or a package's manifest.
  [[nodiscard]] static Result<StagedFile> create(const Destination& destination);
  /// A file that is never committed.
  [[nodiscard]] static Result<StagedFile> scratch(const Destination& destination);

  [[nodiscard]] const UniqueFd& file() const { return file_; }
  [[nodiscard]] const Destination& destination() const { return destination_; }
  [[nodiscard]] Bytes size() const { return Bytes{identify(file_).value_or(FileIdentity{}).size}; }

  [[nodiscard]] Result<> write(std::string_view data, Bytes offset = {}) const;
  /// Flushes the data to the disk, if this very file will be the output.
  [[nodiscard]] Result<> sync(const std::stop_token& stop) const;

  /// These two are for local storage. They give the file its temporary name, and create an empty segment
  /// folder under its temporary name. Both names are removed with this object.
  [[nodiscard]] Result<FileIdentity> link();
  [[nodiscard]] Result<UniqueFd> create_segment_folder();

 private:
  explicit StagedFile(const Destination& destination) : destination_(destination) {}
  [[nodiscard]] static Result<StagedFile> open(const Destination& destination, bool is_output);
  [[nodiscard]] Result<> claim(std::optional<TemporaryName>& name, Destination::TempPart part) const;

  const Destination& destination_;
  /// It is declared before `name_` so that it is removed after it: a staged manifest never lacks its
  /// segments.
  std::optional<TemporaryName> segment_folder_;
  /// Empty while the file has no name.
  std::optional<TemporaryName> name_;
  UniqueFd file_;
  bool is_durable_ = false;
};

}  // namespace tidepool::pipeline
