#include "pool/backends/host/huge_pages.h"

#include <cstdint>
#include <fstream>
#include <limits>
#include <set>
#include <utility>

#include <sys/mman.h>

namespace tidepool::host {
namespace {

/// A request for huge pages gives its range a mapping of its own, which begins and ends at a huge page.
std::set<std::pair<std::uintptr_t, std::uintptr_t>> mappings_of_whole_huge_pages() {
  constexpr std::uintptr_t huge_page_bytes = 2U << 20U;
  std::set<std::pair<std::uintptr_t, std::uintptr_t>> found;
  std::ifstream maps{"/proc/self/maps"};
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  for (char dash = 0; maps >> std::hex >> start >> dash >> end;
       maps.ignore(std::numeric_limits<std::streamsize>::max(), '\n')) {
    if ((start | end) % huge_page_bytes == 0) {
      found.emplace(start, end);
    }
  }
  return found;
}

}  // namespace

void without_huge_pages(const std::function<void()>& allocate) {
  const auto before = mappings_of_whole_huge_pages();
  allocate();
  for (const auto& [start, end] : mappings_of_whole_huge_pages()) {
    if (!before.contains({start, end})) {
      ::madvise(reinterpret_cast<void*>(start), end - start,
                MADV_NOHUGEPAGE);  // NOLINT(performance-no-int-to-ptr)
    }
  }
}

}  // namespace tidepool::host
