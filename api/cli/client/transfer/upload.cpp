#include "api/cli/client/transfer/upload.h"

#include <cerrno>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "service/pipeline/storage/folder.h"

namespace tidepool::cli {

Result<> upload_file(Service& service, const SentFile& file,
                     const std::function<void(Bytes moved, Bytes size)>& on_moved) {
  const auto unreadable = [&] {
    return fail(
        errc::input_unreadable,
        fmt::format("cannot read '{}': {}", file.local.native(), std::generic_category().message(errno)),
        file.field);
  };
  const UniqueFd opened{::open(file.local.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  const std::optional<pipeline::FileIdentity> identity = opened ? pipeline::identify(opened) : std::nullopt;
  if (!identity) {
    return unreadable();
  }
  const Bytes size{identity->size};
  const auto read_part = [&](Bytes offset, std::span<char> into) -> Result<std::size_t> {
    const std::size_t wanted = std::min<std::size_t>(into.size(), (size - offset).count());
    const ssize_t got = ::pread(opened.get(), into.data(), wanted, static_cast<off_t>(offset.count()));
    if (got < 0) {
      return unreadable();
    }
    if ((got == 0 && wanted > 0) || pipeline::identify(opened) != identity) {
      return fail(errc::input_changed,
                  fmt::format("'{}' changed while it was being sent", file.local.native()), file.field);
    }
    return static_cast<std::size_t>(got);
  };
  return service.put_file(file.remote, {size, read_part}, [&](Bytes moved) { on_moved(moved, size); });
}

}  // namespace tidepool::cli
