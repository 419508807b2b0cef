#include "gst-plugin/pool/budgeted_pool.h"

#include <array>
#include <mutex>

#include "gst-plugin/support/guard.h"

namespace tidepool::gst {
namespace {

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
    const std::vector<Need> own =
        setup_.producer_frames
            ? std::vector{Need{producer.name(), reason::configured, *setup_.producer_frames}}
            : producer.needs(minimum - std::min(minimum, setup_.offered_minimum));
    needs.insert(needs.end(), own.begin(), own.end());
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

}  // namespace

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

bool is_budgeted_host_pool(GstBufferPool* pool) {
  return is_budgeted_pool(pool) && state_of(pool)->memory_type() == PoolMemoryType::host;
}

}  // namespace tidepool::gst
