#include "pool/named/board.h"

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <tidepool/pool/budget.h>

namespace tidepool::detail {
namespace {

using namespace std::chrono_literals;
using Lock = LockFile::Lock;

constexpr std::uint32_t most_seats = 2046;
constexpr std::uint64_t longest_post = mib(1).count();

// The first eight bytes, in every version: "TPBUDG", then the version.
constexpr std::uint64_t magic = 0x4744'5542'5054;
constexpr unsigned magic_bits = 48;
constexpr std::uint64_t identity = magic | std::uint64_t{Board::layout_version} << magic_bits;

constexpr bool has_magic(std::uint64_t start) {
  return start << (64 - magic_bits) == magic << (64 - magic_bits);
}

// A seat's word: the number of its post, above the post's length.
constexpr unsigned length_bits = 24;
constexpr std::uint64_t length_of(std::uint64_t word) { return word & ((1U << length_bits) - 1); }
constexpr std::uint64_t number_of(std::uint64_t word) { return word >> length_bits; }

constexpr off_t offset_of(std::uint32_t seat, std::uint64_t word) {
  return static_cast<off_t>(longest_post * (1 + 2 * std::uint64_t{seat} + number_of(word) % 2));
}

// Locked bytes. Every member of every version shares the first. A seat is claimed before it is cleared, and
// in use after.
constexpr off_t presence_lock = 0;
constexpr off_t claim_lock(std::uint32_t seat) { return 1 + 2 * off_t{seat}; }
constexpr off_t use_lock(std::uint32_t seat) { return claim_lock(seat) + 1; }

std::filesystem::path path_for(const std::string& name) {
  std::string file;
  for (const char letter : name) {
    const bool plain = (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
                       (letter >= '0' && letter <= '9') || letter == '-' || letter == '_' || letter == '.';
    file += plain ? std::string(1, letter) : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return shared_path(file);
}

std::string last_error() { return std::generic_category().message(errno); }

/// The exclusive lock is granted only while the file has no other member. A process that opened the file
/// meanwhile finds it removed, and starts again.
bool remove_if_unused(const LockFile& file, const std::filesystem::path& path) {
  return file.try_lock(presence_lock, Lock::exclusive) && (file.removed() || ::unlink(path.c_str()) == 0);
}

/// A member that is killed cannot remove its file, and that name may never be used again. So whoever joins
/// any budget removes this user's files that have no members, of every version.
void remove_abandoned() {
  const std::filesystem::path prefix = shared_path("");
  std::error_code error;
  for (std::filesystem::directory_iterator entry{prefix.parent_path(), error}; !error && entry != end(entry);
       entry.increment(error)) {
    if (!entry->path().native().starts_with(prefix.native())) {
      continue;
    }
    // Other files have this prefix too, and lack the magic number.
    const auto file = LockFile::open(entry->path(), LockFile::IfMissing::fail);
    if (std::uint64_t start = 0;
        file && ::pread((*file)->fd(), &start, sizeof start, 0) > 0 && has_magic(start)) {
      remove_if_unused(**file, entry->path());
    }
  }
}

}  // namespace

/// All zeros is an empty board, so there is no moment at which the file is half made.
struct Board::Header {
  std::atomic<std::uint64_t> identity;
  /// No seat from this one on has ever been taken.
  std::atomic<std::uint64_t> seats_used;
  std::array<std::atomic<std::uint64_t>, most_seats> words;

  static_assert(std::atomic<std::uint64_t>::is_always_lock_free);
};

Board::Board(std::filesystem::path path, std::unique_ptr<LockFile> file)
    : path_(std::move(path)), file_(std::move(file)) {}

Result<std::unique_ptr<Board>> Board::join(const std::string& name) {
  if (name.empty() || name.size() > Budget::longest_name) {
    return fail(errc::budget_unavailable,
                fmt::format("a budget's name must have 1 to {} bytes", Budget::longest_name));
  }
  remove_abandoned();
  const std::filesystem::path path = path_for(name);
  for (const auto deadline = std::chrono::steady_clock::now() + 5s;
       std::chrono::steady_clock::now() < deadline;) {
    auto file = LockFile::open(path);
    if (!file) {
      return fail(std::move(file.error()));
    }
    std::unique_ptr<Board> board{new Board{path, std::move(*file)}};
    if (const Result<bool> entered = board->enter(); !entered || *entered) {
      return entered.and_then([&](bool /*yes*/) { return board->take_seat(); }).map([&] {
        return std::move(board);
      });
    }
    board.reset();
    std::this_thread::sleep_for(1ms);
  }
  return unusable(path, "it stays locked, or its file system has no locks");
}

Result<bool> Board::enter() {
  if (!file_->try_lock(presence_lock, Lock::shared) || file_->removed()) {
    return false;
  }
  std::uint64_t found = 0;
  if (::pread(file_->fd(), &found, sizeof found, 0) <= 0 || found == 0 || found == identity) {
    if (Result<> mapped = map_header(); !mapped) {
      return fail(std::move(mapped.error()));
    }
    found = 0;
    if (header_->identity.compare_exchange_strong(found, identity) || found == identity) {
      return true;
    }
  }
  // A board holds nothing that outlasts its members.
  if (remove_if_unused(*file_, path_)) {
    return false;
  }
  return fault(has_magic(found)
                   ? fmt::format("it is in use with layout version {}, and this Tidepool has version {}",
                                 found >> magic_bits, layout_version)
                   : "it is in use, and is not a budget");
}

Result<> Board::map_header() {
  // With its pages allocated, a full file system is an error here and not a SIGBUS later.
  if (const int error = ::posix_fallocate(file_->fd(), 0, sizeof(Header)); error != 0) {
    return fault(std::generic_category().message(error));
  }
  void* memory = ::mmap(nullptr, sizeof(Header), PROT_READ | PROT_WRITE, MAP_SHARED, file_->fd(), 0);
  if (memory == MAP_FAILED) {
    return fault(last_error());
  }
  // A mapping keeps the file open, and its locks with it.
  ::madvise(memory, sizeof(Header), MADV_DONTFORK);
  header_ = static_cast<Header*>(memory);
  return {};
}

Result<> Board::take_seat() {
  for (seat_ = 0; seat_ < most_seats; ++seat_) {
    if (!file_->try_lock(claim_lock(seat_), Lock::exclusive)) {
      continue;
    }
    std::uint64_t used = header_->seats_used;
    while (used <= seat_ && !header_->seats_used.compare_exchange_weak(used, seat_ + 1)) {
    }
    return post({}).and_then(
        [&] { return file_->try_lock(use_lock(seat_), Lock::exclusive) ? Result<>{} : fault(last_error()); });
  }
  return fault(fmt::format("it has {} members already", most_seats));
}

Board::~Board() {
  if (file_->inherited()) {
    return;
  }
  if (header_ != nullptr) {
    ::munmap(header_, sizeof(Header));
  }
  remove_if_unused(*file_, path_);
}

Result<> Board::post(std::string_view bytes) {
  if (file_->inherited()) {
    return fault("it was opened before a fork");
  }
  if (bytes.size() > longest_post) {
    return fault("this member has too many reservations");
  }
  std::atomic<std::uint64_t>& word = header_->words[seat_];
  const std::uint64_t next = (number_of(word) + 1) << length_bits | bytes.size();
  if (const ssize_t written = ::pwrite(file_->fd(), bytes.data(), bytes.size(), offset_of(seat_, next));
      written != static_cast<ssize_t>(bytes.size())) {
    return fault(written < 0 ? last_error() : "its file system is full");
  }
  word = next;
  return {};
}

Result<std::vector<std::string>> Board::read_others() const {
  if (file_->inherited()) {
    return fault("it was opened before a fork");
  }
  std::vector<std::string> posts;
  const std::uint64_t seats = std::min<std::uint64_t>(header_->seats_used, most_seats);
  for (std::uint32_t seat = 0; seat < seats; ++seat) {
    if (seat == seat_ || !file_->locked_by_another(use_lock(seat))) {
      continue;
    }
    Result<std::string> bytes = read_seat(seat);
    if (!bytes) {
      return fail(std::move(bytes.error()));
    }
    if (!bytes->empty()) {
      posts.push_back(std::move(*bytes));
    }
  }
  return posts;
}

Result<std::string> Board::read_seat(std::uint32_t seat) const {
  std::atomic<std::uint64_t>& word = header_->words[seat];
  for (std::string bytes;;) {
    const std::uint64_t seen = word;
    bytes.resize(length_of(seen));
    const ssize_t size = ::pread(file_->fd(), bytes.data(), bytes.size(), offset_of(seat, seen));
    // These bytes are written over only after the word has moved on. Unlike a load, this cannot overtake the
    // read.
    if (word.fetch_add(0) == seen) {
      return size == static_cast<ssize_t>(bytes.size()) ? Result<std::string>{std::move(bytes)}
                                                        : fault("it is damaged");
    }
  }
}

}  // namespace tidepool::detail
