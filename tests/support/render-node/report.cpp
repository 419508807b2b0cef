// Publishes the usage figures: as a report at exit, and through two functions that tests find with dlsym.
#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <string>

#include <fcntl.h>
#include <unistd.h>

#include "tests/support/render-node/device.h"
#include "tests/support/render-node/export.h"
#include "tests/support/render-node/posix.h"

namespace render_node {
namespace {

// Spaces separate the fields, so a value must have none.
std::string field(const char* name, std::string value) {
  std::ranges::replace(value, ' ', '_');
  return std::string(name).append("=").append(value);
}

std::string field(const char* name, uint64_t value) { return field(name, std::to_string(value)); }

std::string line(std::initializer_list<std::string> fields) {
  std::string text;
  for (const std::string& next : fields) {
    text.append(next).append(" ");
  }
  text.back() = '\n';
  return text;
}

std::string format_report(const Usage& usage) {
  std::string report = line({
      field("process", program_invocation_short_name),
      field("pid", getpid()),
      field("peak_bytes", usage.peak_bytes),
      field("live_bytes", usage.live_bytes),
      field("refused", usage.refused),
      field("batches", usage.batches),
  });
  for (const auto& [account, count] : usage.at_peak) {
    report += line({"at_peak", field("call", account.holder), field("object_bytes", account.object_bytes),
                    field("count", count)});
  }
  return report;
}

// An ELF destructor runs after the program's exit handlers, so what those free is not reported as live.
__attribute__((destructor)) void append_report() {
  const Device* device = Device::existing();
  if (device == nullptr || device->settings().report_path.empty()) {
    return;
  }
  const std::string& path = device->settings().report_path;
  const std::string report = format_report(device->usage());
  const UniqueFd file = open_file(path.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0666);
  // One write, so that processes which exit together do not mix their lines.
  if (!file || write(file.get(), report.data(), report.size()) < 0) {
    std::perror(("render-node: cannot write " + path).c_str());
  }
}

Usage current_usage() {
  const Device* device = Device::existing();
  return device != nullptr ? device->usage() : Usage{};
}

}  // namespace

/// The bytes in this process's GEM objects now, the driver's cache included.
RENDER_NODE_EXPORT uint64_t render_node_live_bytes() { return current_usage().live_bytes; }

/// The most that `render_node_live_bytes` has ever been.
RENDER_NODE_EXPORT uint64_t render_node_peak_bytes() { return current_usage().peak_bytes; }

}  // namespace render_node
