// Times a warm acquire and release on the pool that an element offers, and counts the calls to malloc.
// usage: bench-acquire stock|adaptive FRAMES-AT-ONCE ROUNDS

#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

#include <gst/video/video.h>
#include <tidepool/gst/context.h>
#include <unistd.h>

#include "gst-plugin/support/handles.h"

namespace {
thread_local std::uint64_t mallocs = 0;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" void* __libc_malloc(std::size_t size);
extern "C" void* __libc_calloc(std::size_t count, std::size_t size);
extern "C" void* malloc(std::size_t size) {
  ++mallocs;
  return __libc_malloc(size);
}
extern "C" void* calloc(std::size_t count, std::size_t size) {
  ++mallocs;
  return __libc_calloc(count, size);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace {

using namespace tidepool::gst;

Owned<GstBufferPool> offered_by(GstElement* bin, GstCaps* caps) {
  const auto query = adopt(gst_query_new_allocation(caps, TRUE));
  GstBufferPool* pool = nullptr;
  if (gst_pad_query(adopt(gst_element_get_static_pad(bin, "sink")).get(), query.get()) != FALSE) {
    gst_query_parse_nth_allocation_pool(query.get(), 0, &pool, nullptr, nullptr, nullptr);
  }
  return adopt(pool);
}

bool cycle(GstBufferPool* pool, std::vector<GstBuffer*>& frames, long rounds) {
  for (long round = 0; round < rounds; ++round) {
    for (GstBuffer*& frame : frames) {
      if (gst_buffer_pool_acquire_buffer(pool, &frame, nullptr) != GST_FLOW_OK) {
        return false;
      }
    }
    for (GstBuffer* frame : frames) {
      gst_buffer_unref(frame);
    }
  }
  return true;
}

}  // namespace

int main(int count, char** arguments) {
  gst_init(nullptr, nullptr);
  if (count != 4 || !register_elements()) {
    return 2;
  }
  const auto bin = sink(gst_parse_bin_from_description(
      "adaptivepool downstream-frames=16 budget-name=bench-acquire ! fakesink async=false", TRUE, nullptr));
  gst_element_set_state(bin.get(), GST_STATE_PLAYING);
  const auto caps =
      adopt(gst_caps_from_string("video/x-raw,format=NV12,width=1920,height=1080,framerate=30/1"));
  const auto pool = std::string{arguments[1]} == "stock" ? adopt(gst_video_buffer_pool_new())
                                                         : offered_by(bin.get(), caps.get());
  GstStructure* config = gst_buffer_pool_get_config(pool.get());
  gst_buffer_pool_config_set_params(config, caps.get(), 1920 * 1080 * 3 / 2, 0, 0);
  gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
  gst_buffer_pool_set_config(pool.get(), config);
  gst_buffer_pool_set_active(pool.get(), TRUE);

  std::vector<GstBuffer*> frames(std::strtoul(arguments[2], nullptr, 10));
  const long rounds = std::strtol(arguments[3], nullptr, 10);
  bool well = cycle(pool.get(), frames, 100);
  const std::uint64_t mallocs_before = mallocs;
  ::getppid();  // Marks both ends of the loop in a trace.
  const auto start = std::chrono::steady_clock::now();
  well = well && cycle(pool.get(), frames, rounds);
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  ::getppid();
  const std::uint64_t made = mallocs - mallocs_before;
  std::printf("%.1f %s\n", time.count() / static_cast<double>(rounds) / static_cast<double>(frames.size()),
              std::to_string(made).c_str());
  gst_buffer_pool_set_active(pool.get(), FALSE);
  gst_element_set_state(bin.get(), GST_STATE_NULL);
  return well ? 0 : 1;
}
