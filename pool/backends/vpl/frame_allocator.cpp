#include <exception>
#include <mutex>
#include <utility>

#include <tidepool/vpl/frame_allocator.h>

#include "pool/backends/drm/render_node.h"
#include "pool/backends/vpl/pools.h"

namespace tidepool::vpl {

/// Turns the C callbacks into calls on `SurfacePools`, and their failures into statuses.
class FrameAllocator::State {
 public:
  State(VADisplay display, Domain gpu, Budget budget, AllocatorOptions options)
      : pools_(display, std::move(gpu), std::move(budget), std::move(options)) {}

  mfxFrameAllocator* callbacks() { return &callbacks_; }

  std::optional<Error> take_error() {
    const std::scoped_lock lock{error_mutex_};
    return std::exchange(error_, std::nullopt);
  }

 private:
  template <auto method, class... Arguments>
  static mfxStatus MFX_CDECL from_c(mfxHDL self, Arguments... arguments) noexcept {
    auto* state = static_cast<State*>(self);
    try {
      try {
        return state == nullptr ? MFX_ERR_INVALID_HANDLE : (state->*method)(arguments...);
      } catch (const std::exception& exception) {
        return state->failed(fail(errc::internal, exception.what()).value(), MFX_ERR_UNKNOWN);
      }
    } catch (...) {  // Storing the message can throw too.
      return MFX_ERR_UNKNOWN;
    }
  }

  mfxStatus alloc(mfxFrameAllocRequest* request, mfxFrameAllocResponse* response) {
    if (request == nullptr || response == nullptr) {
      return MFX_ERR_NULL_PTR;
    }
    *response = {};
    const auto acquired = pools_.acquire(*request);
    if (!acquired) {
      const bool unsupported = acquired.error().is(errc::unsupported_frames);
      return failed(acquired.error(), unsupported ? MFX_ERR_UNSUPPORTED : MFX_ERR_MEMORY_ALLOC);
    }
    *response = *acquired;
    return MFX_ERR_NONE;
  }

  mfxStatus free(mfxFrameAllocResponse* response) {
    if (response == nullptr) {
      return MFX_ERR_NULL_PTR;
    }
    if (response->mids != nullptr && !pools_.release(*response)) {
      return MFX_ERR_INVALID_HANDLE;
    }
    *response = {};  // Freeing this response again must not release someone else's reference.
    return MFX_ERR_NONE;
  }

  mfxStatus get_handle(mfxMemId id, mfxHDL* handle) {
    if (handle == nullptr) {
      return MFX_ERR_NULL_PTR;
    }
    const auto frame = pools_.find(id);
    if (!frame) {
      return MFX_ERR_INVALID_HANDLE;
    }
    const auto created = frame->handle();
    if (!created) {
      return failed(created.error(), MFX_ERR_MEMORY_ALLOC);
    }
    *handle = *created;
    return MFX_ERR_NONE;
  }

  mfxStatus lock(mfxMemId id, mfxFrameData* data) {
    if (data == nullptr) {
      return MFX_ERR_NULL_PTR;
    }
    const auto frame = pools_.find(id);
    if (!frame) {
      return MFX_ERR_INVALID_HANDLE;
    }
    const Result<> locked = frame->lock(*data);
    return locked ? MFX_ERR_NONE : failed(locked.error(), MFX_ERR_LOCK_MEMORY);
  }

  mfxStatus unlock(mfxMemId id, mfxFrameData* data) {
    const auto frame = pools_.find(id);
    if (!frame) {
      return MFX_ERR_INVALID_HANDLE;
    }
    frame->unlock();
    if (data != nullptr) {
      data->Y = data->U = data->V = data->A = nullptr;
      data->PitchHigh = data->PitchLow = 0;
    }
    return MFX_ERR_NONE;
  }

  mfxStatus failed(const Error& error, mfxStatus status) {
    const std::scoped_lock lock{error_mutex_};
    error_ = error;
    return status;
  }

  SurfacePools pools_;
  mfxFrameAllocator callbacks_{.pthis = this,
                               .Alloc = from_c<&State::alloc>,
                               .Lock = from_c<&State::lock>,
                               .Unlock = from_c<&State::unlock>,
                               .GetHDL = from_c<&State::get_handle>,
                               .Free = from_c<&State::free>};
  std::mutex error_mutex_;
  std::optional<Error> error_;
};

Domain domain_of(const std::string& render_node) { return drm::domain_of(render_node); }

Result<Demand> demand_of(const mfxFrameAllocRequest& request, const Domain& gpu) {
  return VplFrameSpec::of(request, gpu).map([&](const VplFrameSpec& spec) {
    return spec.demand(frame_count(request));
  });
}

FrameAllocator::FrameAllocator(VADisplay display, Domain gpu, Budget budget, AllocatorOptions options)
    : state_(std::make_unique<State>(display, std::move(gpu), std::move(budget), std::move(options))) {}

FrameAllocator::FrameAllocator(FrameAllocator&&) noexcept = default;
FrameAllocator& FrameAllocator::operator=(FrameAllocator&&) noexcept = default;
FrameAllocator::~FrameAllocator() = default;

mfxFrameAllocator* FrameAllocator::callbacks() const { return state_->callbacks(); }

std::optional<Error> FrameAllocator::take_error() { return state_->take_error(); }

}  // namespace tidepool::vpl
