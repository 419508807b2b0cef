#include "pool/named/budget_file.h"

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

constexpr std::uint32_t max_slots = 2046;
constexpr std::uint64_t max_state_bytes = mib(1).count();

// In every layout version, the file starts with "TPBUDG" and a 16-bit version.
constexpr std::uint64_t magic = 0x4744'5542'5054;
constexpr unsigned magic_bits = 48;
constexpr std::uint64_t identity = magic | std::uint64_t{BudgetFile::layout_version} << magic_bits;

constexpr bool has_magic(std::uint64_t start) {
  return start << (64 - magic_bits) == magic << (64 - magic_bits);
}

// A slot's word holds the serial number of its current state above the state's length.
constexpr unsigned length_bits = 24;
constexpr std::uint64_t length_of(std::uint64_t word) { return word & ((1U << length_bits) - 1); }
constexpr std::uint64_t serial_of(std::uint64_t word) { return word >> length_bits; }

constexpr off_t offset_of(std::uint32_t slot, std::uint64_t word) {
  return static_cast<off_t>(max_state_bytes * (1 + 2 * std::uint64_t{slot} + serial_of(word) % 2));
}

// These are the offsets of byte locks. Members of every version hold a shared lock on the first. A member
// takes a slot's claim lock, clears the slot, and then takes its use lock, which makes readers count it.
constexpr off_t presence_lock = 0;
constexpr off_t claim_lock(std::uint32_t slot) { return 1 + 2 * off_t{slot}; }
constexpr off_t use_lock(std::uint32_t slot) { return claim_lock(slot) + 1; }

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

/// The exclusive lock is granted only if the file has no other member. A process that opened the file in the
/// meantime finds it removed, and starts again.
bool remove_if_unused(const LockFile& file, const std::filesystem::path& path) {
  return file.try_lock(presence_lock, Lock::exclusive) && (file.removed() || ::unlink(path.c_str()) == 0);
}

/// A killed member cannot remove its file, and that name may never be opened again. So joining any budget
/// removes all of this user's budget files that have no members, whatever their version.
void remove_abandoned() {
  const std::filesystem::path prefix = shared_path("");
  std::error_code error;
  for (std::filesystem::directory_iterator entry{prefix.parent_path(), error}; !error && entry != end(entry);
       entry.increment(error)) {
    if (!entry->path().native().starts_with(prefix.native())) {
      continue;
    }
    // Other files share this prefix, but lack the magic number.
    const auto file = LockFile::open(entry->path(), LockFile::IfMissing::fail);
    if (std::uint64_t start = 0;
        file && ::pread((*file)->fd(), &start, sizeof start, 0) > 0 && has_magic(start)) {
      remove_if_unused(**file, entry->path());
    }
  }
}

}  // namespace

/// A header of zeros is a valid empty budget, so no process can see a half-initialised file.
struct BudgetFile::SlotTable {
  std::atomic<std::uint64_t> identity;
  /// Slots at this index and above have never been used.
  std::atomic<std::uint64_t> slots_used;
  std::array<std::atomic<std::uint64_t>, max_slots> words;

  static_assert(std::atomic<std::uint64_t>::is_always_lock_free);
};

BudgetFile::BudgetFile(std::filesystem::path path, std::unique_ptr<LockFile> file)
    : path_(std::move(path)), file_(std::move(file)) {}

Result<std::unique_ptr<BudgetFile>> BudgetFile::join(const std::string& name) {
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
    std::unique_ptr<BudgetFile> budget_file{new BudgetFile{path, std::move(*file)}};
    if (const Result<bool> entered = budget_file->enter(); !entered || *entered) {
      return entered.and_then([&](bool /*yes*/) { return budget_file->take_slot(); }).map([&] {
        return std::move(budget_file);
      });
    }
    budget_file.reset();
    std::this_thread::sleep_for(1ms);
  }
  return unusable(path, "it stays locked, or its file system has no locks");
}

Result<bool> BudgetFile::enter() {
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
  // A file of another version, or a damaged one, holds nothing of value once its members have gone.
  if (remove_if_unused(*file_, path_)) {
    return false;
  }
  return failure(has_magic(found)
                     ? fmt::format("it is in use with layout version {}, and this Tidepool has version {}",
                                   found >> magic_bits, layout_version)
                     : "it is in use, and is not a budget");
}

Result<> BudgetFile::map_header() {
  // Allocating the pages now turns a full file system into an error here, instead of a SIGBUS later.
  if (const int error = ::posix_fallocate(file_->fd(), 0, sizeof(SlotTable)); error != 0) {
    return failure(std::generic_category().message(error));
  }
  void* memory = ::mmap(nullptr, sizeof(SlotTable), PROT_READ | PROT_WRITE, MAP_SHARED, file_->fd(), 0);
  if (memory == MAP_FAILED) {
    return failure(last_error());
  }
  // A mapping inherited by a child would keep the file open, and its locks with it.
  ::madvise(memory, sizeof(SlotTable), MADV_DONTFORK);
  header_ = static_cast<SlotTable*>(memory);
  return {};
}

Result<> BudgetFile::take_slot() {
  for (slot_ = 0; slot_ < max_slots; ++slot_) {
    if (!file_->try_lock(claim_lock(slot_), Lock::exclusive)) {
      continue;
    }
    std::uint64_t used = header_->slots_used;
    while (used <= slot_ && !header_->slots_used.compare_exchange_weak(used, slot_ + 1)) {
    }
    return publish({}).and_then([&] {
      return file_->try_lock(use_lock(slot_), Lock::exclusive) ? Result<>{} : failure(last_error());
    });
  }
  return failure(fmt::format("it has {} members already", max_slots));
}

BudgetFile::~BudgetFile() {
  if (file_->inherited()) {
    return;
  }
  if (header_ != nullptr) {
    ::munmap(header_, sizeof(SlotTable));
  }
  remove_if_unused(*file_, path_);
}

Result<> BudgetFile::publish(std::string_view bytes) {
  if (file_->inherited()) {
    return failure("it was opened before a fork");
  }
  if (bytes.size() > max_state_bytes) {
    return failure("this member has too many reservations");
  }
  std::atomic<std::uint64_t>& word = header_->words[slot_];
  const std::uint64_t next = (serial_of(word) + 1) << length_bits | bytes.size();
  if (const ssize_t written = ::pwrite(file_->fd(), bytes.data(), bytes.size(), offset_of(slot_, next));
      written != static_cast<ssize_t>(bytes.size())) {
    return failure(written < 0 ? last_error() : "its file system is full");
  }
  word = next;
  return {};
}

Result<std::vector<std::string>> BudgetFile::read_others() const {
  if (file_->inherited()) {
    return failure("it was opened before a fork");
  }
  std::vector<std::string> encoded;
  const std::uint64_t slots = std::min<std::uint64_t>(header_->slots_used, max_slots);
  for (std::uint32_t slot = 0; slot < slots; ++slot) {
    if (slot == slot_ || !file_->locked_by_another(use_lock(slot))) {
      continue;
    }
    Result<std::string> bytes = read_slot(slot);
    if (!bytes) {
      return fail(std::move(bytes.error()));
    }
    if (!bytes->empty()) {
      encoded.push_back(std::move(*bytes));
    }
  }
  return encoded;
}

Result<std::string> BudgetFile::read_slot(std::uint32_t slot) const {
  std::atomic<std::uint64_t>& word = header_->words[slot];
  for (std::string bytes;;) {
    const std::uint64_t seen = word;
    bytes.resize(length_of(seen));
    const ssize_t size = ::pread(file_->fd(), bytes.data(), bytes.size(), offset_of(slot, seen));
    // The writer reuses this buffer only after changing the word, so an unchanged word means a consistent
    // read. Unlike a plain load, `fetch_add` cannot be reordered before the read.
    if (word.fetch_add(0) == seen) {
      return size == static_cast<ssize_t>(bytes.size()) ? Result<std::string>{std::move(bytes)}
                                                        : failure("it is damaged");
    }
  }
}

}  // namespace tidepool::detail
