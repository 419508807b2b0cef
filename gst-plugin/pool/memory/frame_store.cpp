#include "gst-plugin/pool/memory/frame_store.h"

#include <algorithm>
#include <optional>
#include <vector>

#include <gst/video/video.h>

#include "gst-plugin/support/guard.h"

namespace tidepool::gst {
namespace {

GQuark frame_quark() {
  static const GQuark quark = g_quark_from_static_string("tidepool-frame");
  return quark;
}

template <class Meta>
std::optional<Meta> copy_of(const Meta* meta) {
  return meta == nullptr ? std::nullopt : std::optional{*meta};
}

void mark_pooled(GstMeta& meta) {
  meta.flags = static_cast<GstMetaFlags>(meta.flags | GST_META_FLAG_POOLED | GST_META_FLAG_LOCKED);
}

void add_meta(GstBuffer* buffer, GstVideoMeta video) {
  GstVideoMeta* meta =
      gst_buffer_add_video_meta_full(buffer, video.flags, video.format, video.width, video.height,
                                     video.n_planes, video.offset, video.stride);
  meta->alignment = video.alignment;
  mark_pooled(meta->meta);
}

void add_meta(GstBuffer* buffer, const GstVideoCropMeta& crop) {
  GstVideoCropMeta* meta = gst_buffer_add_video_crop_meta(buffer);
  meta->x = crop.x;
  meta->y = crop.y;
  meta->width = crop.width;
  meta->height = crop.height;
  mark_pooled(meta->meta);
}

/// Restores a meta's original values, but not its header, which belongs to the buffer.
template <class Meta>
void restore(Meta& meta, const Meta& first) {
  const GstMeta header = meta.meta;
  meta = first;
  meta.meta = header;
}

}  // namespace

struct FrameStore::StoredFrame {
  /// A GstMemory and its original state. The store holds a reference to it only while the frame is idle.
  struct StoredMemory {
    GstMemory* memory;
    GstMiniObjectDisposeFunction dispose;
    guint flags;
    gsize offset;
    gsize size;
  };

  /// Whether `buffer` consists of exactly this frame's memory, and nothing else refers to that memory.
  [[nodiscard]] bool is_alone_in(GstBuffer* buffer) const {
    guint index = 0;
    return !GST_BUFFER_FLAG_IS_SET(buffer, GST_BUFFER_FLAG_TAG_MEMORY) &&
           gst_buffer_n_memory(buffer) == parts.size() &&
           std::ranges::all_of(parts, [&](const StoredMemory& part) {
             return gst_buffer_peek_memory(buffer, index++) == part.memory &&
                    GST_MINI_OBJECT_REFCOUNT_VALUE(part.memory) == 1;
           });
  }

  /// Removes the flags, timestamps and metas that a buffer's last user added. Returns false if one of its
  /// pooled metas is missing.
  [[nodiscard]] bool reset(GstBuffer* buffer) const {
    GST_BUFFER_FLAGS(buffer) = 0;
    buffer->pts = buffer->dts = buffer->duration = GST_CLOCK_TIME_NONE;
    buffer->offset = buffer->offset_end = GST_BUFFER_OFFSET_NONE;
    struct MetaVisit {
      const StoredFrame& frame;
      int missing;
    } visit{*this, (video ? 1 : 0) + (crop ? 1 : 0)};
    const auto on_meta = [](GstBuffer* owner, GstMeta** meta, gpointer data) -> gboolean {
      auto& [frame, missing] = *static_cast<MetaVisit*>(data);
      const bool pooled = GST_META_FLAG_IS_SET(*meta, GST_META_FLAG_POOLED);
      if (pooled && frame.video && (*meta)->info == frame.video->meta.info) {
        auto& own = *reinterpret_cast<GstVideoMeta*>(*meta);
        restore(own, *frame.video);
        own.buffer = owner;
        --missing;
      } else if (pooled && frame.crop && (*meta)->info == frame.crop->meta.info) {
        restore(*reinterpret_cast<GstVideoCropMeta*>(*meta), *frame.crop);
        --missing;
      } else {
        (*meta)->flags = GST_META_FLAG_NONE;  // A locked meta cannot be removed.
        *meta = nullptr;
      }
      return TRUE;
    };
    gst_buffer_foreach_meta(buffer, on_meta, &visit);
    return visit.missing == 0;
  }

  FrameStore* store = nullptr;
  std::list<StoredFrame>::iterator place;
  std::vector<StoredMemory> parts;
  std::optional<GstVideoMeta> video;
  std::optional<GstVideoCropMeta> crop;
  Accounting accounting;
  /// The buffer that the frame came back in, if it is reusable. It holds the store's references to the memory
  /// while the frame is idle.
  Owned<GstBuffer> wrapper;
  std::size_t parts_lent = 0;
  std::shared_ptr<FrameStore> keeps_store_alive;
};

FrameStore::FrameStore(FrameDisposal disposal) : disposal_(std::move(disposal)) {}

FrameStore::~FrameStore() { destroy(std::move(idle_)); }

bool FrameStore::is_pooled(GstBuffer* buffer) {
  if (gst_buffer_n_memory(buffer) == 0) {
    return false;
  }
  GstMemory* memory = gst_buffer_peek_memory(buffer, 0);
  return GST_MINI_OBJECT_CAST(memory->parent != nullptr ? memory->parent : memory)->dispose ==
         on_last_reference;
}

Owned<GstBuffer> FrameStore::add(Owned<GstBuffer> fresh, Accounting accounting) {
  std::list<StoredFrame> added(1);
  StoredFrame& frame = added.front();
  frame.store = this;
  frame.place = added.begin();
  frame.video = copy_of(gst_buffer_get_video_meta(fresh.get()));
  frame.crop = copy_of(gst_buffer_get_video_crop_meta(fresh.get()));
  frame.accounting = std::move(accounting);
  frame.parts.reserve(gst_buffer_n_memory(fresh.get()));
  for (guint i = 0; i < gst_buffer_n_memory(fresh.get()); ++i) {
    GstMemory* memory = gst_buffer_get_memory(fresh.get(), i);
    GstMiniObject* object = GST_MINI_OBJECT_CAST(memory);
    frame.parts.push_back({memory, object->dispose, object->flags, memory->offset, memory->size});
    gst_mini_object_set_qdata(object, frame_quark(), &frame, nullptr);
    object->dispose = on_last_reference;
  }
  fresh.reset();

  const std::scoped_lock lock{mutex_};
  lent_.splice(lent_.end(), added);
  max_frames_ = std::max(max_frames_, lent_.size() + idle_.size());
  return lend_locked(frame);
}

Owned<GstBuffer> FrameStore::lend() {
  const std::scoped_lock lock{mutex_};
  if (idle_.empty()) {
    return nullptr;
  }
  lent_.splice(lent_.end(), idle_, idle_.back().place);
  least_idle_ = std::min(least_idle_, idle_.size());
  return lend_locked(lent_.back());
}

Owned<GstBuffer> FrameStore::lend_locked(StoredFrame& frame) {
  frame.keeps_store_alive = shared_from_this();
  frame.parts_lent = frame.parts.size();
  ++lend_count_;
  for (const StoredFrame::StoredMemory& part : frame.parts) {
    GST_MINI_OBJECT_FLAGS(part.memory) = part.flags;
    part.memory->offset = part.offset;
    part.memory->size = part.size;
  }
  if (frame.wrapper) {
    return std::move(frame.wrapper);
  }
  auto buffer = adopt(gst_buffer_new());
  for (const StoredFrame::StoredMemory& part : frame.parts) {
    gst_buffer_append_memory(buffer.get(), part.memory);
  }
  if (frame.video) {
    add_meta(buffer.get(), *frame.video);
  }
  if (frame.crop) {
    add_meta(buffer.get(), *frame.crop);
  }
  GST_BUFFER_FLAG_UNSET(buffer.get(), GST_BUFFER_FLAG_TAG_MEMORY);
  return buffer;
}

FrameStore::StoredFrame* FrameStore::frame_of(GstMemory* memory) {
  return static_cast<StoredFrame*>(gst_mini_object_get_qdata(GST_MINI_OBJECT_CAST(memory), frame_quark()));
}

void FrameStore::release(Owned<GstBuffer> buffer) {
  StoredFrame* frame =
      gst_buffer_n_memory(buffer.get()) == 0 ? nullptr : frame_of(gst_buffer_peek_memory(buffer.get(), 0));
  // Any other buffer is destroyed here, and its memory returns through `on_last_reference`.
  if (frame != nullptr && frame->is_alone_in(buffer.get()) && frame->reset(buffer.get())) {
    frame->store->take_back(*frame, std::move(buffer));
  }
}

gboolean FrameStore::on_last_reference(GstMiniObject* memory) {
  gst_mini_object_ref(memory);
  StoredFrame* frame = frame_of(GST_MEMORY_CAST(memory));
  guarded([&] { frame->store->take_back(*frame, nullptr); });
  return FALSE;
}

void FrameStore::take_back(StoredFrame& frame, Owned<GstBuffer> wrapper) {
  std::shared_ptr<FrameStore> self;
  std::unique_lock lock{mutex_};
  if (!wrapper && --frame.parts_lent > 0) {
    return;
  }
  frame.wrapper = std::move(wrapper);
  const bool awaited = waiters_ > 0;
  self = std::move(frame.keeps_store_alive);
  idle_.splice(idle_.end(), lent_, frame.place);
  std::list<StoredFrame> surplus = surplus_locked();
  lock.unlock();
  if (awaited) {
    returned_.notify_all();
  }
  if (!surplus.empty()) {
    destroy(std::move(surplus));
  }
}

void FrameStore::wait_for_idle(std::chrono::steady_clock::duration timeout, const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  ++waiters_;
  returned_.wait_for(lock, stop, timeout, [&] { return !idle_.empty(); });
  --waiters_;
}

void FrameStore::keep_at_most(std::size_t frames) {
  std::unique_lock lock{mutex_};
  max_frames_ = std::min(max_frames_, frames);
  std::list<StoredFrame> surplus = surplus_locked();
  lock.unlock();
  destroy(std::move(surplus));
}

std::size_t FrameStore::size() const {
  const std::scoped_lock lock{mutex_};
  return lent_.size() + idle_.size();
}

PoolUse FrameStore::use() {
  const std::scoped_lock lock{mutex_};
  const std::size_t least = std::min(std::exchange(least_idle_, idle_.size()), idle_.size());
  return {lent_.size() + idle_.size(), idle_.size(), least, lend_count_};
}

std::list<FrameStore::StoredFrame> FrameStore::surplus_locked() {
  std::list<StoredFrame> surplus;
  while (!idle_.empty() && lent_.size() + idle_.size() > max_frames_) {
    surplus.splice(surplus.end(), idle_, idle_.begin());
  }
  return surplus;
}

void FrameStore::destroy(std::list<StoredFrame> frames) const {
  for (StoredFrame& frame : frames) {
    for (const StoredFrame::StoredMemory& part : frame.parts) {
      if (disposal_.prepare) {
        disposal_.prepare(part.memory);
      }
      GST_MINI_OBJECT_CAST(part.memory)->dispose = part.dispose;
      gst_mini_object_set_qdata(GST_MINI_OBJECT_CAST(part.memory), frame_quark(), nullptr, nullptr);
      if (!frame.wrapper) {
        gst_memory_unref(part.memory);
      }
    }
    frame.wrapper.reset();
  }
  if (!frames.empty() && disposal_.purge) {
    disposal_.purge();
  }
  frames.clear();
}

}  // namespace tidepool::gst
