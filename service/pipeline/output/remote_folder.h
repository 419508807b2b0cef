#pragma once

#include <stop_token>
#include <vector>

#include "service/pipeline/output/segment_folder.h"
#include "service/pipeline/storage/destination.h"

namespace tidepool::pipeline {

/// A ladder's folder in a bucket. Keys cannot be renamed, so it is staged under its final name, which is the
/// run's own and which nothing refers to until the master playlist is published. The destination must outlive
/// it.
class RemoteFolder final : public SegmentFolder {
 public:
  RemoteFolder(const Destination& destination, std::stop_token stop)
      : destination_(destination), suffix_(destination.ladder_suffix()), stop_(std::move(stop)) {}

  [[nodiscard]] Bytes size() const override { return size_; }
  [[nodiscard]] const std::string& suffix() const override { return suffix_; }

  [[nodiscard]] Result<> add(const std::string& name, std::string_view contents) override;
  [[nodiscard]] Result<> add(const std::string& name, const UniqueFd& source, Bytes offset,
                             Bytes size) override;
  [[nodiscard]] Result<Staged::Ladder> stage() override;

 private:
  void keep(const std::string& name, Content content);

  const Destination& destination_;
  std::string suffix_;
  std::stop_token stop_;
  std::vector<Remote::File> segments_;
  std::vector<Remote::File> playlists_;
  Bytes size_;
};

}  // namespace tidepool::pipeline
