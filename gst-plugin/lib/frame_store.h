#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <stop_token>

#include "gst-plugin/lib/handles.h"

namespace tidepool::gst {

/// The frames of one pool, lent or idle.
///
/// It follows a frame's GstMemory, not its GstBuffer: decoders and converters pass on shallow copies, and the
/// memory is in use for as long as any of them lives. Each loan gets a new buffer around the same memory. A
/// lent frame keeps the store alive, so it may outlive the pool and the pipeline.
///
/// Thread-safe. Memory is destroyed with no lock held.
class FrameStore : public std::enable_shared_from_this<FrameStore> {
 public:
  /// Whatever should end when a frame's memory has really been destroyed.
  using Receipt = std::shared_ptr<void>;

  /// `purge` is `FrameKind::purge`.
  explicit FrameStore(std::function<void()> purge);
  ~FrameStore();

  /// Whether a buffer's memory belongs to any store.
  [[nodiscard]] static bool is_pooled(GstBuffer* buffer);

  /// Takes in a new frame and lends it.
  [[nodiscard]] Owned<GstBuffer> add(Owned<GstBuffer> fresh, Receipt receipt);
  /// Lends the frame that came back last, whose pages are the warmest. Null when none is idle.
  [[nodiscard]] Owned<GstBuffer> lend();
  /// Returns early when a frame is idle or `stop` is requested.
  void wait_for_idle(std::chrono::steady_clock::duration timeout, const std::stop_token& stop);

  /// Frames beyond this many are destroyed: now if they are idle, else when they come back.
  void keep_at_most(std::size_t frames);
  /// Lent and idle.
  [[nodiscard]] std::size_t size() const;

 private:
  struct Frame;

  static gboolean on_last_reference(GstMiniObject* memory);
  void take_back(Frame& frame);
  [[nodiscard]] Owned<GstBuffer> lend_locked(Frame& frame);
  [[nodiscard]] std::list<Frame> surplus_locked();
  void destroy(std::list<Frame> frames) const;

  const std::function<void()> purge_;
  mutable std::mutex mutex_;
  std::condition_variable_any returned_;
  std::list<Frame> lent_;
  std::list<Frame> idle_;
  std::size_t most_ = 0;
};

}  // namespace tidepool::gst
