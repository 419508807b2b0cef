#include "tests/support/render-node/device.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <memory>
#include <thread>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/support/render-node/caller.h"
#include "tests/support/render-node/fdinfo.h"

namespace render_node {
namespace {

constinit std::atomic<Device*> current_device = nullptr;

// Every object takes a descriptor, and one 4K transcode has up to 600 objects.
void raise_descriptor_limit() {
  constexpr rlim_t kWanted = 65536;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < kWanted) {
    limit.rlim_cur = std::min(kWanted, limit.rlim_max);
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

}  // namespace

Device::Device() : owner_(getpid()), kernel_(Settings::from_environment()) { raise_descriptor_limit(); }

Device& Device::instance() {
  Device* seen = current_device.load();
  if (seen != nullptr && seen->owner_ == getpid()) {
    return *seen;
  }
  // This takes no lock, since a fork could copy it while it is held. If two threads race, both use the
  // winner's device.
  std::unique_ptr<Device> fresh(new Device);
  return current_device.compare_exchange_strong(seen, fresh.get()) ? *fresh.release() : *seen;
}

Device* Device::existing() {
  // A child that closes descriptors on its way to exec must neither wait for its parent's lock nor, after
  // vfork, free its parent's objects.
  Device* device = current_device.load();
  return device != nullptr && device->owner_ == getpid() ? device : nullptr;
}

int Device::open(int flags) {
  UniqueFd node(memfd_create("render-node", (flags & O_CLOEXEC) != 0 ? MFD_CLOEXEC : 0));
  const std::optional<FileId> id = anonymous_file_id(node.get());
  if (!id) {
    return -1;
  }
  const std::scoped_lock lock(mutex_);
  clients_.try_emplace(*id, DrmClient{.client_id = ++last_client_id_});
  return node.release();
}

bool Device::is_node(FileId file) const {
  const std::scoped_lock lock(mutex_);
  return clients_.contains(file);
}

int Device::ioctl(FileId node, unsigned long request, void* argument) {
  // Naming the caller takes longer the deeper the stack is, which would skew a comparison of programs' times.
  const bool is_reported = acquires_memory(request) && !settings().report_path.empty();
  const Ioctl call{.request = request, .argument = argument, .holder = is_reported ? current_va_call() : ""};
  IoctlResult result{.error = EBADF};
  {
    const std::scoped_lock lock(mutex_);
    if (const auto client = clients_.find(node); client != clients_.end()) {
      result = handle_ioctl(kernel_, client->second.handles, call);
    }
  }
  if (result.block_until) {
    std::this_thread::sleep_until(*result.block_until);
  }
  return result.error;
}

UniqueFd Device::storage_at(FileId node, off_t offset) const {
  const std::scoped_lock lock(mutex_);
  const auto client = clients_.find(node);
  const auto object =
      client == clients_.end() ? nullptr : object_at_map_offset(client->second.handles, offset);
  // The descriptor is duplicated, so that the caller can map it without the lock even if the object is
  // closed.
  return object ? UniqueFd(fcntl(object->storage_fd(), F_DUPFD_CLOEXEC, 0)) : UniqueFd();
}

void Device::descriptor_closed(FileId file) {
  const std::scoped_lock lock(mutex_);
  if (clients_.contains(file) && !is_still_open(file)) {
    clients_.erase(file);
  }
  const auto exported = kernel_.exported.find(file);
  if (exported != kernel_.exported.end() && !is_still_open(file, exported->second->storage_fd())) {
    kernel_.exported.erase(exported);
  }
}

std::string Device::fdinfo(FileId node) const {
  const std::scoped_lock lock(mutex_);
  const auto client = clients_.find(node);
  if (client == clients_.end() || !settings().has_fdinfo) {
    return {};
  }
  return drm_fdinfo(settings().gpu, client->second.client_id, client->second.handles);
}

Usage Device::usage() const {
  const std::scoped_lock lock(mutex_);
  const Ledger& ledger = kernel_.heap.ledger();
  return {
      .peak_bytes = ledger.peak_bytes(),
      .live_bytes = ledger.live_bytes(),
      .refused = kernel_.heap.refused(),
      .batches = kernel_.batches,
      .at_peak = ledger.at_peak(),
  };
}

}  // namespace render_node
