#include "pool/backends/nvdec/cuvid.h"

#include "pool/backends/cuda/library.h"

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

}  // namespace tidepool::nvdec
