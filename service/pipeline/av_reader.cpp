#include "service/pipeline/av_reader.h"

#include "service/pipeline/demuxer.h"

namespace tidepool::pipeline {

tl::expected<AvReader, int> open_with_libav(const UniqueFd& file) {
  AVFormatContext* context = avformat_alloc_context();
  if (context == nullptr) {
    return tl::unexpected{AVERROR(ENOMEM)};
  }
  // Some other formats name further files and addresses to read.
  context->format_whitelist = av_strdup("mov,matroska");
  // On failure this frees the context.
  if (const int status = avformat_open_input(&context, path_of(file).c_str(), nullptr, nullptr); status < 0) {
    return tl::unexpected{status};
  }
  return AvReader{context};
}

}  // namespace tidepool::pipeline
