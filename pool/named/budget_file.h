#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "pool/named/lock_file.h"

namespace tidepool::detail {

/// The shared file of a named budget, in which each member has a slot that holds its encoded state. The
/// manual describes the layout.
///
/// A member writes only to its own slot. Each slot has two buffers: the member fills the spare one and
/// switches to it with one atomic store, so readers never wait and never see a partial state. A slot counts
/// only while its lock is held, and the kernel releases that when the member's process ends. Not thread-safe.
class BudgetFile {
 public:
  static constexpr std::uint16_t layout_version = 1;

  /// Opens the file and takes a slot. It also removes the files left by killed members of other budgets.
  /// Every failure of this class is `budget_unavailable`.
  [[nodiscard]] static Result<std::unique_ptr<BudgetFile>> join(const std::string& name);
  BudgetFile(const BudgetFile&) = delete;
  BudgetFile& operator=(const BudgetFile&) = delete;
  /// The last member to leave removes the file.
  ~BudgetFile();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// If this fails, the other members keep seeing the previous state.
  [[nodiscard]] Result<> publish(std::string_view bytes);
  [[nodiscard]] Result<std::vector<std::string>> read_others() const;

 private:
  struct SlotTable;

  BudgetFile(std::filesystem::path path, std::unique_ptr<LockFile> file);

  /// Returns false if the file was removed in the meantime, and must be opened again.
  [[nodiscard]] Result<bool> enter();
  [[nodiscard]] Result<> map_header();
  [[nodiscard]] Result<> take_slot();
  [[nodiscard]] Result<std::string> read_slot(std::uint32_t slot) const;
  [[nodiscard]] tl::unexpected<Error> failure(std::string_view why) const { return unusable(path_, why); }

  const std::filesystem::path path_;
  const std::unique_ptr<LockFile> file_;
  SlotTable* header_ = nullptr;
  std::uint32_t slot_ = 0;
};

}  // namespace tidepool::detail
