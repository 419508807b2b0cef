#include "pool/backends/host/pages.h"

#include <cerrno>
#include <cstring>

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

namespace tidepool::host {

constexpr std::size_t huge_page = mib(2).count();

Result<Pages> Pages::allocate(Bytes size) {
  const std::size_t length = cost(size).count();
  const std::size_t slack = length >= huge_page && length < SIZE_MAX / 2 ? huge_page : 0;
  void* mapped = ::mmap(nullptr, length + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) {
    return fail(errc::out_of_memory,
                fmt::format("mmap of {} failed: {}", to_string(size), std::strerror(errno)));
  }
  auto* memory = static_cast<std::byte*>(mapped);
  if (slack > 0) {
    // Align the start to a huge page and unmap the slack. The tail then uses small pages, so huge pages add
    // nothing to the size.
    const std::size_t before = -reinterpret_cast<std::uintptr_t>(mapped) % huge_page;
    if (before > 0) {
      ::munmap(memory, before);
    }
    memory += before;
    ::munmap(memory + length, slack - before);
    ::madvise(memory, length, MADV_HUGEPAGE);
  }
  return Pages{memory, length};
}

Bytes Pages::cost(Bytes size) {
  return size.rounded_up(Bytes{static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE))});
}

void Pages::Unmap::operator()(std::byte* memory) const { ::munmap(memory, size); }

}  // namespace tidepool::host
