#include "gst-plugin/pool/offer.h"

#include <gst/video/video.h>

#include "gst-plugin/pool/budgeted_pool.h"
#include "gst-plugin/pool/memory/choice.h"
#include "pool/backends/host/system.h"

namespace tidepool::gst {
namespace {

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
