#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include <sys/types.h>

#include "tests/support/render-node/handle_table.h"
#include "tests/support/render-node/ioctls.h"
#include "tests/support/render-node/ledger.h"
#include "tests/support/render-node/posix.h"

namespace render_node {

/// What a process has done with the device so far.
struct Usage {
  uint64_t peak_bytes = 0;
  uint64_t live_bytes = 0;
  uint64_t refused = 0;
  uint64_t batches = 0;
  Ledger::ObjectCounts at_peak;
};

/// The GPU of one process. Any thread may call it.
///
/// It is made on first use and never destroyed, because libraries use the node from their constructors and
/// destructors. A forked child starts without one.
class Device {
 public:
  static Device& instance();

  /// Null until this process has opened the node.
  static Device* existing();

  /// A new descriptor for the node, or -1 with errno set. Of the open(2) `flags`, only O_CLOEXEC matters.
  int open(int flags);

  /// Whether `file` is an open file description of the node.
  bool is_node(FileId file) const;

  /// Returns zero or an errno value. Blocks while simulated GPU time passes.
  int ioctl(FileId node, unsigned long request, void* argument);

  /// A descriptor for the storage that `offset` of `node` stands for, or none.
  UniqueFd storage_at(FileId node, off_t offset) const;

  /// To be called after a descriptor of `file` was closed. If it was the last one of a node or a dma-buf,
  /// releases what that held.
  void descriptor_closed(FileId file);

  /// The lines that the driver adds to the fdinfo of `node`. There are none on an older kernel.
  std::string fdinfo(FileId node) const;

  Usage usage() const;
  const Settings& settings() const { return kernel_.settings; }

 private:
  /// One open() of the node, which the kernel calls a client. Duplicated descriptors share it.
  struct DrmClient {
    uint64_t client_id = 0;
    HandleTable handles;
  };

  Device();

  const pid_t owner_;

  // Guards the members below. The dynamic loader's lock comes first: a library's constructor runs under it
  // and may open the node.
  mutable std::mutex mutex_;
  KernelState kernel_;
  std::map<FileId, DrmClient> clients_;
  uint64_t last_client_id_ = 0;
};

}  // namespace render_node
