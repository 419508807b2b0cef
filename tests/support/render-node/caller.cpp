#include "tests/support/render-node/caller.h"

#include <array>
#include <string_view>

#include <dlfcn.h>
#include <execinfo.h>

namespace render_node {
namespace {

constexpr int kMaxFrames = 128;

struct Frame {
  std::string_view module = "unknown";  ///< Without its directory or ".so" suffix.
  const char* function = nullptr;       ///< Null unless exported.
};

Frame describe(const void* return_address) {
  Dl_info info{};
  if (dladdr(return_address, &info) == 0 || info.dli_fname == nullptr) {
    return {};
  }
  const std::string_view path = info.dli_fname;
  const std::string_view file = path.substr(path.rfind('/') + 1);
  return {.module = file.substr(0, file.find(".so")), .function = info.dli_sname};
}

}  // namespace

// Reading the stack, where wrapping libva would not, also catches programs that load it with dlopen.
std::string current_va_call() {
  std::array<void*, kMaxFrames> stack{};
  Frame caller;
  for (int depth = backtrace(stack.data(), kMaxFrames) - 1; depth >= 0; --depth) {
    const Frame frame = describe(stack[depth]);
    if (frame.module == "libva" && frame.function != nullptr) {
      return std::string(frame.function).append("<").append(caller.module);
    }
    caller = frame;
  }
  return "other";
}

}  // namespace render_node
