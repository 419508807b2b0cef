#include "service/worker/remote_module.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "service/net/remote/module.h"
#include "service/pipeline/file_io.h"

namespace tidepool::jobs {
namespace {

namespace fs = std::filesystem;

/// It is installed in a folder beside the pipeline's library, and built in one beside that library's.
fs::path module_path() {
  Dl_info library{};
  ::dladdr(reinterpret_cast<void*>(&pipeline::note_file_movement), &library);
  std::error_code ignored;
  const fs::path folder = fs::weakly_canonical(library.dli_fname, ignored).parent_path();
  const fs::path built = folder.parent_path() / "remote" / remote::module_file;
  return folder.filename() == "pipeline" && fs::exists(built, ignored)
             ? built
             : folder / "tidepool" / remote::module_file;
}

}  // namespace

Result<pipeline::Root> with_remote(pipeline::Root root, const remote::Access& access) {
  // It is never closed, since a name lookup may outlast every client.
  void* module = ::dlopen(module_path().c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module == nullptr ? nullptr : ::dlsym(module, remote::module_entry);
  if (entry == nullptr) {
    return fail(errc::internal,
                fmt::format("cannot load the part of tidepool that reaches addresses: {}", ::dlerror()));
  }
  remote::Opening opening{access, pipeline::note_file_movement};
  reinterpret_cast<decltype(&tidepool_open_remote_2)>(entry)(opening);
  return std::move(opening.remote).map([&](std::shared_ptr<pipeline::Remote> remote) {
    root.set_remote(std::move(remote));
    return std::move(root);
  });
}

}  // namespace tidepool::jobs
