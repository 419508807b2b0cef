#pragma once

#include <filesystem>

#include <tidepool/pipeline/errors.h>

#include "service/pipeline/file_io.h"

namespace tidepool::pipeline {

/// A file that is written out of sight, on the filesystem of its final path, and appears there whole or not
/// at all. Where the filesystem allows it has no name until then, so that even a crash leaves nothing behind.
class StagedFile {
 public:
  [[nodiscard]] static Result<StagedFile> create(const std::filesystem::path& destination);
  StagedFile(StagedFile&& other) noexcept;
  StagedFile& operator=(StagedFile&&) = delete;
  ~StagedFile();

  [[nodiscard]] const UniqueFd& file() const { return file_; }
  [[nodiscard]] const std::filesystem::path& destination() const { return destination_; }
  [[nodiscard]] Bytes size() const { return size_of(file_); }

  [[nodiscard]] Result<> write(std::string_view contents) const;
  /// Writes the data through to the disk.
  [[nodiscard]] Result<> sync() const;
  /// Creates missing folders, and renames.
  [[nodiscard]] Result<> publish(bool overwrite);

 private:
  StagedFile(UniqueFd file, std::filesystem::path destination, std::filesystem::path temporary);

  UniqueFd file_;
  std::filesystem::path destination_;
  /// Empty while the file has no name.
  std::filesystem::path temporary_;
};

/// Eight hexadecimal ones.
[[nodiscard]] std::string random_digits();
/// A new name in the nearest folder above `destination` that exists.
[[nodiscard]] std::filesystem::path hidden_name_near(const std::filesystem::path& destination);
[[nodiscard]] Result<> make_folder_for(const std::filesystem::path& destination);

/// The error for a failed system call on an output.
[[nodiscard]] Error output_error(const std::filesystem::path& destination, int cause);

}  // namespace tidepool::pipeline
