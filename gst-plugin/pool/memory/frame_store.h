#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>

#include "gst-plugin/pool/memory/brief_mutex.h"
#include "gst-plugin/pool/memory/frame_kind.h"
#include "gst-plugin/support/handles.h"
#include "pool/trimming.h"

namespace tidepool::gst {

/// The frames of one pool, lent or idle.
///
/// It follows a frame's GstMemory, not its GstBuffer: decoders and converters pass on shallow copies, and the
/// memory is in use for as long as any of them lives. A buffer that comes back as its memory's only user is
/// lent again; otherwise the next loan gets a new one. A lent frame keeps the store alive, so it may outlive
/// the pool and the pipeline.
///
/// Thread-safe. Memory is destroyed with no lock held.
class FrameStore : public std::enable_shared_from_this<FrameStore> {
 public:
  /// Whatever should end when a frame's memory has really been destroyed.
  using Receipt = std::shared_ptr<void>;

  explicit FrameStore(Disposal disposal);
  ~FrameStore();

  /// Whether a buffer's memory belongs to any store.
  [[nodiscard]] static bool is_pooled(GstBuffer* buffer);

  /// Takes in a new frame and lends it.
  [[nodiscard]] Owned<GstBuffer> add(Owned<GstBuffer> fresh, Receipt receipt);
  /// Lends the frame that came back last, whose pages are the warmest. Null when none is idle.
  [[nodiscard]] Owned<GstBuffer> lend();
  /// For a pool's `release_buffer`. With `lend`, it neither allocates nor makes a system call while nobody
  /// waits.
  static void release(Owned<GstBuffer> buffer);
  /// Returns early when a frame is idle or `stop` is requested.
  void wait_for_idle(std::chrono::steady_clock::duration timeout, const std::stop_token& stop);

  /// Frames beyond this many are destroyed: now if they are idle, else when they come back. Only `add` raises
  /// the number again.
  void keep_at_most(std::size_t frames);
  /// Lent and idle.
  [[nodiscard]] std::size_t size() const;
  /// Starts `least_idle` anew.
  [[nodiscard]] PoolUse use();

 private:
  struct Frame;

  static gboolean on_last_reference(GstMiniObject* memory);
  [[nodiscard]] static Frame* frame_of(GstMemory* memory);
  /// `wrapper` has all of the frame's memory; without one, a single part is back.
  void take_back(Frame& frame, Owned<GstBuffer> wrapper);
  [[nodiscard]] Owned<GstBuffer> lend_locked(Frame& frame);
  [[nodiscard]] std::list<Frame> surplus_locked();
  void destroy(std::list<Frame> frames) const;

  const Disposal disposal_;
  mutable BriefMutex mutex_;
  std::condition_variable_any returned_;
  std::list<Frame> lent_;
  std::list<Frame> idle_;
  std::size_t most_ = 0;
  std::size_t least_idle_ = 0;
  std::uint64_t loans_ = 0;
  std::size_t waiters_ = 0;
};

}  // namespace tidepool::gst
