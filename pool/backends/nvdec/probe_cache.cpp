#include "pool/backends/nvdec/probe_cache.h"

#include <chrono>
#include <sstream>
#include <thread>
#include <tuple>

#include <fmt/format.h>
#include <unistd.h>

namespace tidepool::nvdec {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t longest_text = 4096;
constexpr const char* end_marker = "end";

std::string heading() { return fmt::format("tidepool {} driver {}", TIDEPOOL_VERSION, driver_version()); }

}  // namespace

ProbeCache::ProbeCache(const std::string& uuid) {
  // A budget's file name never contains `+`, so the two cannot collide.
  if (auto opened = detail::LockFile::open(detail::shared_path("nvdec+" + uuid))) {
    file_ = std::move(*opened);
  }
}

void ProbeCache::lock() const {
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  while (file_ && !file_->try_lock(0, detail::LockFile::Lock::exclusive) &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(10ms);
  }
}

std::optional<NvdecProbe> ProbeCache::read() const {
  std::string text(longest_text, '\0');
  text.resize(file_ ? std::max<ssize_t>(::pread(file_->fd(), text.data(), text.size(), 0), 0) : 0);
  std::istringstream words{text};
  std::string word;
  std::uint64_t new_context = 0;
  std::uint64_t context = 0;
  bool observable = false;
  if (!std::getline(words, word) || word != heading() || !(words >> new_context >> context >> observable)) {
    return std::nullopt;
  }
  NvdecProbe probe{Bytes{new_context}, Bytes{context}, observable};
  while (words >> word && word != end_marker) {
    Capability& entry = probe.capabilities.emplace_back(Capability{word});
    words >> entry.bit_depth >> entry.least.width >> entry.least.height >> entry.most.width >>
        entry.most.height >> entry.most_macroblocks;
  }
  return word == end_marker ? std::optional{probe} : std::nullopt;
}

void ProbeCache::write(const NvdecProbe& probe) const {
  std::string text = fmt::format("{}\n{} {} {:d}\n", heading(), probe.new_context.count(),
                                 probe.context.count(), probe.usage_observable);
  for (const Capability& entry : probe.capabilities) {
    text += fmt::format("{} {} {} {} {} {} {}\n", entry.codec, entry.bit_depth, entry.least.width,
                        entry.least.height, entry.most.width, entry.most.height, entry.most_macroblocks);
  }
  text += fmt::format("{}\n", end_marker);
  // A partly written file lacks the end marker, so `read` ignores it.
  if (file_ && ::ftruncate(file_->fd(), 0) == 0) {
    std::ignore = ::pwrite(file_->fd(), text.data(), text.size(), 0);
  }
}

}  // namespace tidepool::nvdec
