// Fills a queue with device frames and then cuts the budget, while the pipeline plays. It prints the MiB that
// are accounted and the MiB that nvidia-smi sees, before and after.
#include <chrono>
#include <thread>

#include <fmt/format.h>
#include <tidepool/pool/bytes.h>

#include "gst-plugin/support/handles.h"

namespace {

using namespace tidepool;
using namespace std::chrono_literals;

constexpr guint64 full_queue = 30;

guint64 stat(GstElement* pool, const char* field) {
  GstStructure* stats = nullptr;
  g_object_get(pool, "stats", &stats, nullptr);
  guint64 value = 0;
  gst_structure_get_uint64(gst::adopt(stats).get(), field, &value);
  return value;
}

template <class Condition>
bool eventually(const Condition& condition) {
  for (const auto end = std::chrono::steady_clock::now() + 20s; std::chrono::steady_clock::now() < end;) {
    if (condition()) {
      return true;
    }
    std::this_thread::sleep_for(10ms);
  }
  return false;
}

bool print_figures(GstElement* pool) {
  char* output = nullptr;
  const bool ran =
      g_spawn_command_line_sync("nvidia-smi --id=0 --format=csv,noheader,nounits --query-gpu=memory.used",
                                &output, nullptr, nullptr, nullptr) != FALSE;
  fmt::print("{} {} ", stat(pool, "allocated-bytes") / mib(1).count(),
             g_ascii_strtoull(gst::take_string(output).c_str(), nullptr, 10));
  return ran;
}

bool shrink(GstElement* pool) {
  if (!eventually([&] { return stat(pool, "allocated-frames") >= full_queue; }) || !print_figures(pool)) {
    return false;
  }
  const guint64 floor = stat(pool, "floor-bytes");
  g_object_set(pool, "budget", std::to_string(floor).c_str(), nullptr);
  if (!eventually([&] { return stat(pool, "allocated-bytes") <= floor; })) {
    return false;
  }
  // Check that the stream is still playing: memory freed at its end would prove nothing.
  const guint64 frames = stat(pool, "pooled-frames");
  return print_figures(pool) && eventually([&] { return stat(pool, "pooled-frames") > frames + 10; });
}

}  // namespace

int main(int argc, char** argv) {
  gst_init(&argc, &argv);
  const auto pipeline = gst::sink(gst_parse_launch(
      "filesrc name=file ! h265parse ! nvh265dec ! adaptivepool name=pool headroom-frames=30 ! "
      "video/x-raw(memory:CUDAMemory) ! queue max-size-bytes=0 max-size-time=0 ! "
      "identity sleep-time=20000 ! fakesink",
      nullptr));
  const auto named = [&](const char* name) {
    return gst::adopt(pipeline ? gst_bin_get_by_name(GST_BIN(pipeline.get()), name) : nullptr);
  };
  const auto pool = named("pool");
  if (argc != 2 || !pool) {
    g_printerr("usage: bench-cuda-shrink FILE.h265, with adaptivepool and nvh265dec installed\n");
    return 2;
  }
  g_object_set(named("file").get(), "location", argv[1], nullptr);
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  const bool shrank = shrink(pool.get());
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  if (!shrank) {
    g_printerr("the pool did not grow and shrink while it played\n");
  }
  return shrank ? 0 : 1;
}
