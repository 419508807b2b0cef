#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "tests/support/render-node/ledger.h"
#include "tests/support/render-node/posix.h"

namespace render_node {

using Clock = std::chrono::steady_clock;

/// A buffer that the GPU can address. Not synchronised.
class GemObject {
 public:
  /// Adopts the memfd `storage`, whose size is the account's, and counts it in `ledger`.
  GemObject(UniqueFd storage, Ledger& ledger, const Ledger::Account& account);

  /// Borrows memory of the application's. It is not counted, since the device did not allocate it.
  explicit GemObject(std::span<std::byte> user_memory);

  uint64_t size() const { return size_; }

  /// The memfd behind the object; negative for user memory and after a purge.
  int storage_fd() const { return storage_.get(); }

  /// The contents, mapped on first use; empty after a purge.
  std::span<std::byte> bytes();

  void transfer_to(std::string holder);

  /// Gives the memory back for good. Handles to the object stay valid.
  void purge();
  bool purged() const { return !storage_ && user_memory_.empty(); }

  /// Kept only to be read back by an importer: the storage is always linear.
  uint32_t tiling_mode = 0;

  /// The I915_MEMORY_CLASS_* that the driver prefers for it. This and the two flags below only show in
  /// fdinfo.
  uint16_t memory_class = 0;
  /// Whether a dma-buf has ever been made of it.
  bool exported = false;
  /// Whether it is in the driver's cache.
  bool purgeable = false;

  /// When the last batch that uses the object will seem to have finished.
  Clock::time_point busy_until;

 private:
  uint64_t size_;
  std::span<std::byte> user_memory_;
  UniqueFd storage_;
  std::optional<Mapping> mapping_;
  std::optional<Ledger::Entry> entry_;
};

/// The device's memory. Not synchronised; must outlive its objects.
class GemHeap {
 public:
  explicit GemHeap(std::optional<uint64_t> limit_bytes) : limit_bytes_(limit_bytes) {}

  /// A zeroed object of `size` bytes rounded up to whole pages. Returns null if the system has no room for
  /// it, or if it would pass the limit even with the driver's cache purged.
  std::shared_ptr<GemObject> allocate(uint64_t size, std::string holder);

  /// The driver has freed `object` into its cache. It still counts, but may be purged to make room.
  void enter_cache(const std::shared_ptr<GemObject>& object);

  /// The driver has taken `object` out of its cache for `holder`.
  void leave_cache(const std::shared_ptr<GemObject>& object, std::string holder);

  const Ledger& ledger() const { return ledger_; }

  /// How many allocations have failed.
  uint64_t refused() const { return refused_; }

 private:
  bool make_room(uint64_t size);
  void drop_from_cache(const std::shared_ptr<GemObject>& object);

  std::optional<uint64_t> limit_bytes_;
  Ledger ledger_;
  std::list<std::weak_ptr<GemObject>> cache_;  // Oldest first.
  uint64_t refused_ = 0;
};

}  // namespace render_node
