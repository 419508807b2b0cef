#include "service/pipeline/graph/graph.h"

#include <atomic>

#include <gtest/gtest.h>

namespace tidepool::test {
namespace {

TEST(PadProbe, ThatCannotAllocateFailsTheRunAndDropsItsFrame) {
  gst_init(nullptr, nullptr);
  std::atomic<int> passed = 0;
  const pipeline::Graph graph;
  const std::vector<pipeline::ElementSpec> chain{pipeline::ElementSpec{"fakesrc"}.set("num-buffers", 1),
                                                 {"fakesink"}};
  const std::vector<GstElement*> elements = graph.add(chain).value();
  pipeline::add_probe(
      elements.front(), "src", GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad* /*pad*/, GstPadProbeInfo& /*info*/) -> GstPadProbeReturn { throw std::bad_alloc{}; });
  pipeline::add_probe(elements.back(), "sink", GST_PAD_PROBE_TYPE_BUFFER,
                      [&](GstPad* /*pad*/, GstPadProbeInfo& /*info*/) {
                        ++passed;
                        return GST_PAD_PROBE_OK;
                      });
  graph.play();
  const auto message = graph.next_message(std::chrono::seconds{60});
  graph.stop();
  ASSERT_TRUE(message && GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_ERROR);
  const GstStructure* details = nullptr;
  gst_message_parse_error_details(message.get(), &details);
  EXPECT_STREQ(gst_structure_get_string(details, "code"), "out_of_memory");
  EXPECT_EQ(passed, 0);
}

}  // namespace
}  // namespace tidepool::test
