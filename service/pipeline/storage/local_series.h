#pragma once

#include "service/pipeline/storage/destination.h"
#include "service/pipeline/storage/receipt.h"

namespace tidepool::pipeline {

/// The pictures of a staged series on a local disk, apart from the first. They wait in the temporary segment
/// folder under their numbers. All have the first picture's modification time, which tells them from any
/// other file, so a receipt need not list them. `folder` is always the output's own folder.
class LocalSeries {
 public:
  /// Both must outlive this.
  LocalSeries(const Destination& to, const ReceiptEntry& entry) : to_(&to), entry_(&entry) {}

  [[nodiscard]] static std::string staged_name(std::uint32_t number) { return std::to_string(number); }

  /// Whether any file in the folder has a name of the series.
  [[nodiscard]] bool has_any_name(const UniqueFd& folder) const;
  /// Whether the last picture is in place, which shows that all are.
  [[nodiscard]] bool is_complete(const UniqueFd& folder) const { return is_own(folder, entry_->pictures); }
  /// Fails with `output_exists` if another file has the name of a picture.
  [[nodiscard]] Result<> check_vacant(const UniqueFd& folder) const;

  /// Moves the pictures that are still in `staged` into place, in order.
  [[nodiscard]] Result<> commit(const UniqueFd& staged, const UniqueFd& folder) const;
  void roll_back(const UniqueFd& folder) const;
  /// Removes the rest of a longer series that this one has replaced. That ends at the first missing number.
  void remove_stale(const UniqueFd& folder) const;

 private:
  [[nodiscard]] bool is_own(const UniqueFd& folder, std::uint32_t number) const;

  const Destination* to_;
  const ReceiptEntry* entry_;
};

}  // namespace tidepool::pipeline
