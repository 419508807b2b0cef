#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "service/pipeline/output/staged_file.h"

namespace tidepool::pipeline {

/// A folder that is filled under a hidden name, and appears at its final path whole or not at all.
class StagedFolder {
 public:
  [[nodiscard]] static Result<StagedFolder> create(const std::filesystem::path& destination,
                                                   std::stop_token stop);
  StagedFolder(StagedFolder&& other) noexcept;
  StagedFolder& operator=(StagedFolder&&) = delete;
  ~StagedFolder();

  [[nodiscard]] const std::filesystem::path& destination() const { return destination_; }
  [[nodiscard]] Bytes size() const { return size_; }

  [[nodiscard]] Result<> add(const std::string& name, std::string_view contents);
  /// Moves a part of another file, which gives up its space where the filesystem allows.
  [[nodiscard]] Result<> add(const std::string& name, const UniqueFd& source, Bytes offset, Bytes size);

  /// As those of `StagedFile`. It never replaces anything.
  [[nodiscard]] Result<> sync() const;
  [[nodiscard]] Result<> publish();

 private:
  StagedFolder(std::filesystem::path destination, std::filesystem::path temporary, std::stop_token stop);
  [[nodiscard]] Result<UniqueFd> create_file(const std::string& name);
  [[nodiscard]] Result<> checked(bool succeeded) const;

  std::filesystem::path destination_;
  std::filesystem::path temporary_;
  std::stop_token stop_;
  std::vector<std::string> names_;
  Bytes size_;
};

}  // namespace tidepool::pipeline
