#include "service/net/remote/download.h"

#include <algorithm>
#include <charconv>

#include <fcntl.h>
#include <fmt/format.h>

namespace tidepool::remote {
namespace {

constexpr std::size_t least_progress_of_a_try = kib(4).count();

/// Takes a number, and the text that must follow it.
bool take_number(std::string_view& text, std::uint64_t& into, std::string_view then) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), into);
  text = {end, text.end()};
  const bool found =
      error == std::errc{} && into <= INT64_MAX && (then.empty() ? text.empty() : text.starts_with(then));
  text.remove_prefix(found ? then.size() : 0);
  return found;
}

/// The `W/` prefix is ignored, because a proxy may turn a strong ETag into a weak one.
std::string validator_of(const TransferReply& head) {
  const std::string tag = head.header("etag");
  return tag.empty() ? head.header("last-modified") : tag.substr(tag.starts_with("W/") ? 2 : 0);
}

tl::unexpected<Error> copy_error(int cause) {
  return fail(cause == ENOSPC || cause == EDQUOT ? errc::disk_full : errc::remote_refused,
              "the server has no ranges, and the whole cannot be copied to the scratch folder: " +
                  std::generic_category().message(cause));
}

Result<UniqueFd> scratch_file(const std::filesystem::path& folder, Bytes size) {
  std::string name = folder / ".tidepool-XXXXXX";
  UniqueFd file{::mkostemp(name.data(), O_CLOEXEC)};
  if (!file || ::unlink(name.c_str()) != 0) {
    return copy_error(errno);
  }
  // Reserving the space makes a full disk fail now and not hours later. Not every filesystem supports that.
  if (size > Bytes{} && ::fallocate(file.get(), 0, 0, static_cast<off_t>(size.count())) != 0 &&
      errno != EOPNOTSUPP) {
    return copy_error(errno);
  }
  return file;
}

}  // namespace

/// Accepts a reply's body only after its headers have shown that it is the requested range.
class Download::RangeReceiver final : public BodySink {
 public:
  RangeReceiver(Download& download, Bytes offset, std::span<char> into)
      : download_(download), offset_(offset), into_(into) {}

  /// rclone 1.73 answers a range request with 200, so the Content-Range header decides.
  Result<> begin(const TransferReply& head) override {
    if (const std::string coding = head.header("content-encoding"); coding == "gzip" || coding == "br") {
      return fail(errc::remote_refused, "the server sends it compressed");
    }
    if (const std::string tag = head.header("etag"); !download_.version_ && !tag.starts_with("W/")) {
      download_.strong_tag_ = tag;
    }
    return head.status == 206 || head.headers.contains("content-range") ? begin_range(head)
                                                                        : begin_whole(head);
  }

  Result<> take(std::string_view data) override {
    if (data.size() > expected_ - taken_) {
      return fail(errc::remote_refused, "the server sent more than it announced");
    }
    if (!whole_) {
      taken_ += data.copy(into_.data() + taken_, data.size());
      return {};
    }
    while (!data.empty()) {
      const ssize_t put = TEMP_FAILURE_RETRY(::write(whole_.get(), data.data(), data.size()));
      if (put < 0) {
        return copy_error(errno);
      }
      data.remove_prefix(static_cast<std::size_t>(put));
      taken_ += static_cast<std::uint64_t>(put);
    }
    return {};
  }

  /// Whether a transfer that has ended brought everything, or enough to count as progress.
  [[nodiscard]] bool is_useful() const {
    return whole_ ? taken_ == expected_
                  : taken_ > 0 && taken_ >= std::min<std::uint64_t>(expected_, least_progress_of_a_try);
  }
  [[nodiscard]] Fetched part() { return {whole_ ? 0 : taken_, std::move(whole_)}; }

 private:
  Result<> begin_range(const TransferReply& head) {
    constexpr std::string_view unit = "bytes ";
    const std::string header = head.header("content-range");
    std::string_view text =
        std::string_view{header}.substr(header.starts_with(unit) ? unit.size() : header.size());
    std::uint64_t first = 0;
    std::uint64_t last = 0;
    std::uint64_t size = 0;
    if (!take_number(text, first, "-") || !take_number(text, last, "/") || !take_number(text, size, "")) {
      return fail(errc::remote_refused,
                  "the server does not say which part it sends, or how long the whole is");
    }
    return download_.require_version({Bytes{size}, validator_of(head)}).and_then([&]() -> Result<> {
      if (first != offset_.count() || last < first || last >= size || last - first >= into_.size()) {
        return fail(errc::remote_refused, "the server sent another part than was asked for");
      }
      expected_ = last - first + 1;
      return {};
    });
  }

  Result<> begin_whole(const TransferReply& head) {
    const std::string header = head.header("content-length");
    if (std::string_view text = header; !take_number(text, expected_, "")) {
      return fail(errc::remote_refused,
                  "the server has no ranges and does not say how long it is, as with a live stream");
    }
    return download_.require_version({Bytes{expected_}, validator_of(head)})
        .and_then([&] { return scratch_file(download_.scratch_folder_, Bytes{expected_}); })
        .map([&](UniqueFd file) { whole_ = std::move(file); });
  }

  Download& download_;
  Bytes offset_;
  std::span<char> into_;
  UniqueFd whole_;
  std::uint64_t expected_ = 0;
  std::uint64_t taken_ = 0;
};

Result<Download::Fetched> Download::fetch(Bytes offset, std::span<char> into, const std::stop_token& stop) {
  Fetched part;
  while (!part.whole && part.length < into.size() && (!version_ || offset + Bytes{part.length} < size())) {
    Result<Fetched> more = client_.with_retries(stop, [&](const std::stop_token& cancel) {
      return fetch_some(offset + Bytes{part.length}, into.subspan(part.length), cancel);
    });
    if (!more) {
      return more;
    }
    part = {more->whole ? 0 : part.length + more->length, std::move(more->whole)};
  }
  return part;
}

Result<Download::Fetched> Download::fetch_some(Bytes offset, std::span<char> into,
                                               const std::stop_token& stop) {
  RangeReceiver receiver{*this, offset, into};
  const std::string range = fmt::format("bytes={}-{}", offset.count(), offset.count() + into.size() - 1);
  const Result<TransferReply> reply = reader_(client_, range, receiver, stop);
  if (reply && reply->status == 416) {
    // Only ranges within the known size are requested, so a 416 means that the input is empty or has changed.
    return require_version({}).map([] { return Fetched{}; });
  }
  if (receiver.is_useful() && (reply || reply.error().is(errc::remote_unavailable))) {
    return receiver.part();
  }
  return reply ? fail(errc::remote_unavailable, "the connection was cut") : fail(reply.error());
}

Result<> Download::require_version(const InputVersion& version) {
  if (!version_) {
    version_ = version;
  }
  return version_ == version ? Result<>{}
                             : fail(errc::input_changed, "it was replaced while it was being read");
}

}  // namespace tidepool::remote
