#pragma once

#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include <tidepool/pool/bytes.h>

namespace tidepool::jobs {

/// Keeps what workers have found out, within a fixed size. The entries that were used longest ago make room
/// for new ones. Thread-safe.
class AnswerCache {
 public:
  static constexpr Bytes usual_capacity = mib(2);
  /// No larger entry is kept, so that one odd input cannot push out many others.
  static constexpr Bytes largest_entry = kib(64);

  struct CachedAnswer {
    std::string text;
    /// The `file_stamp` of the input that the answer is about.
    std::string stamp;
  };

  explicit AnswerCache(Bytes capacity = usual_capacity) : capacity_(capacity) {}

  [[nodiscard]] std::optional<CachedAnswer> find(const std::string& key);
  /// The key's earlier answer goes, even if this one is too large to keep.
  void put(const std::string& key, CachedAnswer answer);
  void erase(const std::string& key);

  /// The memory that the entries take, with their keys and bookkeeping.
  [[nodiscard]] Bytes size() const;

 private:
  using Entries = std::list<std::pair<std::string, CachedAnswer>>;

  void erase_locked(std::string_view key);

  const Bytes capacity_;
  mutable std::mutex mutex_;
  /// The entry that was used last comes first.
  Entries entries_;
  /// Its keys refer to those in `entries_`.
  std::map<std::string_view, Entries::iterator> index_;
  Bytes size_;
};

}  // namespace tidepool::jobs
