#include "service/pipeline/libav/log.h"

#include <array>
#include <mutex>
#include <utility>

extern "C" {
#include <libavutil/avutil.h>
}

#include "gst-plugin/support/guard.h"

namespace tidepool::pipeline {
namespace {

AvLog*& current_log() {
  thread_local AvLog* log = nullptr;
  return log;
}

}  // namespace

AvLog::AvLog(Listener on_error) : outer_(std::exchange(current_log(), this)), on_error_(std::move(on_error)) {
  static std::once_flag installed;
  std::call_once(installed, av_log_set_callback, log_callback);
}

AvLog::~AvLog() { current_log() = outer_; }

void AvLog::log_callback(void* source, int level, const char* format, va_list values) noexcept {
  AvLog* log = current_log();
  if (log == nullptr) {
    av_log_default_callback(source, level, format, values);
    return;
  }
  if (level <= AV_LOG_ERROR && log->on_error_) {
    gst::guarded([&] { log->on_error_(source); });
  }
  if (level <= AV_LOG_ERROR && log->first_error_.empty()) {
    std::array<char, 200> line{};
    int with_prefix = 0;
    av_log_format_line(source, level, format, values, line.data(), line.size(), &with_prefix);
    gst::guarded([&] {
      log->first_error_ = line.data();
      log->first_error_.erase(log->first_error_.find_last_not_of(".\n ") + 1);
    });
  }
}

std::string AvLog::explain(int status) const {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(status, text.data(), text.size());
  return first_error_.empty() ? text.data() : first_error_;
}

}  // namespace tidepool::pipeline
