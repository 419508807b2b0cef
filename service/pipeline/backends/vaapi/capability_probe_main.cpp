// The process that runs one capability probe for capability_probe.h:
// tidepool-gpu-trial [--check-room] RENDER-NODE BIT-DEPTH surfaces|system [FACTORY [NAME=VALUE...]]...
#include <atomic>
#include <csignal>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "gst-plugin/support/introspect.h"
#include "gst-plugin/support/messages.h"
#include "service/pipeline/backends/gpu_vendor.h"
#include "service/pipeline/backends/vaapi/capability_probe.h"
#include "service/pipeline/graph/graph.h"
#include "service/pipeline/plan/measurements/loaded_libraries.h"

namespace tidepool::pipeline::vaapi {
namespace {

constexpr unsigned most_seconds = 40;
constexpr std::uint32_t frames = 12;
constexpr std::uint32_t side = 256;

std::vector<ElementSpec> parse_chain(std::span<char*> words) {
  std::vector<ElementSpec> chain;
  for (const std::string word : words) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos || chain.empty()) {
      chain.push_back({word});
    } else {
      chain.back().set(word.substr(0, equals), word.substr(equals + 1));
    }
  }
  return chain;
}

/// Pushes uninitialised surfaces, because some drivers crash when the CPU writes to one.
Result<> push_surfaces(GstElement* source, const std::string& device, std::uint32_t bit_depth) {
  GstVideoInfo format;
  gst_video_info_set_format(&format, semi_planar_format(bit_depth), side, side);
  auto surfaces = gst::VaDisplay::share(source, device).and_then([&](const gst::VaDisplay& display) {
    return gst::VaSurfaces::create(display, format);
  });
  GstFlowReturn flow = GST_FLOW_OK;
  for (std::uint32_t i = 0; i < frames; ++i) {
    const auto surface = surfaces.and_then([](gst::VaSurfaces& made) { return made.take(); });
    if (!surface) {
      return fail(surface.error());
    }
    GST_BUFFER_PTS(surface->get()) = i * GST_SECOND / 25;
    g_signal_emit_by_name(source, "push-buffer", surface->get(), &flow);
  }
  g_signal_emit_by_name(source, "end-of-stream", &flow);
  return {};
}

Result<> wait_for_end(const Graph& graph) {
  for (;;) {
    const auto message = graph.next_message(std::chrono::seconds{1});
    if (message && GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_EOS) {
      return {};
    }
    if (message && GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_ERROR) {
      return fail(gst::parse_report(message.get())
                      .value_or(fail(errc::gpu_failed, describe_message(message.get())).value()));
    }
  }
}

/// The va encoders write what they chose back to their properties, and the vpl encoders have `chosen-`
/// properties for it.
gst::Owned<GstStructure> outcome_of(GstElement* element) {
  const std::string prefix = gst::number_property(element, "chosen-b-frames") ? "chosen-" : "";
  auto outcome = gst::adopt(gst_structure_new_empty("passed"));
  for (const char* name : {"b-frames", "ref-frames", "low-power"}) {
    gst_structure_set(outcome.get(), name, G_TYPE_UINT, gst::count_property(element, (prefix + name).c_str()),
                      nullptr);
  }
  return outcome;
}

Result<gst::Owned<GstStructure>> probe_chain(const Graph& graph, std::atomic<std::uint32_t>& output,
                                             std::span<char*> arguments) {
  const std::uint32_t bit_depth = std::string_view{arguments[1]} == "10" ? 10 : 8;
  const bool system = std::string_view{arguments[2]} == "system";
  const std::string caps = fmt::format(
      "video/x-raw{},format={},width={side},height={side},framerate=25/1", system ? "" : "(memory:VAMemory)",
      gst_video_format_to_string(semi_planar_format(bit_depth)), fmt::arg("side", side));
  std::vector<ElementSpec> chain = parse_chain(arguments.subspan(3));
  chain.insert(chain.begin(), {system ? ElementSpec{"videotestsrc"}.set("num-buffers", frames)
                                      : ElementSpec{"appsrc"}.set("caps", caps).set("format", "time"),
                               ElementSpec{"capsfilter"}.set("caps", caps)});
  chain.push_back({"fakesink"});
  const auto elements = graph.add(chain);
  if (!elements) {
    return fail(elements.error());
  }
  add_probe(elements->back(), "sink", GST_PAD_PROBE_TYPE_BUFFER,
            [&](GstPad* /*pad*/, GstPadProbeInfo& /*info*/) {
              ++output;
              return GST_PAD_PROBE_OK;
            });
  graph.play();
  const Result<> fed = system ? Result<>{} : push_surfaces(elements->front(), arguments[0], bit_depth);
  return fed.and_then([&] { return wait_for_end(graph); })
      .and_then([&]() -> Result<gst::Owned<GstStructure>> {
        if (output != frames) {
          return fail(errc::frames_lost, fmt::format("{} of {} frames came out", output.load(), frames));
        }
        return outcome_of(elements->at(elements->size() - 2));
      });
}

/// Allocates, and frees again, nearly all that is reserved for a probe. The display takes the rest.
Result<> check_room(const std::string& device) {
  constexpr std::uint32_t surface_side = 1024;
  constexpr Bytes surface_bytes = kib(1536);
  constexpr Bytes display_bytes = mib(18);
  GstVideoInfo format;
  gst_video_info_set_format(&format, GST_VIDEO_FORMAT_NV12, surface_side, surface_side);
  auto surfaces = gst::VaDisplay::open(device).and_then(
      [&](const gst::VaDisplay& display) { return gst::VaSurfaces::create(display, format); });
  std::vector<gst::Owned<GstBuffer>> held;
  for (Bytes taken = display_bytes; taken < encoder_probe_device_bytes; taken += surface_bytes) {
    auto surface = surfaces.and_then([](gst::VaSurfaces& made) { return made.take(); });
    if (!surface) {
      return fail(errc::out_of_memory, "the GPU has no room for a trial");
    }
    held.push_back(std::move(*surface));
  }
  return {};
}

/// Also lists the libraries that are loaded while the elements still have their driver open.
Result<gst::Owned<GstStructure>> probe_in_new_graph(std::span<char*> arguments,
                                                    std::vector<std::string>& libraries) {
  std::atomic<std::uint32_t> output = 0;
  const Graph graph;
  auto result = probe_chain(graph, output, arguments);
  libraries = loaded_libraries();
  return result;
}

int run(std::span<char*> arguments) {
  const bool checks_room = !arguments.empty() && arguments.front() == probe_room_option;
  arguments = arguments.subspan(checks_room ? 1 : 0);
  if (arguments.size() < 4 || !initialise()) {
    return 2;
  }
  const auto room = [&] { return checks_room ? check_room(arguments[0]) : Result<>{}; };
  std::vector<std::string> libraries;
  // A crash during teardown would end a job too, so the result is written only once the graph is gone.
  const auto result = room()
                          .and_then([&] {
                            auto probed = probe_in_new_graph(arguments, libraries);
                            return room().and_then([&] { return std::move(probed); });
                          })
                          .or_else([](const Error& error) -> Result<gst::Owned<GstStructure>> {
                            return gst::adopt(gst_structure_new(
                                "failed", "code", G_TYPE_STRING, error.code.c_str(), "message", G_TYPE_STRING,
                                error.message.c_str(), "field", G_TYPE_STRING, error.field.c_str(), nullptr));
                          });
  const std::string text = fmt::format("{}\n{}", gst::take_string(gst_structure_to_string(result->get())),
                                       fmt::join(libraries, "\n"));
  return ::write(probe_result_fd, text.data(), text.size()) == std::ssize(text) ? 0 : 1;
}

}  // namespace
}  // namespace tidepool::pipeline::vaapi

int main(int argc, char** argv) try {
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  // If the parent died before the call above, no signal will come, but the pipe has lost its reader.
  if (pollfd result{tidepool::pipeline::vaapi::probe_result_fd, 0, 0};
      ::poll(&result, 1, 0) > 0 && (result.revents & POLLERR) != 0) {
    return 1;
  }
  // The parent's signal mask and dispositions are inherited. They are reset so that the alarm ends this
  // process.
  sigset_t none;
  ::sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
  std::signal(SIGALRM, SIG_DFL);
  ::alarm(tidepool::pipeline::vaapi::most_seconds);
  return tidepool::pipeline::vaapi::run(std::span{argv, static_cast<std::size_t>(argc)}.subspan(1));
} catch (const std::exception&) {
  return 1;
}
