#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "service/pipeline/files/root.h"
#include "service/pipeline/files/source.h"

namespace tidepool::pipeline {

/// An open file, which must outlive it. `name` is for messages.
class FileSource final : public Source {
 public:
  FileSource(const UniqueFd& file, std::string name) : file_(file), name_(std::move(name)) {}

  [[nodiscard]] Bytes size() const override;
  [[nodiscard]] Result<std::size_t> read(Bytes offset, std::span<char> into,
                                         const std::stop_token& stop) override;

 private:
  const UniqueFd& file_;
  std::string name_;
};

/// Opens a regular file or an address for reading. Errors name `/input`.
[[nodiscard]] Result<std::shared_ptr<Source>> open_input(const Root& root, const std::filesystem::path& path,
                                                         const std::stop_token& stop);

}  // namespace tidepool::pipeline
