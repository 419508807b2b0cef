#include "gst-plugin/pool/budgeted_pool.h"

#include <array>
#include <mutex>

#include "gst-plugin/support/guard.h"

namespace tidepool::gst {
namespace {

/// The C++ side of a pool. GstBufferPool keeps `configure` apart from every other call.
class PoolState {
 public:
  PoolState(std::shared_ptr<Supplier> supplier, PoolTerms terms)
      : supplier_(std::move(supplier)), terms_(std::move(terms)) {}

  bool configure(GstBufferPool* pool, GstStructure* config) {
    const auto* stock_class =
        static_cast<GstBufferPoolClass*>(g_type_class_peek(terms_.memory.configuring_type));
    if (stock_class->set_config(pool, config) == FALSE) {
      return false;
    }
    auto kind = terms_.memory.frames(pool, config);
    if (!kind) {
      supplier_->fail_with(kind.error());
      return false;
    }
    guint minimum = 0;
    gst_buffer_pool_config_get_params(config, nullptr, nullptr, &minimum, nullptr);
    stock_ = std::make_shared<Stock>(std::move(*kind), floor(minimum), terms_.holders.headroom);
    stock_->frame_rate = terms_.frame_rate;
    stock_->producer = terms_.link;
    return true;
  }

  GstFlowReturn acquire(GstBufferPool* pool, GstBuffer** buffer, const GstBufferPoolAcquireParams* params) {
    if (!active_) {
      return GST_FLOW_FLUSHING;
    }
    if (stock_->warm && !GST_BUFFER_POOL_IS_FLUSHING(pool)) {
      if (*buffer = stock_->store->lend().release(); *buffer != nullptr) {
        return GST_FLOW_OK;
      }
    }
    const bool may_wait = params == nullptr || (params->flags & GST_BUFFER_POOL_ACQUIRE_FLAG_DONTWAIT) == 0;
    auto frame = supplier_->acquire(stock_, {may_wait, flush_.token()});
    // A producer that is told of a flush stops for good, which is wrong if only our element was stopped, and
    // libav decoders post an error. They get a frame from outside the pool, and learn of a real flush when
    // they push it.
    const bool orphaned = supplier_->closed() && !flush_.token().stop_requested();
    if (!frame && frame.error() == GST_FLOW_FLUSHING && (orphaned || terms_.producer.fails_on_flush())) {
      if (auto throwaway = stock_->kind.make()) {
        frame = std::move(*throwaway);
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
    stock_->store->keep_at_most(0);
  }
  Interrupt& flush() { return flush_; }
  [[nodiscard]] MemoryType memory_type() const { return terms_.memory.type; }

 private:
  [[nodiscard]] std::vector<Need> floor(std::uint32_t minimum) const {
    const Producer& producer = terms_.producer;
    std::vector<Need> needs = terms_.holders.floor;
    const std::vector<Need> own =
        terms_.producer_frames
            ? std::vector{Need{producer.name(), reason::configured, *terms_.producer_frames}}
            : producer.needs(minimum - std::min(minimum, terms_.offered_minimum));
    needs.insert(needs.end(), own.begin(), own.end());
    needs.push_back({producer.name(), reason::in_flight, 1});
    return needs;
  }

  const std::shared_ptr<Supplier> supplier_;
  const PoolTerms terms_;
  std::shared_ptr<Stock> stock_;
  std::atomic<bool> active_ = false;
  Interrupt flush_;
};

GQuark state_quark() {
  static const GQuark quark = g_quark_from_static_string("tidepool-pool-state");
  return quark;
}

PoolState* state_of(GstBufferPool* pool) {
  return static_cast<PoolState*>(g_object_get_qdata(G_OBJECT(pool), state_quark()));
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
  // The store resets the buffers that it keeps.
  pool_class->reset_buffer = nullptr;
  pool_class->release_buffer = [](GstBufferPool* /*pool*/, GstBuffer* buffer) {
    guarded([&] { FrameStore::release(adopt(buffer)); });
  };
  pool_class->flush_start = [](GstBufferPool* pool) { guarded([&] { state_of(pool)->flush().raise(); }); };
  pool_class->flush_stop = [](GstBufferPool* pool) { guarded([&] { state_of(pool)->flush().clear(); }); };
}

/// GstVaPool's structures are private, so the sizes come from the type system, and the state is qdata.
GType type_for(const PoolMemory& memory) {
  constexpr std::array names{"TidepoolHostPool", "TidepoolVaPool", "TidepoolCudaPool"};
  const char* name = names.at(static_cast<std::size_t>(memory.type));
  static std::mutex mutex;
  const std::scoped_lock lock{mutex};
  if (const GType known = g_type_from_name(name); known != G_TYPE_INVALID) {
    return known;
  }
  GTypeQuery sizes;
  g_type_query(memory.stock_type, &sizes);
  return g_type_register_static_simple(memory.stock_type, name, sizes.class_size, init_class,
                                       sizes.instance_size, nullptr, GTypeFlags{});
}

}  // namespace

Owned<GstBufferPool> make_budgeted_pool(std::shared_ptr<Supplier> supplier, PoolTerms terms) {
  auto pool = sink(static_cast<GstBufferPool*>(g_object_new(type_for(terms.memory), nullptr)));
  if (terms.memory.prepare) {
    terms.memory.prepare(pool.get());
  }
  g_object_set_qdata_full(G_OBJECT(pool.get()), state_quark(),
                          new PoolState{std::move(supplier), std::move(terms)},
                          [](gpointer state) { delete static_cast<PoolState*>(state); });
  return pool;
}

bool is_budgeted_pool(GstBufferPool* pool) { return pool != nullptr && state_of(pool) != nullptr; }

bool is_budgeted_host_pool(GstBufferPool* pool) {
  return is_budgeted_pool(pool) && state_of(pool)->memory_type() == MemoryType::host;
}

}  // namespace tidepool::gst
