#include "service/pipeline/plan/measurements/store.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <glib.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "gst-plugin/support/handles.h"
#include "pool/unique_fd.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view entry_heading = "tidepool-measurement 1 ";
constexpr std::string_view text_entry_heading = "tidepool-finding 1 ";
constexpr std::string_view entry_extension = ".measurement";
/// Only the process that holds the folder's lock writes this file, so killed writers leave at most one.
constexpr const char* unfinished_entry = "unfinished";
constexpr std::size_t longest_entry = std::size_t{256} * 1024;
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

/// The first line has the format's name and version, and a checksum of the key with the text, which follows.
std::string text_entry(const std::string& key, const std::string& text) {
  return fmt::format("{}{}\n{}", text_entry_heading, sha256_of(key + '\n' + text), text);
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
  replace(key, [&] {
    const std::optional<double> number = change(read(key));
    return number ? std::optional{entry_text(key, *number)} : std::nullopt;
  });
}

bool MeasurementStore::is_writable() const {
  constexpr int folder_mode = 0700;
  return !folder_.empty() && g_mkdir_with_parents(folder_.c_str(), folder_mode) == 0 &&
         ::faccessat(AT_FDCWD, folder_.c_str(), W_OK, AT_EACCESS) == 0;
}

std::optional<std::string> MeasurementStore::read_text(const std::string& key) const {
  const std::filesystem::path entry = folder_ / entry_name(key);
  if (folder_.empty() || has_expired(entry)) {
    return std::nullopt;
  }
  const UniqueFd file{::open(entry.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  struct stat status{};
  if (::fstat(file.get(), &status) != 0 || (status.st_uid != ::geteuid() && status.st_uid != 0) ||
      std::cmp_greater(status.st_size, longest_entry)) {
    return std::nullopt;
  }
  std::string contents(status.st_size, '\0');
  contents.resize(std::max<ssize_t>(::read(file.get(), contents.data(), contents.size()), 0));
  std::string text = contents.substr(contents.find('\n') + 1);  // npos wraps to 0.
  return text_entry(key, text) == contents ? std::optional{std::move(text)} : std::nullopt;
}

void MeasurementStore::write_text(const std::string& key, const std::string& text) const {
  if (std::string contents = text_entry(key, text); contents.size() <= longest_entry) {
    replace(key, [&] { return std::optional{std::move(contents)}; });
  }
}

void MeasurementStore::replace(const std::string& key,
                               const std::function<std::optional<std::string>()>& contents) const {
  const UniqueFd folder{is_writable() ? ::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1};
  const std::optional<std::string> text = folder && lock_folder(folder) ? contents() : std::nullopt;
  if (!text) {
    return;
  }
  const std::string name = entry_name(key);
  const bool is_new = has_expired(folder_ / name);
  // The rename lets a reader see the old entry or the new one. Nothing is synced, because that would make
  // each job wait for the disk, and the checksum shows an entry that a power cut has damaged.
  constexpr mode_t file_mode = 0644;
  ::unlinkat(folder.get(), unfinished_entry, 0);
  const UniqueFd file{
      ::openat(folder.get(), unfinished_entry, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file_mode)};
  if (::write(file.get(), text->data(), text->size()) != std::ssize(*text) ||
      ::renameat(folder.get(), unfinished_entry, folder.get(), name.c_str()) != 0) {
    ::unlinkat(folder.get(), unfinished_entry, 0);
  }
  if (is_new) {
    remove_unused_entries();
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
