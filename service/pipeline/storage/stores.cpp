#include "service/pipeline/storage/stores.h"

#include <fmt/format.h>

#include "service/pipeline/storage/local_storage.h"

namespace tidepool::pipeline {

std::shared_ptr<Storage> find_storage(const Root& root, const Location& location) {
  if (location.is_local()) {
    return local_storage(root);
  }
  const auto found = root.remote_stores().find(location.kind());
  return found == root.remote_stores().end() ? nullptr : found->second;
}

Result<std::shared_ptr<Source>> open_input(const Root& root, const std::filesystem::path& path,
                                           const std::stop_token& stop) {
  const Location input{path};
  const std::shared_ptr<Storage> storage = find_storage(root, input);
  if (!storage) {
    return fail(no_remote_error(input, "/input"));
  }
  Result<std::shared_ptr<Source>> source = storage->open(input, stop);
  if (source && (*source)->size() == Bytes{}) {
    return fail(errc::input_not_media, fmt::format("'{}' is empty", input.shown()), "/input");
  }
  return source;
}

}  // namespace tidepool::pipeline
