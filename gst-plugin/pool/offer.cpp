#include "gst-plugin/pool/offer.h"

#include <gst/video/video.h>

#include "gst-plugin/pool/budgeted_pool.h"
#include "gst-plugin/pool/memory/choice.h"
#include "pool/backends/host/system.h"

namespace tidepool::gst {
namespace {

struct Proposal {
  Owned<GstBufferPool> pool;
  guint size = 0;
  guint minimum = 0;
};

Proposal first_proposal(GstQuery* query) {
  Proposal proposal;
  if (gst_query_get_n_allocation_pools(query) > 0) {
    GstBufferPool* pool = nullptr;
    gst_query_parse_nth_allocation_pool(query, 0, &pool, &proposal.size, &proposal.minimum, nullptr);
    proposal.pool = adopt(pool);
  }
  return proposal;
}

StreamFacts facts_of(const GstVideoInfo& info) {
  return {static_cast<std::uint32_t>(info.width), static_cast<std::uint32_t>(info.height),
          info.fps_d > 0 ? static_cast<double>(info.fps_n) / info.fps_d : 0, info.size, host::usable_cpus()};
}

void override_with(std::vector<Need>& needs, std::optional<std::uint32_t> frames) {
  if (frames) {
    needs = {Need{"downstream", reason::configured, *frames}};
  }
}

/// A va producer then makes an allocator for this pool alone. One that has surfaces refuses any other format.
void remove_allocators(GstQuery* query) {
  while (gst_query_get_n_allocation_params(query) > 0) {
    gst_query_remove_nth_allocation_param(query, 0);
  }
}

/// Given video meta, GStreamer's software decoders keep to frames of their own, or render into ours and then
/// pass on copies. Without it they write each picture into the pool once.
void hide_video_meta(GstQuery* query) {
  guint index = 0;
  while (gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, &index) != FALSE) {
    gst_query_remove_nth_allocation_meta(query, index);
  }
}

/// Whatever downstream's pool was configured with carries over: padding, or a VA allocator and its usage
/// hint.
void preconfigure(GstBufferPool* pool, GstCaps* caps, guint size, const Proposal& proposal, bool surfaces) {
  const bool inherits = surfaces || GST_IS_VIDEO_BUFFER_POOL(proposal.pool.get());
  auto config = adopt(gst_buffer_pool_get_config(inherits ? proposal.pool.get() : pool));
  gst_buffer_pool_config_set_params(config.get(), caps, size, proposal.minimum, 0);
  if (surfaces) {
    gst_buffer_pool_config_add_option(config.get(), GST_BUFFER_POOL_OPTION_VIDEO_META);
  }
  gst_buffer_pool_set_config(pool, config.release());
}

}  // namespace

bool offer_pool(GstPad* sink, GstPad* source, GstQuery* query, std::shared_ptr<Supplier> supplier,
                const Overrides& overrides) {
  // Many elements do not answer at all, and still take frames from any pool.
  const bool answered = gst_pad_peer_query(source, query) != FALSE;
  GstCaps* caps = nullptr;
  GstVideoInfo info;
  gst_query_parse_allocation(query, &caps, nullptr);
  const Proposal proposal = first_proposal(query);
  // The va decoders first ask with caps that are not fixed, only to learn which metas are supported.
  if (caps == nullptr || gst_caps_is_fixed(caps) == FALSE || gst_video_info_from_caps(&info, caps) == FALSE ||
      is_budgeted_pool(proposal.pool.get())) {
    return answered;
  }

  const StreamFacts stream = facts_of(info);
  const std::vector<Stage> upstream = upstream_of(sink);
  const Producer producer{upstream.empty() ? nullptr : upstream.back().element.get(), stream};
  const std::vector<Stage> downstream = downstream_of(source);
  const auto memory = choose_memory(caps, proposal.pool.get(), upstream, downstream);
  if (!memory) {
    return answered;
  }
  Holders holders = read_holders(upstream, downstream, stream, proposal.minimum);
  override_with(holders.floor, overrides.downstream);
  override_with(holders.headroom, overrides.headroom);

  static const GQuark link_quark = g_quark_from_static_string("tidepool-producer-link");
  const auto link = upstream.empty() || has_several_producers(sink)
                        ? nullptr
                        : attached<ProducerLink>(upstream.back().near_pad.get(), link_quark);
  const auto pool = make_budgeted_pool(
      std::move(supplier),
      {*memory, producer, std::move(holders), overrides.producer, proposal.minimum, stream.frame_rate, link});
  const bool surfaces = memory->type == MemoryType::va;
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
  // No maximum is given, since libav decoders replace a pool that has a low one.
  gst_query_add_allocation_pool(query, pool.get(), size, proposal.minimum, 0);
  return true;
}

}  // namespace tidepool::gst
