#include "service/pipeline/storage/file_source.h"

#include <chrono>
#include <system_error>

#include <fmt/format.h>
#include <sys/stat.h>
#include <tidepool/pipeline/errors.h>

#include "service/pipeline/file_io.h"

namespace tidepool::pipeline {
namespace {

std::int64_t in_nanoseconds(const timespec& time) {
  return (std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec}).count();
}

}  // namespace

Error changed_error(const std::string& name) {
  return fail(
             errc::input_changed,
             fmt::format("'{}' changed while it was read; run the job again once the file is complete", name),
             "/input")
      .value();
}

FileSource::FileSource(const UniqueFd& file, std::string name) : file_(file), name_(std::move(name)) {
  ::fstat(file_.get(), &opened_);
  contents_ = sample_contents();
  checked_at_ = in_nanoseconds(opened_.st_ctim);
}

std::optional<Bytes> FileSource::size() const { return Bytes{static_cast<std::uint64_t>(opened_.st_size)}; }

std::string FileSource::version() const {
  return fmt::format("{} {} {}", opened_.st_size, in_nanoseconds(opened_.st_mtim), contents_);
}

/// Hashes a few blocks spread over the file.
std::size_t FileSource::sample_contents() const {
  constexpr std::uint64_t blocks = 8;
  std::string sample;
  for (std::uint64_t block = 0; block < blocks; ++block) {
    sample += read_at(file_, *size() / blocks * block, kib(4).count());
  }
  return std::hash<std::string>{}(sample);
}

bool FileSource::has_changed() {
  struct stat now{};
  if (::fstat(file_.get(), &now) != 0) {
    return false;
  }
  if (now.st_size != opened_.st_size || in_nanoseconds(now.st_mtim) != in_nanoseconds(opened_.st_mtim)) {
    return true;
  }
  // A copy that preserves times restores the modification time, so only the change time shows it. A rename or
  // a new link also updates the change time, so the contents decide.
  const std::int64_t changed_at = in_nanoseconds(now.st_ctim);
  if (changed_at != checked_at_ && sample_contents() != contents_) {
    return true;
  }
  checked_at_ = changed_at;
  return false;
}

Result<std::size_t> FileSource::read(Bytes offset, std::span<char> into, const std::stop_token& /*stop*/) {
  const ssize_t got =
      TEMP_FAILURE_RETRY(::pread(file_.get(), into.data(), into.size(), static_cast<off_t>(offset.count())));
  // EINVAL is treated as the end of the file: a damaged index can point beyond the largest valid offset.
  if (got < 0 && errno != EINVAL) {
    return fail(errc::input_unreadable,
                fmt::format("cannot read '{}': {}", name_, std::generic_category().message(errno)), "/input");
  }
  if (has_changed()) {
    return fail(changed_error(name_));
  }
  return got < 0 ? 0 : static_cast<std::size_t>(got);
}

}  // namespace tidepool::pipeline
