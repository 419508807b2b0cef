#include "service/pipeline/plan/measurements/store.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <thread>

#include <fcntl.h>
#include <fmt/format.h>
#include <glib.h>
#include <sys/file.h>

#include "gst-plugin/support/handles.h"
#include "pool/unique_fd.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view entry_heading = "tidepool-measurement 1 ";
constexpr std::string_view entry_extension = ".measurement";
/// Upgrading any library changes every key, so old entries must expire.
constexpr auto entry_lifetime = std::chrono::days{30};

bool has_expired(const std::filesystem::path& entry) {
  std::error_code absent;
  return std::filesystem::last_write_time(entry, absent) <
         std::filesystem::file_time_type::clock::now() - entry_lifetime;
}

std::string sha256_of(const std::string& text) {
  return gst::take_string(g_compute_checksum_for_string(G_CHECKSUM_SHA256, text.data(), std::ssize(text)));
}

std::string entry_name(const std::string& key) { return sha256_of(key).append(entry_extension); }

/// An entry is one line: the format's name and version, the number, and a checksum of it with the key.
std::string entry_text(const std::string& key, double number) {
  return fmt::format("{}{:.4f} {}\n", entry_heading, number,
                     sha256_of(fmt::format("{} {:.4f}", key, number)));
}

/// Gives up after a second, because the process that holds the lock may have been stopped.
bool lock_folder(const UniqueFd& folder) {
  const auto deadline = std::chrono::steady_clock::now() + 1s;
  while (::flock(folder.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK || std::chrono::steady_clock::now() >= deadline) {
      return false;
    }
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

}  // namespace

MeasurementStore MeasurementStore::usual() {
  const char* named = std::getenv("TIDEPOOL_MEASUREMENTS");
  if (named == nullptr || *named == '\0') {
    return MeasurementStore{std::filesystem::path{g_get_user_cache_dir()} / "tidepool/measurements"};
  }
  return MeasurementStore{std::string_view{named} == "off" ? "" : named};
}

std::optional<double> MeasurementStore::read(const std::string& key) const {
  const std::filesystem::path entry = folder_ / entry_name(key);
  if (folder_.empty() || has_expired(entry)) {
    return std::nullopt;
  }
  const UniqueFd file{::open(entry.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  std::array<char, 256> text{};
  if (::read(file.get(), text.data(), text.size() - 1) <= 0) {
    return std::nullopt;
  }
  const double number = g_ascii_strtod(&text.at(entry_heading.size()), nullptr);
  return entry_text(key, number) == text.data() ? std::optional{number} : std::nullopt;
}

void MeasurementStore::update(const std::string& key, const Change& change) const {
  constexpr int folder_mode = 0700;
  if (folder_.empty() || g_mkdir_with_parents(folder_.c_str(), folder_mode) != 0) {
    return;
  }
  const UniqueFd folder{::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!lock_folder(folder)) {
    return;
  }
  const std::optional<double> present = read(key);
  if (const std::optional<double> number = change(present)) {
    // This replaces the file by a rename, so a reader sees the old entry or the new one.
    g_file_set_contents((folder_ / entry_name(key)).c_str(), entry_text(key, *number).c_str(), -1, nullptr);
    if (!present) {
      remove_unused_entries();
    }
  }
}

void MeasurementStore::remove_unused_entries() const {
  std::error_code failure;
  for (std::filesystem::directory_iterator entry{folder_, failure}; entry != end(entry);
       entry.increment(failure)) {
    if (entry->path().extension() == entry_extension && has_expired(entry->path())) {
      std::filesystem::remove(entry->path(), failure);
    }
  }
}

}  // namespace tidepool::pipeline
