// When preloaded, this appends a line to the file in CALL_LOG for each piece of work that is costly to
// repeat:
//
//   worker      A worker has started.
//   trial       A trial of the GPU has started. With CALL_LOG_TRIAL_SIGNAL, it then dies of that signal.
//   analysis    libavformat has analysed an input's streams. A probe does that once, and so does a run.
//   dispatcher  oneVPL's dispatcher has been asked for the runtimes.
#include <csignal>
#include <cstdlib>
#include <string_view>

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

namespace {

void note(std::string_view line) {
  const char* path = std::getenv("CALL_LOG");
  const int file = path == nullptr ? -1 : ::open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (file >= 0 && (::write(file, line.data(), line.size()) < 0 || ::close(file) < 0)) {
    std::abort();
  }
}

__attribute__((constructor)) void note_start(int argc, char** argv) {
  if (argc > 1 && std::string_view{argv[1]} == "worker") {
    note("worker\n");
  } else if (argc > 0 && std::string_view{argv[0]}.ends_with("tidepool-gpu-trial")) {
    note("trial\n");
    if (const char* signal = std::getenv("CALL_LOG_TRIAL_SIGNAL")) {
      std::raise(static_cast<int>(std::strtol(signal, nullptr, 10)));
    }
  }
}

}  // namespace

extern "C" __attribute__((visibility("default"))) int avformat_find_stream_info(void* context,
                                                                                void* options) {
  note("analysis\n");
  return reinterpret_cast<decltype(&avformat_find_stream_info)>(
      ::dlsym(RTLD_NEXT, "avformat_find_stream_info"))(context, options);
}

/// A plugin's libraries are hidden from RTLD_NEXT, so the dispatcher is asked for by name.
extern "C" __attribute__((visibility("default"))) void* MFXLoad() {
  note("dispatcher\n");
  return reinterpret_cast<decltype(&MFXLoad)>(::dlsym(::dlopen("libvpl.so.2", RTLD_NOW), "MFXLoad"))();
}
