#include "service/pipeline/output/staged_folder.h"

#include <algorithm>

#include <fcntl.h>
#include <sys/stat.h>

#include "service/pipeline/file_io.h"

namespace tidepool::pipeline {

namespace fs = std::filesystem;

StagedFolder::StagedFolder(fs::path destination, fs::path temporary, std::stop_token stop)
    : destination_(std::move(destination)), temporary_(std::move(temporary)), stop_(std::move(stop)) {}

StagedFolder::StagedFolder(StagedFolder&& other) noexcept
    : destination_(std::move(other.destination_)),
      temporary_(std::exchange(other.temporary_, {})),
      stop_(std::move(other.stop_)),
      names_(std::move(other.names_)),
      size_(other.size_) {}

StagedFolder::~StagedFolder() {
  if (std::error_code ignored; !temporary_.empty()) {
    fs::remove_all(temporary_, ignored);
  }
}

Result<StagedFolder> StagedFolder::create(const fs::path& destination, std::stop_token stop) {
  fs::path temporary = hidden_name_near(destination);
  if (::mkdir(temporary.c_str(), 0777) != 0) {
    return fail(output_error(destination, errno));
  }
  return StagedFolder{destination, std::move(temporary), std::move(stop)};
}

Result<> StagedFolder::checked(bool succeeded) const {
  if (!succeeded) {
    return fail(output_error(destination_, errno));
  }
  return stop_.stop_requested() ? fail(errc::cancelled, "cancelled") : Result<>{};
}

Result<UniqueFd> StagedFolder::create_file(const std::string& name) {
  names_.push_back(name);
  UniqueFd file{::open((temporary_ / name).c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666)};
  return checked(static_cast<bool>(file)).map([&] { return std::move(file); });
}

Result<> StagedFolder::add(const std::string& name, std::string_view contents) {
  size_ += Bytes{contents.size()};
  return create_file(name).and_then(
      [&](const UniqueFd& file) { return checked(write_at(file, {}, contents)); });
}

Result<> StagedFolder::add(const std::string& name, const UniqueFd& source, Bytes offset, Bytes size) {
  size_ += size;
  return create_file(name).and_then([&](const UniqueFd& file) {
    constexpr Bytes step = kib(256);
    Result<> copied;
    for (Bytes done; done < size && copied; done += step) {
      const std::size_t due = std::min(step, size - done).count();
      errno = EIO;
      const std::string part = read_at(source, offset + done, due);
      copied = checked(part.size() == due && write_at(file, done, part));
    }
    ::fallocate(source.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset.count()),
                static_cast<off_t>(size.count()));
    // So that most of it is on the disk by the time that `sync` waits for it.
    ::sync_file_range(file.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
    return copied;
  });
}

Result<> StagedFolder::sync() const {
  Result<> synced;
  for (auto name = names_.begin(); name != names_.end() && synced; ++name) {
    synced = checked(sync_path(temporary_ / *name));
  }
  // Not every filesystem can do this for a folder.
  return synced.map([&] { sync_path(temporary_); });
}

Result<> StagedFolder::publish() {
  return make_folder_for(destination_).and_then([&]() -> Result<> {
    // This would replace only a folder that is empty.
    if (::rename(temporary_.c_str(), destination_.c_str()) != 0) {
      return fail(output_error(destination_, errno));
    }
    temporary_.clear();
    return {};
  });
}

}  // namespace tidepool::pipeline
