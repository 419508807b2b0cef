#include "service/worker/remote_module.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "service/net/remote/module.h"
#include "service/pipeline/file_io.h"

namespace tidepool::jobs {
namespace {

namespace fs = std::filesystem;

/// The module is found relative to the pipeline library, both when installed and in the build tree.
fs::path module_path() {
  Dl_info library{};
  ::dladdr(reinterpret_cast<void*>(&pipeline::note_file_movement), &library);
  std::error_code ignored;
  const fs::path folder = fs::weakly_canonical(library.dli_fname, ignored).parent_path();
  const fs::path built = folder.parent_path() / "net/remote" / remote::module_file;
  return folder.filename() == "pipeline" && fs::exists(built, ignored)
             ? built
             : folder / "tidepool" / remote::module_file;
}

}  // namespace

Result<pipeline::Root> with_remote(pipeline::Root root, const remote::AccessSettings& access) {
  // The module is never unloaded, since a name lookup may outlast every client.
  void* module = ::dlopen(module_path().c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = module == nullptr ? nullptr : ::dlsym(module, remote::module_entry);
  if (entry == nullptr) {
    return fail(errc::internal,
                fmt::format("cannot load the part of tidepool that reaches addresses: {}", ::dlerror()));
  }
  remote::ModuleCall call{access, pipeline::note_file_movement};
  reinterpret_cast<decltype(&tidepool_open_remote_4)>(entry)(call);
  return std::move(call.stores).map([&](pipeline::RemoteStores stores) {
    root.set_remote_stores(std::move(stores));
    return std::move(root);
  });
}

}  // namespace tidepool::jobs
