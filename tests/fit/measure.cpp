// usage: fit-measure CPUS LINE
// Runs a gst-launch line, and prints how far the peak RSS rose above the idle process and the pool's frames.
#include <cstdio>
#include <cstdlib>
#include <string>

#include <sched.h>
#include <tidepool/gst/context.h>
#include <unistd.h>

#include "gst-plugin/support/handles.h"
#include "gst-plugin/support/lean_elements.h"
#include "pool/backends/host/system.h"

namespace {

int pretended_cpus = 1;

}  // namespace

// SVT-AV1 sizes its buffers by the machine, so these two overrides let a small machine pose as a large one.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" long sysconf(int name) noexcept {
  return name == _SC_NPROCESSORS_ONLN ? pretended_cpus : __sysconf(name);
}

extern "C" int sched_getaffinity(pid_t /*thread*/, std::size_t size, cpu_set_t* cpus) noexcept {
  CPU_ZERO_S(size, cpus);
  for (int cpu = 0; cpu < pretended_cpus; ++cpu) {
    CPU_SET_S(cpu, size, cpus);
  }
  return 0;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

int main(int argc, char** argv) {
  using namespace tidepool;
  if (argc != 3) {
    std::fputs("usage: fit-measure CPUS LINE\n", stderr);
    return 2;
  }
  pretended_cpus = static_cast<int>(std::strtol(argv[1], nullptr, 10));
  gst_init(nullptr, nullptr);
  const bool registered = gst::register_elements() && gst::register_lean_elements(nullptr);
  const auto line = gst::sink(registered ? gst_parse_launch(argv[2], nullptr) : nullptr);
  const auto pool = gst::adopt(line ? gst_bin_get_by_name(GST_BIN(line.get()), "pool") : nullptr);
  if (!pool) {
    return 1;
  }
  const Bytes idle = host::resident_memory();
  gst_element_set_state(line.get(), GST_STATE_PLAYING);
  const auto end = gst::adopt(
      gst_bus_timed_pop_filtered(gst::adopt(gst_element_get_bus(line.get())).get(), 600 * GST_SECOND,
                                 static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR)));
  GstStructure* stats = nullptr;
  g_object_get(pool.get(), "stats", &stats, nullptr);
  guint64 frames = 0;
  gst_structure_get_uint64(gst::adopt(stats).get(), "peak-bytes", &frames);
  const auto peak = host::peak_resident_memory();
  gst_element_set_state(line.get(), GST_STATE_NULL);
  if (!peak || !end || GST_MESSAGE_TYPE(end.get()) != GST_MESSAGE_EOS) {
    return 1;
  }
  std::puts(std::to_string((*peak - idle - Bytes{frames}).count()).c_str());
  return 0;
}
