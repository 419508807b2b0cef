// Preloaded, this stands for a build of x264 that takes more than its model says: 2 MiB more with each of its
// first 40 frames. It leaves pictures of other heights than 240 alone.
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
