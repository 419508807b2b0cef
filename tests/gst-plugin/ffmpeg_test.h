#pragma once

#include <list>

#include <gst/video/video.h>

#include "tests/gst-plugin/launch.h"
#include "tests/support/ffmpeg_parts.h"
#include "tests/support/service/scratch.h"

namespace tidepool::test {

/// A fixture for tests that use ffmpeg to make their clips and their reference output.
class FfmpegTest : public testing::Test {
 protected:
  using OnFrame = std::function<void(GstBuffer*)>;

  void ffmpeg(const std::string& arguments) const {
    skip_without_ffmpeg_parts(arguments);
    const std::string command =
        "cd " + folder.path().string() + " && SVT_LOG=0 ffmpeg -nostdin -v error -y " + arguments;
    ASSERT_EQ(std::system(command.c_str()), 0) << arguments;
  }

  /// A sink that writes the file `ours`.
  [[nodiscard]] std::string to_file() const {
    return "filesink name=out location=" + (folder / "ours").string();
  }

  void on_frames(const Launch& launch, OnFrame callback) {
    gst_pad_add_probe(
        input_of(launch).get(), GST_PAD_PROBE_TYPE_BUFFER,
        [](GstPad*, GstPadProbeInfo* info, gpointer kept) {
          (*static_cast<OnFrame*>(kept))(GST_PAD_PROBE_INFO_BUFFER(info));
          return GST_PAD_PROBE_OK;
        },
        &callbacks_.emplace_back(std::move(callback)), nullptr);
  }

  static GstVideoInfo format_out(const Launch& launch) {
    GstVideoInfo info{};
    EXPECT_TRUE(
        gst_video_info_from_caps(&info, gst::adopt(gst_pad_get_current_caps(input_of(launch).get())).get()));
    return info;
  }

  ScratchFolder folder;

 private:
  static gst::Owned<GstPad> input_of(const Launch& launch) {
    return gst::adopt(gst_element_get_static_pad(launch.element("out").get(), "sink"));
  }

  std::list<OnFrame> callbacks_;
};

}  // namespace tidepool::test
