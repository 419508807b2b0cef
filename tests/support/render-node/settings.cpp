#include "tests/support/render-node/settings.h"

#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace render_node {
namespace {

constexpr uint64_t kMebibyte = uint64_t{1} << 20;

std::string_view text_of(const char* variable, std::string_view fallback = {}) {
  const char* value = std::getenv(variable);
  return value != nullptr && *value != '\0' ? value : fallback;
}

[[noreturn]] void reject(const char* variable, const char* expected) {
  std::fprintf(stderr, "render-node: %s must be %s\n", variable, expected);
  std::abort();
}

std::optional<uint32_t> number_of(const char* variable) {
  const std::string_view text = text_of(variable);
  if (text.empty()) {
    return std::nullopt;
  }
  uint32_t number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  if (parsed.ec != std::errc{} || *parsed.ptr != '\0') {
    reject(variable, "a whole number");
  }
  return number;
}

}  // namespace

Settings Settings::from_environment() {
  const GpuProfile* profile = find_gpu_profile(text_of("RENDER_NODE_GPU", "tgl"));
  if (profile == nullptr) {
    reject("RENDER_NODE_GPU", "tgl, adl or dg2");
  }
  const std::string_view fdinfo = text_of("RENDER_NODE_FDINFO", "1");
  if (fdinfo != "0" && fdinfo != "1") {
    reject("RENDER_NODE_FDINFO", "0 or 1");
  }
  Settings settings{
      .gpu = *profile,
      .batch_time = std::chrono::microseconds(number_of("RENDER_NODE_BATCH_US").value_or(0)),
      .report_path = std::string(text_of("RENDER_NODE_REPORT")),
      .has_fdinfo = fdinfo == "1",
  };
  if (const auto mebibytes = number_of("RENDER_NODE_LIMIT_MIB")) {
    settings.limit_bytes = *mebibytes * kMebibyte;
  }
  return settings;
}

}  // namespace render_node
