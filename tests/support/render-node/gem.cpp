#include "tests/support/render-node/gem.h"

#include <utility>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <unistd.h>

namespace render_node {
namespace {

constexpr uint64_t kPageBytes = 4096;
constexpr const char* kStorageName = "render-node-gem";
constexpr const char* kCacheHolder = "driver-cache";

// The file is sparse, so a surface that nothing writes to takes no memory on the host.
UniqueFd create_storage(uint64_t size) {
  UniqueFd storage(memfd_create(kStorageName, MFD_CLOEXEC));
  if (!storage || size == 0 || ftruncate(storage.get(), static_cast<off_t>(size)) != 0) {
    return {};
  }
  // Real objects take no descriptors, so these stay out of the range that select() can watch.
  if (UniqueFd moved(fcntl(storage.get(), F_DUPFD_CLOEXEC, FD_SETSIZE)); moved) {
    return moved;
  }
  return storage;
}

}  // namespace

GemObject::GemObject(UniqueFd storage, Ledger& ledger, const Ledger::Account& account)
    : size_(account.object_bytes), storage_(std::move(storage)), entry_(std::in_place, ledger, account) {}

GemObject::GemObject(std::span<std::byte> user_memory)
    : size_(user_memory.size()), user_memory_(user_memory) {}

std::span<std::byte> GemObject::bytes() {
  if (!storage_) {
    return user_memory_;
  }
  if (!mapping_) {
    mapping_.emplace(storage_.get(), size_);
  }
  return mapping_->bytes();
}

void GemObject::transfer_to(std::string holder) {
  if (entry_) {
    entry_->transfer_to(std::move(holder));
  }
}

void GemObject::purge() {
  if (!storage_) {
    return;
  }
  // The driver may have the file mapped, in which case closing it would not free the pages.
  fallocate(storage_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(size_));
  mapping_.reset();
  storage_ = UniqueFd();
  entry_.reset();
}

std::shared_ptr<GemObject> GemHeap::allocate(uint64_t size, std::string holder) {
  const uint64_t rounded = (size + kPageBytes - 1) / kPageBytes * kPageBytes;
  UniqueFd storage = create_storage(rounded);
  if (!storage || !make_room(rounded)) {
    ++refused_;
    return nullptr;
  }
  return std::make_shared<GemObject>(std::move(storage), ledger_,
                                     Ledger::Account{.holder = std::move(holder), .object_bytes = rounded});
}

void GemHeap::enter_cache(const std::shared_ptr<GemObject>& object) {
  drop_from_cache(object);
  cache_.push_back(object);
  object->purgeable = true;
  object->transfer_to(kCacheHolder);
}

void GemHeap::leave_cache(const std::shared_ptr<GemObject>& object, std::string holder) {
  drop_from_cache(object);
  object->purgeable = false;
  object->transfer_to(std::move(holder));
}

// Imitates the kernel's shrinker, which purges the driver's cache before it fails an allocation.
bool GemHeap::make_room(uint64_t size) {
  while (limit_bytes_ && size > *limit_bytes_ - ledger_.live_bytes()) {
    if (cache_.empty()) {
      return false;
    }
    if (const auto oldest = cache_.front().lock()) {
      oldest->purge();
    }
    cache_.pop_front();
  }
  return true;
}

void GemHeap::drop_from_cache(const std::shared_ptr<GemObject>& object) {
  // Objects that were closed while cached go too, or the list would only grow.
  cache_.remove_if([&](const auto& cached) { return cached.expired() || cached.lock() == object; });
}

}  // namespace render_node
