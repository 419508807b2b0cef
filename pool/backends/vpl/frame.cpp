#include "pool/backends/vpl/frame.h"

#include <fmt/format.h>

namespace tidepool::vpl {
namespace {

Result<> checked(VAStatus status, std::string_view call, const FrameKind& kind) {
  if (status == VA_STATUS_SUCCESS) {
    return {};
  }
  return fail(status == VA_STATUS_ERROR_ALLOCATION_FAILED ? errc::out_of_memory : errc::internal,
              fmt::format("{} failed for {}: {}", call, kind.name(), vaErrorStr(status)));
}

}  // namespace

Frame::Frame(VADisplay display, const FrameKind& kind, Reservation& reservation)
    : display_(display), kind_(kind), reservation_(reservation) {}

Result<VAGenericID*> Frame::handle() {
  const std::scoped_lock guard{mutex_};
  return create_locked().map([this] { return &id_; });
}

Result<> Frame::lock(mfxFrameData& data) {
  const std::scoped_lock guard{mutex_};
  if (!view_) {
    Result<> mapped =
        create_locked().and_then([this] { return surface_ ? map_surface_locked() : map_buffer_locked(); });
    if (!mapped) {
      return mapped;
    }
  }
  ++locks_;
  data.Y = view_->data.Y;
  data.U = view_->data.U;
  data.V = view_->data.V;
  data.A = view_->data.A;
  data.PitchHigh = view_->data.PitchHigh;
  data.PitchLow = view_->data.PitchLow;
  return {};
}

void Frame::unlock() {
  const std::scoped_lock guard{mutex_};
  if (locks_ > 0) {
    --locks_;
  }
  if (locks_ == 0) {
    view_.reset();
  }
}

Result<> Frame::create_locked() {
  if (charge_) {
    return {};
  }
  return reservation_.charge(kind_.demand(1)).and_then([this](Charge charge) {
    return (kind_.format != nullptr ? create_surface_locked() : create_buffer_locked()).map([&] {
      charge_ = std::move(charge);
    });
  });
}

Result<> Frame::create_surface_locked() {
  VASurfaceAttrib fourcc{VASurfaceAttribPixelFormat, VA_SURFACE_ATTRIB_SETTABLE, {VAGenericValueTypeInteger}};
  fourcc.value.value.i = static_cast<std::int32_t>(kind_.format->va_fourcc);
  const VAStatus status = vaCreateSurfaces(display_, kind_.format->va_render_target, kind_.width,
                                           kind_.height, &id_, 1, &fourcc, 1);
  return checked(status, "vaCreateSurfaces", kind_).map([this] { surface_.emplace(display_, id_); });
}

Result<> Frame::create_buffer_locked() {
  const auto size = static_cast<unsigned>(kind_.coded_capacity().count());
  const VAStatus status =
      vaCreateBuffer(display_, kind_.context, VAEncCodedBufferType, size, 1, nullptr, &id_);
  return checked(status, "vaCreateBuffer", kind_).map([this] { buffer_.emplace(display_, id_); });
}

Result<> Frame::map_surface_locked() {
  VAImage layout{};
  if (Result<> derived = checked(vaDeriveImage(display_, id_, &layout), "vaDeriveImage", kind_); !derived) {
    return derived;
  }
  VaImage image{display_, layout.image_id};
  void* pixels = nullptr;
  return checked(vaMapBuffer(display_, layout.buf, &pixels), "vaMapBuffer", kind_).map([&] {
    view_.emplace(View{std::move(image), VaMapping{display_, layout.buf}, {}});
    kind_.format->point_at(layout, static_cast<mfxU8*>(pixels), view_->data);
  });
}

Result<> Frame::map_buffer_locked() {
  void* segment = nullptr;
  return checked(vaMapBuffer(display_, id_, &segment), "vaMapBuffer", kind_).map([&] {
    view_.emplace(View{std::nullopt, VaMapping{display_, id_}, {}});
    view_->data.Y = static_cast<mfxU8*>(static_cast<VACodedBufferSegment*>(segment)->buf);
  });
}

}  // namespace tidepool::vpl
