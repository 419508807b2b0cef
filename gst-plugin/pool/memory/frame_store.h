#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>

#include "gst-plugin/pool/memory/pool_memory.h"
#include "gst-plugin/support/handles.h"
#include "pool/trimming.h"

namespace tidepool::gst {

/// A mutex for critical sections of a few nanoseconds. It spins briefly before it sleeps, so that contention
/// rarely costs a system call.
class SpinMutex {
 public:
  void lock() {
    constexpr int attempts = 1000;
    for (int attempt = 0; attempt < attempts; ++attempt) {
      if (mutex_.try_lock()) {
        return;
      }
    }
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

 private:
  std::mutex mutex_;
};

/// The frames of one pool, lent or idle.
///
/// The store tracks a frame's GstMemory rather than its GstBuffer, because decoders and converters pass on
/// shallow copies and the memory is in use while any of them lives. A buffer that returns as its memory's
/// only user is reused; otherwise a new buffer is made when the frame is next lent. A lent frame keeps the
/// store alive, so it may outlive the pool and the pipeline.
///
/// Thread-safe. No lock is held while memory is destroyed.
class FrameStore : public std::enable_shared_from_this<FrameStore> {
 public:
  /// An object, such as a budget charge, that is released once a frame's memory has really been destroyed.
  using Accounting = std::shared_ptr<void>;

  explicit FrameStore(FrameDisposal disposal);
  ~FrameStore();

  /// Whether a buffer's memory belongs to any store.
  [[nodiscard]] static bool is_pooled(GstBuffer* buffer);

  /// Adds a newly allocated frame and lends it.
  [[nodiscard]] Owned<GstBuffer> add(Owned<GstBuffer> fresh, Accounting accounting);
  /// Lends the most recently returned frame, which is the likeliest to be in the CPU's cache. Returns null if
  /// none is idle.
  [[nodiscard]] Owned<GstBuffer> lend();
  /// Implements a pool's `release_buffer`. Unless a thread is waiting, neither this nor `lend` allocates or
  /// makes a system call.
  static void release(Owned<GstBuffer> buffer);
  /// Waits until a frame is idle, `stop` is requested or the timeout expires.
  void wait_for_idle(std::chrono::steady_clock::duration timeout, const std::stop_token& stop);

  /// Destroys the frames beyond this number: idle ones at once, and lent ones when they return. Only `add`
  /// raises the limit again.
  void keep_at_most(std::size_t frames);
  /// The number of frames, lent and idle.
  [[nodiscard]] std::size_t size() const;
  /// Returns the current usage, and starts a new period for the minimum number of idle frames.
  [[nodiscard]] PoolUse use();

 private:
  struct StoredFrame;

  static gboolean on_last_reference(GstMiniObject* memory);
  [[nodiscard]] static StoredFrame* frame_of(GstMemory* memory);
  /// `wrapper` holds all of the frame's memory. If it is null, just one of the frame's memories has returned.
  void take_back(StoredFrame& frame, Owned<GstBuffer> wrapper);
  [[nodiscard]] Owned<GstBuffer> lend_locked(StoredFrame& frame);
  [[nodiscard]] std::list<StoredFrame> surplus_locked();
  void destroy(std::list<StoredFrame> frames) const;

  const FrameDisposal disposal_;
  mutable SpinMutex mutex_;
  std::condition_variable_any returned_;
  std::list<StoredFrame> lent_;
  std::list<StoredFrame> idle_;
  std::size_t max_frames_ = 0;
  std::size_t least_idle_ = 0;
  std::uint64_t lend_count_ = 0;
  std::size_t waiters_ = 0;
};

}  // namespace tidepool::gst
