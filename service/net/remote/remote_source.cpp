#include "service/net/remote/remote_source.h"

#include <algorithm>
#include <array>
#include <future>
#include <mutex>

namespace tidepool::remote {
namespace {

/// One is read and one is fetched ahead. The others serve tracks that lie far apart in the file.
constexpr std::size_t window_count = 4;
constexpr Bytes largest_window = pipeline::remote_input_bytes / window_count;
constexpr Bytes smallest_window = kib(128);
/// A probe seldom reads so much in a row.
constexpr Bytes least_for_reading_ahead = kib(512);

struct Window {
  Bytes offset;
  Bytes length;
  /// When it was last read.
  std::uint64_t turn = 0;
  /// Only the pages that are written take memory.
  std::unique_ptr<char[]> data = std::make_unique_for_overwrite<char[]>(largest_window.count());

  [[nodiscard]] Bytes end() const { return offset + length; }
  [[nodiscard]] Bytes next_length() const { return std::clamp(length * 2, smallest_window, largest_window); }
};

class RemoteSource final : public pipeline::Source {
 public:
  RemoteSource(Download download, std::filesystem::path address)
      : download_(std::move(download)), address_(std::move(address)) {}
  RemoteSource(const RemoteSource&) = delete;
  RemoteSource& operator=(const RemoteSource&) = delete;
  ~RemoteSource() override { ahead_stop_.request_stop(); }

  Result<> open(const std::stop_token& stop) {
    return kept(load_locked({}, stop)).map([&] { size_ = download_.size(); });
  }

  [[nodiscard]] Bytes size() const override { return size_; }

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
    return kept(ready.and_then([&]() -> Result<std::size_t> {
      if (whole_) {
        return read_content({.file = &whole_, .length = size_}, offset, into);
      }
      Window& window = *find_locked(offset);
      window.turn = ++turns_;
      const std::size_t count = std::min<std::uint64_t>(into.size(), (window.end() - offset).count());
      std::copy_n(&window.data[(offset - window.offset).count()], count, into.data());
      read_ahead_locked(window);
      return count;
    }));
  }

 private:
  /// A stop is the caller's own, and leaves the source usable.
  template <class T>
  Result<T> kept(Result<T> outcome) {
    if (outcome || outcome.error().is(errc::cancelled)) {
      return outcome;
    }
    state_ = fail(about_input(std::move(outcome.error()), address_));
    return fail(state_.error());
  }

  Window* find_locked(Bytes offset) {
    auto* const found = std::ranges::find_if(
        windows_, [&](const Window& window) { return window.offset <= offset && offset < window.end(); });
    return found == windows_.end() ? nullptr : found;
  }

  Window& vacate_locked(Bytes offset) {
    Window& window = *std::ranges::min_element(windows_, {}, &Window::turn);
    window.offset = offset;
    window.length = {};
    window.turn = ++turns_;
    return window;
  }

  Result<> fill_locked(Window& window, Result<Download::Part> part) {
    if (!part) {
      return fail(std::move(part.error()));
    }
    window.length = Bytes{part->length};
    whole_ = std::move(part->whole);
    return {};
  }

  Result<> load_locked(Bytes offset, const std::stop_token& stop) {
    Bytes length = smallest_window;
    for (const Window& earlier : windows_) {
      if (earlier.end() <= offset && offset - earlier.end() < smallest_window) {
        length = std::max(length, earlier.next_length());
      }
    }
    Window& window = vacate_locked(offset);
    return fill_locked(window, download_.fetch(offset, {window.data.get(), length.count()}, stop));
  }

  void read_ahead_locked(const Window& current) {
    if (ahead_.valid() || current.length < least_for_reading_ahead || current.end() >= size_ ||
        find_locked(current.end()) != nullptr) {
      return;
    }
    filling_ = &vacate_locked(current.end());
    ahead_stop_ = {};
    // Where no thread can be had, it is fetched when it is needed.
    ahead_ =
        std::async(std::launch::async | std::launch::deferred, &Download::fetch, &download_, current.end(),
                   std::span{filling_->data.get(), current.next_length().count()}, ahead_stop_.get_token());
  }

  Result<> collect_locked(const std::stop_token& stop) {
    const std::stop_callback pass_on{stop, [this] { ahead_stop_.request_stop(); }};
    return fill_locked(*filling_, ahead_.get());
  }

  std::mutex mutex_;
  /// While `ahead_` is valid, its thread has this and the data of `filling_` to itself.
  Download download_;
  std::filesystem::path address_;
  Bytes size_;
  Result<> state_;
  std::array<Window, window_count> windows_;
  std::uint64_t turns_ = 0;
  UniqueFd whole_;
  Window* filling_ = nullptr;
  std::stop_source ahead_stop_;
  /// It is the last, since it waits for its thread.
  std::future<Result<Download::Part>> ahead_;
};

}  // namespace

Result<std::shared_ptr<pipeline::Source>> open_source(Download download, std::filesystem::path address,
                                                      const std::stop_token& stop) {
  auto source = std::make_shared<RemoteSource>(std::move(download), std::move(address));
  return source->open(stop).map([&]() -> std::shared_ptr<pipeline::Source> { return std::move(source); });
}

}  // namespace tidepool::remote
