#pragma once

#include <cstddef>
#include <memory>

#include <tidepool/pool/error.h>

// Huge pages halve the kernel's time in 4K decoding, and take no more memory.
namespace tidepool::host {

/// Page-aligned memory from `mmap`, in huge pages if it is large enough and the kernel has them. Unlike
/// memory from malloc, it returns to the kernel as soon as it is destroyed.
class Pages {
 public:
  [[nodiscard]] static Result<Pages> allocate(Bytes size);
  /// What `allocate(size)` really takes.
  [[nodiscard]] static Bytes cost(Bytes size);

  [[nodiscard]] std::byte* data() const { return memory_.get(); }

 private:
  struct Unmap {
    std::size_t size;
    void operator()(std::byte* memory) const;
  };

  Pages(std::byte* memory, std::size_t size) : memory_(memory, Unmap{size}) {}

  std::unique_ptr<std::byte, Unmap> memory_;
};

}  // namespace tidepool::host
