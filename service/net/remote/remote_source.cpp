#include "service/net/remote/remote_source.h"

#include <algorithm>
#include <array>
#include <future>
#include <mutex>

namespace tidepool::remote {
namespace {

/// One window is being read and one is fetched ahead. The others serve tracks that lie far apart in the file.
constexpr std::size_t window_count = 4;
constexpr Bytes largest_window = pipeline::remote_input_bytes / window_count;
constexpr Bytes smallest_window = kib(128);
/// A probe seldom reads this much in a row, so it does not trigger reading ahead.
constexpr Bytes least_for_reading_ahead = kib(512);

struct ReadWindow {
  Bytes offset;
  Bytes length;
  std::uint64_t last_use = 0;
  /// Only the pages that are written take memory.
  std::unique_ptr<char[]> data = std::make_unique_for_overwrite<char[]>(largest_window.count());

  [[nodiscard]] Bytes end() const { return offset + length; }
  [[nodiscard]] Bytes next_length() const { return std::clamp(length * 2, smallest_window, largest_window); }
};

class RemoteSource final : public pipeline::Source {
 public:
  RemoteSource(Download download, pipeline::Location location)
      : download_(std::move(download)), location_(std::move(location)) {}
  RemoteSource(const RemoteSource&) = delete;
  RemoteSource& operator=(const RemoteSource&) = delete;
  ~RemoteSource() override { ahead_stop_.request_stop(); }

  Result<> open(const std::stop_token& stop) {
    return remember_failure(load_locked({}, stop)).map([&] {
      size_ = download_.size();
      // Some servers make the tag from the size and the second of the last change, so the start counts too.
      if (const ReadWindow* start = find_locked({}); start != nullptr && !download_.strong_tag().empty()) {
        version_ = std::to_string(size_.count()) + ' ' + download_.strong_tag() + ' ' +
                   std::to_string(std::hash<std::string_view>{}({start->data.get(), start->length.count()}));
      }
    });
  }

  [[nodiscard]] std::optional<Bytes> size() const override { return size_; }
  [[nodiscard]] std::string version() const override { return version_; }

  Result<std::size_t> read(Bytes offset, std::span<char> into, const std::stop_token& stop) override {
    const std::scoped_lock lock{mutex_};
    if (!state_ || offset >= size_) {
      return state_.map([] { return std::size_t{0}; });
    }
    const auto lacks_it = [&] { return !whole_ && find_locked(offset) == nullptr; };
    Result<> ready = lacks_it() && ahead_.valid() ? collect_locked(stop) : Result<>{};
    if (ready && lacks_it()) {
      ready = load_locked(offset, stop);
    }
    return remember_failure(ready.and_then([&]() -> Result<std::size_t> {
      if (whole_) {
        return read_content({.file = &whole_, .length = size_}, offset, into);
      }
      ReadWindow& window = *find_locked(offset);
      window.last_use = ++uses_;
      const std::size_t count = std::min<std::uint64_t>(into.size(), (window.end() - offset).count());
      std::copy_n(&window.data[(offset - window.offset).count()], count, into.data());
      read_ahead_locked(window);
      return count;
    }));
  }

 private:
  /// A cancel concerns only its caller, and leaves the source usable.
  template <class T>
  Result<T> remember_failure(Result<T> outcome) {
    if (outcome || outcome.error().is(errc::cancelled)) {
      return outcome;
    }
    state_ = fail(as_job_error(std::move(outcome.error()), errc::input_unreadable,
                               "cannot read '" + location_.shown() + "'", "/input"));
    return fail(state_.error());
  }

  ReadWindow* find_locked(Bytes offset) {
    auto* const found = std::ranges::find_if(
        windows_, [&](const ReadWindow& window) { return window.offset <= offset && offset < window.end(); });
    return found == windows_.end() ? nullptr : found;
  }

  ReadWindow& reuse_oldest_locked(Bytes offset) {
    ReadWindow& window = *std::ranges::min_element(windows_, {}, &ReadWindow::last_use);
    window.offset = offset;
    window.length = {};
    window.last_use = ++uses_;
    return window;
  }

  Result<> fill_locked(ReadWindow& window, Result<Download::Fetched> part) {
    if (!part) {
      return fail(std::move(part.error()));
    }
    window.length = Bytes{part->length};
    whole_ = std::move(part->whole);
    return {};
  }

  Result<> load_locked(Bytes offset, const std::stop_token& stop) {
    Bytes length = smallest_window;
    for (const ReadWindow& earlier : windows_) {
      if (earlier.end() <= offset && offset - earlier.end() < smallest_window) {
        length = std::max(length, earlier.next_length());
      }
    }
    ReadWindow& window = reuse_oldest_locked(offset);
    return fill_locked(window, download_.fetch(offset, {window.data.get(), length.count()}, stop));
  }

  void read_ahead_locked(const ReadWindow& current) {
    if (ahead_.valid() || current.length < least_for_reading_ahead || current.end() >= size_ ||
        find_locked(current.end()) != nullptr) {
      return;
    }
    filling_ = &reuse_oldest_locked(current.end());
    ahead_stop_ = {};
    // If no thread can be started, the window is fetched when it is needed.
    ahead_ =
        std::async(std::launch::async | std::launch::deferred, &Download::fetch, &download_, current.end(),
                   std::span{filling_->data.get(), current.next_length().count()}, ahead_stop_.get_token());
  }

  Result<> collect_locked(const std::stop_token& stop) {
    const std::stop_callback pass_on{stop, [this] { ahead_stop_.request_stop(); }};
    return fill_locked(*filling_, ahead_.get());
  }

  std::mutex mutex_;
  /// While `ahead_` is valid, only its thread may use this and the data of `filling_`.
  Download download_;
  pipeline::Location location_;
  Bytes size_;
  std::string version_;
  Result<> state_;
  std::array<ReadWindow, window_count> windows_;
  std::uint64_t uses_ = 0;
  UniqueFd whole_;
  ReadWindow* filling_ = nullptr;
  std::stop_source ahead_stop_;
  /// It is declared last, because its destructor waits for the thread that uses the other members.
  std::future<Result<Download::Fetched>> ahead_;
};

}  // namespace

Result<std::shared_ptr<pipeline::Source>> RemoteInputs::open(const pipeline::Location& input,
                                                             RangeReader reader,
                                                             const std::stop_token& stop) {
  if (const auto known = sources_.find(input.text().native()); known != sources_.end()) {
    return known->second;
  }
  auto source = std::make_shared<RemoteSource>(Download{std::move(reader), options_, scratch_folder_}, input);
  return source->open(stop).map([&] { return sources_[input.text().native()] = std::move(source); });
}

void RemoteInputs::wait_out_outages(const std::stop_token& stop) {
  // A run holds its job slot and its memory for as long as it waits.
  options_.outage_limit->time = std::chrono::minutes{10};
  on_stop_.emplace(stop, [limit = options_.outage_limit] { limit->stop.request_stop(); });
}

}  // namespace tidepool::remote
