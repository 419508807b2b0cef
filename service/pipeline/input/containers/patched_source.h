#pragma once

#include <algorithm>

#include "service/pipeline/input/containers/container_header.h"

namespace tidepool::pipeline {

/// A source with some of its bytes replaced. The source and the patches must outlive it.
class PatchedSource final : public Source {
 public:
  PatchedSource(Source& source, std::span<const BytePatch> patches) : source_(source), patches_(patches) {}

  [[nodiscard]] std::optional<Bytes> size() const override { return source_.size(); }

  [[nodiscard]] Result<std::size_t> read(Bytes offset, std::span<char> into,
                                         const std::stop_token& stop) override {
    return source_.read(offset, into, stop).map([&](std::size_t count) {
      for (const BytePatch& patch : patches_) {
        const std::uint64_t first = std::max(patch.offset, offset.count());
        const std::uint64_t end = std::min(patch.offset + patch.bytes.size(), offset.count() + count);
        if (first < end) {
          patch.bytes.copy(&into[first - offset.count()], end - first, first - patch.offset);
        }
      }
      return count;
    });
  }

 private:
  Source& source_;
  std::span<const BytePatch> patches_;
};

}  // namespace tidepool::pipeline
