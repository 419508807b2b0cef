#include "gst-plugin/codecs/lean/slice_threads.h"

#include <algorithm>
#include <atomic>
#include <latch>
#include <memory>

#include <glib.h>

#include "gst-plugin/support/slicing.h"
#include "pool/backends/host/system.h"

namespace tidepool::codecs {
namespace {

/// The slices of one frame. A thread of the pool may come to it after the caller has returned, and then
/// finds no slice left and does not touch `work`.
struct SliceBatch {
  SliceBatch(unsigned slices, const std::function<void(unsigned)>& each)
      : count(slices), work(each), unfinished(slices) {}

  void take_slices() {
    for (unsigned slice = next++; slice < count; slice = next++) {
      work(slice);
      unfinished.count_down();
    }
  }

  const unsigned count;
  const std::function<void(unsigned)>& work;
  std::atomic<unsigned> next = 0;
  std::latch unfinished;
};

using SliceTask = std::shared_ptr<SliceBatch>;

/// GLib starts the threads when there is work for them, and ends them when they have been idle. The pool is
/// never freed, since a pipeline may still be running when the program exits.
GThreadPool* slice_pool() {
  static GThreadPool* const pool = g_thread_pool_new(
      [](gpointer task, gpointer /*data*/) {
        (*std::unique_ptr<SliceTask>{static_cast<SliceTask*>(task)})->take_slices();
      },
      nullptr, static_cast<gint>(filter_threads(0, host::usable_cpus())) - 1, FALSE, nullptr);
  return pool;
}

}  // namespace

void run_slices(unsigned count, const std::function<void(unsigned)>& work) {
  if (count == 1) {
    work(0);
    return;
  }
  const auto batch = std::make_shared<SliceBatch>(count, work);
  const auto threads = static_cast<unsigned>(g_thread_pool_get_max_threads(slice_pool()));
  // Tasks would pile up without limit if no thread could be started, or if the caller were always quicker.
  const unsigned waiting = std::min(g_thread_pool_unprocessed(slice_pool()), 2 * threads);
  for (unsigned tasks = std::min({count - 1, threads, 2 * threads - waiting}); tasks > 0; --tasks) {
    // An exception must not leave this function while other threads use `work`.
    if (auto* task = new (std::nothrow) SliceTask{batch}) {
      g_thread_pool_push(slice_pool(), task, nullptr);
    }
  }
  batch->take_slices();
  batch->unfinished.wait();
}

}  // namespace tidepool::codecs
