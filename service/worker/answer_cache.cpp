#include "service/worker/answer_cache.h"

namespace tidepool::jobs {
namespace {

Bytes cached_bytes(const std::string& key, const AnswerCache::CachedAnswer& answer) {
  // The nodes of the list and the map, and malloc's header for each of them and for each string.
  constexpr std::size_t bookkeeping = 288;
  return Bytes{bookkeeping + key.capacity() + answer.text.capacity() + answer.stamp.capacity()};
}

}  // namespace

std::optional<AnswerCache::CachedAnswer> AnswerCache::find(const std::string& key) {
  const std::scoped_lock lock{mutex_};
  const auto found = index_.find(key);
  if (found == index_.end()) {
    return std::nullopt;
  }
  entries_.splice(entries_.begin(), entries_, found->second);
  return found->second->second;
}

void AnswerCache::put(const std::string& key, CachedAnswer answer) {
  answer.text.shrink_to_fit();
  Entries added;
  const auto& [own_key, own_answer] = added.emplace_back(key, std::move(answer));
  const Bytes bytes = cached_bytes(own_key, own_answer);
  const std::scoped_lock lock{mutex_};
  erase_locked(key);
  if (bytes > largest_entry || bytes > capacity_) {
    return;
  }
  while (size_ + bytes > capacity_) {
    erase_locked(entries_.back().first);
  }
  index_.emplace(own_key, added.begin());
  entries_.splice(entries_.begin(), added);
  size_ += bytes;
}

void AnswerCache::erase(const std::string& key) {
  const std::scoped_lock lock{mutex_};
  erase_locked(key);
}

Bytes AnswerCache::size() const {
  const std::scoped_lock lock{mutex_};
  return size_;
}

void AnswerCache::erase_locked(std::string_view key) {
  if (const auto found = index_.find(key); found != index_.end()) {
    const Entries::iterator entry = found->second;
    size_ = size_ - cached_bytes(entry->first, entry->second);
    index_.erase(found);
    entries_.erase(entry);
  }
}

}  // namespace tidepool::jobs
