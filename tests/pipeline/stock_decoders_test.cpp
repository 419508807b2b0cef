// Codecs that leandec leaves to GStreamer's decoders.

#include "tests/pipeline/clips.h"

namespace tidepool::test {
namespace {

class StockDecoder : public Clips, public testing::WithParamInterface<const char*> {};

TEST_P(StockDecoder, GivesThePictureThatFfmpegShows) {
  make("in.avi", "-f lavfi -i smptehdbars=size=360x240:duration=0.2 " + std::string{GetParam()});
  EXPECT_EQ(must(transcode(job("in.avi", "out.mkv", {.quality = 5}))).outputs.at(0).frames, 5U);
  EXPECT_GT(psnr("out.mkv", "in.avi"), 32);
}

INSTANTIATE_TEST_SUITE_P(InAvi, StockDecoder,
                         testing::Values("-c:v rawvideo -pix_fmt bgr24",
                                         "-c:v mjpeg -q:v 2 -pix_fmt yuvj422p",
                                         "-c:v mjpeg -q:v 2 -pix_fmt yuvj444p", "-c:v msmpeg4 -q:v 1",
                                         "-c:v ffv1 -pix_fmt yuv411p"));

}  // namespace
}  // namespace tidepool::test
