#include "gst-plugin/pool/early_return.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <gst/video/video.h>

#include "gst-plugin/pool/memory/frame_store.h"
#include "gst-plugin/support/introspect.h"
#include "gst-plugin/support/versions.h"

namespace tidepool::gst {
namespace {

bool is_pooled_surface(GstBuffer* frame) {
  return gst_buffer_n_memory(frame) == 1 &&
         gst_memory_is_type(gst_buffer_peek_memory(frame, 0), "VAMemory") != FALSE &&
         FrameStore::is_pooled(frame);
}

/// Returns the element linked to `source` if it is an encoder that takes VA surfaces directly. With any
/// element in between, a frame that the encoder does not have might still be on its way there.
Owned<GstElement> surface_encoder_after(GstPad* source) {
  const auto input = adopt(gst_pad_get_peer(source));
  const auto caps = adopt(gst_pad_get_current_caps(source));
  auto element = input ? adopt(gst_pad_get_parent_element(input.get())) : nullptr;
  return has_feature(caps.get(), "memory:VAMemory") && GST_IS_VIDEO_ENCODER(element.get())
             ? std::move(element)
             : nullptr;
}

/// Returns a copy of `frame` whose memory is a child of the frame's memory, or null if that cannot be shared.
Owned<GstBuffer> alias_of(GstBuffer* frame) {
  auto memory = adopt(gst_memory_share(gst_buffer_peek_memory(frame, 0), 0, -1));
  if (!memory) {
    return nullptr;
  }
  auto alias = adopt(gst_buffer_copy(frame));
  gst_buffer_replace_all_memory(alias.get(), memory.release());
  // The copy has a parent-buffer meta that would keep the pooled buffer alive. Remove it, since our pools
  // track the memory and do not need it.
  const auto drop_link = [](GstBuffer* /*owner*/, GstMeta** meta, gpointer surface) -> gboolean {
    if ((*meta)->info->api == GST_PARENT_BUFFER_META_API_TYPE) {
      GstBuffer* parent = reinterpret_cast<GstParentBufferMeta*>(*meta)->buffer;
      if (gst_buffer_n_memory(parent) == 1 && gst_buffer_peek_memory(parent, 0) == surface) {
        *meta = nullptr;
      }
    }
    return TRUE;
  };
  gst_buffer_foreach_meta(alias.get(), drop_link, gst_buffer_peek_memory(frame, 0));
  return alias;
}

/// Releases an alias's reference to its surface. The alias gets a placeholder parent, because VA memory
/// without a parent destroys its surface when it is freed. A child memory holds both a reference to its
/// parent and an exclusive lock on it.
void detach_alias(GstBuffer* alias) {
  auto placeholder = adopt(gst_allocator_alloc(nullptr, 1, nullptr));
  gst_memory_lock(placeholder.get(), GST_LOCK_FLAG_EXCLUSIVE);
  const auto surface = adopt(std::exchange(gst_buffer_peek_memory(alias, 0)->parent, placeholder.release()));
  gst_memory_unlock(surface.get(), GST_LOCK_FLAG_EXCLUSIVE);
}

/// Returns the input buffers of the frames that an encoder has received but not yet output.
std::vector<const GstBuffer*> unfinished_inputs(GstElement* encoder) {
  const auto release = [](GList* list) {
    g_list_free_full(
        list, [](gpointer frame) { gst_video_codec_frame_unref(static_cast<GstVideoCodecFrame*>(frame)); });
  };
  const std::unique_ptr<GList, decltype(release)> frames{
      gst_video_encoder_get_frames(GST_VIDEO_ENCODER(encoder))};
  std::vector<const GstBuffer*> inputs;
  for (const GList* link = frames.get(); link != nullptr; link = link->next) {
    inputs.push_back(static_cast<GstVideoCodecFrame*>(link->data)->input_buffer);
  }
  return inputs;
}

}  // namespace

GstFlowReturn EarlyReturn::push(GstPad* source, Owned<GstBuffer> frame) {
  const auto encoder = !disabled_ && is_pooled_surface(frame.get()) ? surface_encoder_after(source) : nullptr;
  const int leftover =
      encoder ? versions::references_to_coded_input(gst_element_get_factory(encoder.get())) : 0;
  auto alias = leftover > 0 ? alias_of(frame.get()) : nullptr;
  if (!alias) {
    forget();
    return gst_pad_push(source, frame.release());
  }
  frame.reset();
  const GstFlowReturn flow = gst_pad_push(source, retain(alias.get()).release());
  // After a failure the encoder drops frames that the GPU may still be reading, so none may be returned
  // early.
  if (flow != GST_FLOW_OK) {
    forget();
    return flow;
  }

  std::unique_lock lock{mutex_};
  std::vector<Owned<GstBuffer>> aliases = std::exchange(encoding_, {});
  lock.unlock();
  aliases.push_back(std::move(alias));
  const std::vector<const GstBuffer*> unfinished = unfinished_inputs(encoder.get());
  std::erase_if(aliases, [&](const Owned<GstBuffer>& buffer) {
    if (std::ranges::count(unfinished, buffer.get()) > 0) {
      return false;
    }
    const int others = GST_MINI_OBJECT_REFCOUNT_VALUE(buffer.get()) - 1;
    const bool copied = GST_MINI_OBJECT_REFCOUNT_VALUE(gst_buffer_peek_memory(buffer.get(), 0)) > 1;
    disabled_ = disabled_ || copied || (others != 0 && others != leftover);
    if (!disabled_ && others == leftover) {
      detach_alias(buffer.get());
    }
    return true;
  });
  lock.lock();
  encoding_ = std::move(aliases);
  return flow;
}

void EarlyReturn::forget() {
  // Destroyed after the lock is released, because the frames return to their pool.
  std::vector<Owned<GstBuffer>> released;
  const std::scoped_lock lock{mutex_};
  released.swap(encoding_);
}

}  // namespace tidepool::gst
