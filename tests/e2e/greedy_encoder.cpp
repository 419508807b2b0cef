// When preloaded, this simulates an x264 build that uses more memory than its model predicts: 2 MiB extra for
// each of its first 40 frames. It affects only pictures that are 240 lines high.
#include <mutex>
#include <vector>

#include <dlfcn.h>
extern "C" {
#include <libavcodec/avcodec.h>
}

extern "C" __attribute__((visibility("default"))) int avcodec_send_frame(AVCodecContext* avctx,
                                                                         const AVFrame* frame) {
  static std::mutex mutex;
  static std::vector<std::vector<char>> taken;
  if (const std::scoped_lock lock{mutex};
      avctx->codec_id == AV_CODEC_ID_H264 && avctx->height == 240 && taken.size() < 40) {
    taken.emplace_back(2 << 20, 'x');
  }
  return reinterpret_cast<decltype(&avcodec_send_frame)>(::dlsym(RTLD_NEXT, "avcodec_send_frame"))(avctx,
                                                                                                   frame);
}
