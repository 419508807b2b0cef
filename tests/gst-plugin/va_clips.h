#pragma once

#include "tests/gst-plugin/launch.h"
#include "tests/support/gpu_bytes.h"
#include "tests/support/service/scratch.h"

namespace tidepool::test {

class Va : public testing::Test {
 protected:
  /// The start of a pipeline that decodes 40 frames of 720p with B-frames on the GPU. `codec` is 264 or 265.
  static std::string decoded(const std::string& codec) {
    static const ScratchFolder folder;
    const std::string clip = folder / codec;
    if (!std::filesystem::exists(clip)) {
      EXPECT_TRUE(Launch{
          "videotestsrc pattern=black num-buffers=40 ! video/x-raw,format=I420,width=1280,height=720 ! x" +
          codec + "enc speed-preset=superfast ! h" + codec +
          "parse ! matroskamux ! filesink location=" + clip}
                      .finish());
    }
    return "filesrc location=" + clip + " ! matroskademux ! h" + codec + "parse ! vah" + codec + "dec";
  }
};

}  // namespace tidepool::test
