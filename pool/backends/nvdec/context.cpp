#include "pool/backends/nvdec/context.h"

#include <map>
#include <mutex>

#include <fmt/format.h>

#include "pool/backends/cuda/context.h"
#include "pool/backends/nvdec/cuvid.h"

namespace tidepool::nvdec {
namespace {

Result<Cuvid> load() {
  Cuvid calls;
  return cuda::driver()
      .and_then([](const cuda::Driver* /*loaded*/) { return cuda::DriverLibrary::open("libnvcuvid.so.1"); })
      .and_then([&](const cuda::DriverLibrary& library) {
        return library.bind(calls.decoder_caps, calls.decoder_create, calls.decoder_reconfigure,
                            calls.decoder_destroy, calls.decode, calls.decode_status, calls.map, calls.unmap,
                            calls.parser_create, calls.parse, calls.parser_destroy);
      })
      .map([&] { return calls; });
}

}  // namespace

Result<const Cuvid*> cuvid() {
  static const auto& loaded = *new Result<Cuvid>{load()};
  return loaded.map([](const Cuvid& calls) { return &calls; });
}

bool is_gpu_name(std::string_view name) { return name.starts_with("GPU-") || name.starts_with("cuda:"); }

Result<std::vector<cuda::NvidiaGpu>> find_gpus(const std::string& name) {
  return cuda::usable_gpus().and_then(
      [&](std::vector<cuda::NvidiaGpu> gpus) -> Result<std::vector<cuda::NvidiaGpu>> {
        std::string known;
        for (const cuda::NvidiaGpu& gpu : gpus) {
          known += (known.empty() ? "" : ", ") + gpu.uuid;
        }
        std::erase_if(gpus, [&](const cuda::NvidiaGpu& gpu) {
          return !name.empty() && name != gpu.uuid && name != fmt::format("cuda:{}", gpu.ordinal.value_or(0));
        });
        if (gpus.empty()) {
          return fail(errc::device_unavailable,
                      fmt::format("'{}' is not an NVIDIA GPU here; there is {}", name, known));
        }
        return gpus;
      });
}

Result<> load_decoder() {
  return cuvid().map([](const Cuvid* /*calls*/) {});
}

Result<> free_thread_stacks(const cuda::Context& context) {
  return cuda::in_context(
      context, [](const cuda::Driver& cu) { return cu.context_set_limit(CU_LIMIT_STACK_SIZE, 0); });
}

Result<cuda::Context> shared_context(const cuda::NvidiaGpu& gpu) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<cuda::Context>> contexts;
  const std::scoped_lock lock{mutex};
  std::shared_ptr<cuda::Context> shared = contexts[gpu.uuid].lock();
  if (!shared) {
    auto made = cuda::create_context(gpu.ordinal.value_or(0));
    if (const Result<> freed = made.and_then(free_thread_stacks); !freed) {
      return fail(freed.error());
    }
    contexts[gpu.uuid] = shared = std::make_shared<cuda::Context>(std::move(*made));
  }
  return cuda::Context::borrow(shared->handle(), shared);
}

}  // namespace tidepool::nvdec
