#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "service/pipeline/output/segment_folder.h"
#include "service/pipeline/output/staged_file.h"

namespace tidepool::pipeline {

/// A folder that is filled under its hidden name, from which it is published. The destination, which is that
/// of the playlist, must outlive it.
class StagedFolder final : public SegmentFolder {
 public:
  [[nodiscard]] static Result<StagedFolder> create(const Destination& destination, std::stop_token stop);

  [[nodiscard]] Bytes size() const override { return size_; }
  [[nodiscard]] const std::string& suffix() const override { return suffix_; }

  [[nodiscard]] Result<> add(const std::string& name, std::string_view contents) override;
  /// Moves a part of another file, which gives up its space where the filesystem allows.
  [[nodiscard]] Result<> add(const std::string& name, const UniqueFd& source, Bytes offset,
                             Bytes size) override;

  /// Writes it and its files through to the disk.
  [[nodiscard]] Result<Staged::Ladder> stage() override;

 private:
  StagedFolder(const Destination& destination, TemporaryName name, UniqueFd folder, std::stop_token stop);
  [[nodiscard]] Result<UniqueFd> create_file(const std::string& name);
  [[nodiscard]] Result<> checked(bool succeeded) const;

  const Destination& destination_;
  TemporaryName name_;
  UniqueFd folder_;
  std::stop_token stop_;
  std::string suffix_ = random_digits();
  std::vector<std::string> names_;
  Bytes size_;
};

}  // namespace tidepool::pipeline
