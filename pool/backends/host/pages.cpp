#include "pool/backends/host/pages.h"

#include <cerrno>
#include <cstring>

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

namespace tidepool::host {

Result<Pages> Pages::allocate(Bytes size) {
  const std::size_t length = cost(size).count();
  void* memory = ::mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    return fail(errc::out_of_memory,
                fmt::format("mmap of {} failed: {}", to_string(size), std::strerror(errno)));
  }
  return Pages{static_cast<std::byte*>(memory), length};
}

Bytes Pages::cost(Bytes size) {
  return size.rounded_up(Bytes{static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE))});
}

void Pages::Unmap::operator()(std::byte* memory) const { ::munmap(memory, size); }

}  // namespace tidepool::host
