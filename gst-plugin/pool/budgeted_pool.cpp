#include "gst-plugin/pool/budgeted_pool.h"

#include <array>
#include <mutex>

#include <gst/video/video.h>

#include "gst-plugin/pool/memory/choice.h"
#include "gst-plugin/pool/needs/holders.h"
#include "gst-plugin/pool/needs/producer.h"
#include "gst-plugin/support/guard.h"
#include "pool/backends/host/system.h"

namespace tidepool::gst {
namespace {

/// What is known about a buffer pool before its producer configures it.
struct BufferPoolSetup {
  PoolMemory memory;
  FrameProducer producer;
  HolderNeeds holders;
  /// Overrides the number of frames that the producer is found to keep.
  std::optional<std::uint32_t> producer_frames;
  /// The minimum in our answer to the allocation query. The producer adds its own need to it when it
  /// configures the pool.
  std::uint32_t offered_minimum = 0;
  double frame_rate = 0;
  std::shared_ptr<ProducerLink> link;
};

/// The state behind a budgeted GstBufferPool. GstBufferPool never calls `configure` concurrently with
/// anything else.
class BufferPoolState {
 public:
  BufferPoolState(std::shared_ptr<FramePool> frame_pool, BufferPoolSetup setup)
      : frame_pool_(std::move(frame_pool)), setup_(std::move(setup)) {}

  bool configure(GstBufferPool* pool, GstStructure* config) {
    const auto* base_class =
        static_cast<GstBufferPoolClass*>(g_type_class_peek(setup_.memory.configuring_type));
    if (base_class->set_config(pool, config) == FALSE) {
      return false;
    }
    auto spec = setup_.memory.frames(pool, config);
    if (!spec) {
      frame_pool_->fail_with(spec.error());
      return false;
    }
    guint minimum = 0;
    gst_buffer_pool_config_get_params(config, nullptr, nullptr, &minimum, nullptr);
    format_pool_ = std::make_shared<FormatPool>(std::move(*spec), floor(minimum), setup_.holders.headroom);
    format_pool_->frame_rate = setup_.frame_rate;
    format_pool_->producer = setup_.link;
    return true;
  }

  GstFlowReturn acquire(GstBufferPool* pool, GstBuffer** buffer, const GstBufferPoolAcquireParams* params) {
    if (!active_) {
      return GST_FLOW_FLUSHING;
    }
    if (format_pool_->warm && !GST_BUFFER_POOL_IS_FLUSHING(pool)) {
      if (*buffer = format_pool_->store->lend().release(); *buffer != nullptr) {
        return GST_FLOW_OK;
      }
    }
    const bool may_wait = params == nullptr || (params->flags & GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT) == 0;
    auto frame = frame_pool_->acquire(format_pool_, {may_wait, flush_.token()});
    // GST_FLOW_FLUSHING stops a producer for good, which is wrong if only our element was stopped, and it
    // makes libav decoders post an error. In both cases the producer gets an unpooled frame instead, and
    // learns of a real flush when it pushes that.
    const bool orphaned = frame_pool_->closed() && !flush_.token().stop_requested();
    if (!frame && frame.error() == GST_FLOW_FLUSHING && (orphaned || setup_.producer.fails_on_flush())) {
      if (auto unpooled = format_pool_->spec.make()) {
        frame = std::move(*unpooled);
      }
    }
    if (!frame) {
      return frame.error();
    }
    *buffer = frame->release();
    return GST_FLOW_OK;
  }

  void start() { active_ = true; }
  void stop() {
    active_ = false;
    format_pool_->store->keep_at_most(0);
  }
  FlushSignal& flush() { return flush_; }
  [[nodiscard]] PoolMemoryType memory_type() const { return setup_.memory.type; }

 private:
  [[nodiscard]] std::vector<Need> floor(std::uint32_t minimum) const {
    const FrameProducer& producer = setup_.producer;
    std::vector<Need> needs = setup_.holders.floor;
    if (setup_.producer_frames) {
      needs.push_back({producer.name(), reason::configured, *setup_.producer_frames});
    } else {
      const std::vector<Need> own = producer.needs(minimum - std::min(minimum, setup_.offered_minimum));
      needs.insert(needs.end(), own.begin(), own.end());
    }
    needs.push_back({producer.name(), reason::in_flight, 1});
    return needs;
  }

  const std::shared_ptr<FramePool> frame_pool_;
  const BufferPoolSetup setup_;
  std::shared_ptr<FormatPool> format_pool_;
  std::atomic<bool> active_ = false;
  FlushSignal flush_;
};

GQuark state_quark() {
  static const GQuark quark = g_quark_from_static_string("tidepool-pool-state");
  return quark;
}

BufferPoolState* state_of(GstBufferPool* pool) {
  return static_cast<BufferPoolState*>(g_object_get_qdata(G_OBJECT(pool), state_quark()));
}

void init_class(gpointer type_class, gpointer /*data*/) {
  auto* pool_class = static_cast<GstBufferPoolClass*>(type_class);
  pool_class->set_config = [](GstBufferPool* pool, GstStructure* config) -> gboolean {
    return guarded(false, [&] { return state_of(pool)->configure(pool, config); }) ? TRUE : FALSE;
  };
  pool_class->start = [](GstBufferPool* pool) -> gboolean {
    state_of(pool)->start();
    return TRUE;
  };
  pool_class->stop = [](GstBufferPool* pool) -> gboolean {
    guarded([&] { state_of(pool)->stop(); });
    return TRUE;
  };
  pool_class->acquire_buffer = [](GstBufferPool* pool, GstBuffer** buffer,
                                  GstBufferPoolAcquireParams* params) {
    return guarded(GST_FLOW_ERROR, [&] { return state_of(pool)->acquire(pool, buffer, params); });
  };
  // FrameStore resets the buffers that it keeps.
  pool_class->reset_buffer = nullptr;
  pool_class->release_buffer = [](GstBufferPool* /*pool*/, GstBuffer* buffer) {
    guarded([&] { FrameStore::release(adopt(buffer)); });
  };
  pool_class->flush_start = [](GstBufferPool* pool) { guarded([&] { state_of(pool)->flush().raise(); }); };
  pool_class->flush_stop = [](GstBufferPool* pool) { guarded([&] { state_of(pool)->flush().clear(); }); };
}

/// GstVaPool's structures are private, so the subtype takes its sizes from the type system and keeps its
/// state in qdata.
GType type_for(const PoolMemory& memory) {
  constexpr std::array names{"TidepoolHostPool", "TidepoolVaPool", "TidepoolCudaPool"};
  const char* name = names.at(static_cast<std::size_t>(memory.type));
  static std::mutex mutex;
  const std::scoped_lock lock{mutex};
  if (const GType known = g_type_from_name(name); known != G_TYPE_INVALID) {
    return known;
  }
  GTypeQuery sizes;
  g_type_query(memory.base_type, &sizes);
  return g_type_register_static_simple(memory.base_type, name, sizes.class_size, init_class,
                                       sizes.instance_size, nullptr, GTypeFlags{});
}

/// Creates a GstBufferPool that allocates on demand and gets every frame from `frame_pool`. It ignores the
/// minimum and maximum in its configuration; the stages' needs and the budget replace them.
Owned<GstBufferPool> make_budgeted_pool(std::shared_ptr<FramePool> frame_pool, BufferPoolSetup setup) {
  auto pool = sink(static_cast<GstBufferPool*>(g_object_new(type_for(setup.memory), nullptr)));
  if (setup.memory.prepare) {
    setup.memory.prepare(pool.get());
  }
  g_object_set_qdata_full(G_OBJECT(pool.get()), state_quark(),
                          new BufferPoolState{std::move(frame_pool), std::move(setup)},
                          [](gpointer state) { delete static_cast<BufferPoolState*>(state); });
  return pool;
}

bool is_budgeted_pool(GstBufferPool* pool) { return pool != nullptr && state_of(pool) != nullptr; }

struct PoolProposal {
  Owned<GstBufferPool> pool;
  guint size = 0;
  guint minimum = 0;
};

PoolProposal first_proposal(GstQuery* query) {
  PoolProposal proposal;
  if (gst_query_get_n_allocation_pools(query) > 0) {
    GstBufferPool* pool = nullptr;
    gst_query_parse_nth_allocation_pool(query, 0, &pool, &proposal.size, &proposal.minimum, nullptr);
    proposal.pool = adopt(pool);
  }
  return proposal;
}

RawStreamInfo stream_info_of(const GstVideoInfo& info) {
  return {static_cast<std::uint32_t>(info.width), static_cast<std::uint32_t>(info.height),
          info.fps_d > 0 ? static_cast<double>(info.fps_n) / info.fps_d : 0, info.size, host::usable_cpus()};
}

void override_with(std::vector<Need>& needs, std::optional<std::uint32_t> frames) {
  if (frames) {
    needs = {Need{"downstream", reason::configured, *frames}};
  }
}

/// Makes a va producer create an allocator for this pool alone. A VA allocator that already has surfaces
/// rejects any other format.
void remove_allocators(GstQuery* query) {
  while (gst_query_get_n_allocation_params(query) > 0) {
    gst_query_remove_nth_allocation_param(query, 0);
  }
}

/// If video meta is supported, GStreamer's software decoders use their own frames, or decode into ours and
/// push copies. Without it they write each picture into the pool exactly once.
void hide_video_meta(GstQuery* query) {
  guint index = 0;
  while (gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, &index) != FALSE) {
    gst_query_remove_nth_allocation_meta(query, index);
  }
}

/// Copies the configuration of downstream's pool, to keep its padding, or its VA allocator and usage hint.
void preconfigure(GstBufferPool* pool, GstCaps* caps, guint size, const PoolProposal& proposal,
                  bool surfaces) {
  const bool inherits = surfaces || GST_IS_VIDEO_BUFFER_POOL(proposal.pool.get());
  auto config = adopt(gst_buffer_pool_get_config(inherits ? proposal.pool.get() : pool));
  gst_buffer_pool_config_set_params(config.get(), caps, size, proposal.minimum, 0);
  if (surfaces) {
    gst_buffer_pool_config_add_option(config.get(), GST_BUFFER_POOL_OPTION_VIDEO_META);
  }
  gst_buffer_pool_set_config(pool, config.release());
}

}  // namespace

bool is_budgeted_host_pool(GstBufferPool* pool) {
  return is_budgeted_pool(pool) && state_of(pool)->memory_type() == PoolMemoryType::host;
}

bool offer_pool(GstPad* sink, GstPad* source, GstQuery* query, std::shared_ptr<FramePool> frame_pool,
                const FrameCountOverrides& overrides) {
  // Many elements do not answer the query, but still accept frames from any pool.
  const bool answered = gst_pad_peer_query(source, query) != FALSE;
  GstCaps* caps = nullptr;
  GstVideoInfo info;
  gst_query_parse_allocation(query, &caps, nullptr);
  const PoolProposal proposal = first_proposal(query);
  // The va decoders first query with unfixed caps, only to learn which metas are supported.
  if (caps == nullptr || gst_caps_is_fixed(caps) == FALSE || gst_video_info_from_caps(&info, caps) == FALSE ||
      is_budgeted_pool(proposal.pool.get())) {
    return answered;
  }

  const RawStreamInfo stream = stream_info_of(info);
  const std::vector<LinkedStage> upstream = upstream_of(sink);
  const FrameProducer producer{upstream.empty() ? nullptr : upstream.back().element.get(), stream};
  const std::vector<LinkedStage> downstream = downstream_of(source);
  const auto memory = choose_memory(caps, proposal.pool.get(), upstream, downstream);
  if (!memory) {
    return answered;
  }
  HolderNeeds holders = read_holders(upstream, downstream, stream, proposal.minimum);
  override_with(holders.floor, overrides.downstream);
  override_with(holders.headroom, overrides.headroom);

  static const GQuark link_quark = g_quark_from_static_string("tidepool-producer-link");
  const auto link = upstream.empty() || has_several_producers(sink)
                        ? nullptr
                        : attached<ProducerLink>(upstream.back().near_pad.get(), link_quark);
  const auto pool = make_budgeted_pool(
      std::move(frame_pool),
      {*memory, producer, std::move(holders), overrides.producer, proposal.minimum, stream.frame_rate, link});
  const bool surfaces = memory->type == PoolMemoryType::va;
  const guint size = std::max(static_cast<guint>(info.size), surfaces ? proposal.size : 0);
  if (producer.is_va()) {
    remove_allocators(query);
  } else if (!producer.is_lean_decoder()) {
    preconfigure(pool.get(), caps, size, proposal, surfaces);
  }
  if (producer.is_copying_decoder()) {
    hide_video_meta(query);
  }
  while (gst_query_get_n_allocation_pools(query) > 0) {
    gst_query_remove_nth_allocation_pool(query, 0);
  }
  // Give no maximum, because libav decoders replace a pool whose maximum is low.
  gst_query_add_allocation_pool(query, pool.get(), size, proposal.minimum, 0);
  return true;
}

}  // namespace tidepool::gst
