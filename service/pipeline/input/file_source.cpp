#include "service/pipeline/input/file_source.h"

#include <system_error>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "service/pipeline/file_io.h"
#include "service/pipeline/files/remote.h"

namespace tidepool::pipeline {
namespace {

struct OpenFile {
  OpenFile(UniqueFd opened, std::string name) : file(std::move(opened)), source(file, std::move(name)) {}

  UniqueFd file;
  FileSource source;
};

Result<std::shared_ptr<Source>> open_file(const Root& root, const std::filesystem::path& path) {
  const std::string name = path.string();
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  Attempt<UniqueFd> file = root.open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (!file && file.error() == leaves_root) {
    return fail(outside_error(path, "/input"));
  }
  struct stat status{};
  if (!file || ::fstat(file->get(), &status) != 0) {
    const int cause = file ? errno : file.error();
    return fail(cause == ENOENT || cause == ENOTDIR ? errc::input_not_found : errc::input_unreadable,
                fmt::format("cannot open '{}': {}", name, std::generic_category().message(cause)), "/input");
  }
  if (!S_ISREG(status.st_mode)) {
    return fail(errc::input_unreadable,
                fmt::format("'{}' is {}", name, S_ISDIR(status.st_mode) ? "a folder" : "not a regular file"),
                "/input");
  }
  const auto opened = std::make_shared<OpenFile>(std::move(*file), name);
  return std::shared_ptr<Source>{opened, &opened->source};
}

}  // namespace

Bytes FileSource::size() const { return size_of(file_); }

Result<std::size_t> FileSource::read(Bytes offset, std::span<char> into, const std::stop_token& /*stop*/) {
  const ssize_t got =
      TEMP_FAILURE_RETRY(::pread(file_.get(), into.data(), into.size(), static_cast<off_t>(offset.count())));
  // A damaged index can point past any size that a file may have.
  if (got < 0 && errno != EINVAL) {
    return fail(errc::input_unreadable,
                fmt::format("cannot read '{}': {}", name_, std::generic_category().message(errno)), "/input");
  }
  return got < 0 ? 0 : static_cast<std::size_t>(got);
}

Result<std::shared_ptr<Source>> open_input(const Root& root, const std::filesystem::path& path,
                                           const std::stop_token& stop) {
  if (is_address(path) && root.remote() == nullptr) {
    return fail(no_remote_error(path, "/input"));
  }
  Result<std::shared_ptr<Source>> source =
      is_address(path) ? root.remote()->open(path, stop) : open_file(root, path);
  if (source && (*source)->size() == Bytes{}) {
    return fail(errc::input_not_media, fmt::format("'{}' is empty", shown(path)), "/input");
  }
  return source;
}

}  // namespace tidepool::pipeline
