#include "service/net/remote/content.h"

#include <algorithm>

#include <unistd.h>

#include "service/net/remote/errors.h"

namespace tidepool::remote {

Result<std::size_t> read_content(const Content& content, Bytes offset, std::span<char> into) {
  const std::size_t due = std::min<std::uint64_t>(into.size(), (content.size() - offset).count());
  if (due == 0 || content.file == nullptr) {
    return due == 0 ? 0 : content.text.copy(into.data(), due, offset.count());
  }
  const ssize_t got = TEMP_FAILURE_RETRY(
      ::pread(content.file->get(), into.data(), due, static_cast<off_t>((content.offset + offset).count())));
  if (got <= 0) {
    return fail(errc::remote_refused, "its copy in the scratch folder cannot be read: " +
                                          std::generic_category().message(got < 0 ? errno : EIO));
  }
  return static_cast<std::size_t>(got);
}

}  // namespace tidepool::remote
