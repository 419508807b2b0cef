#include "pool/backends/vpl/frame.h"

#include <fmt/format.h>

namespace tidepool::vpl {
namespace {

Result<> checked(VAStatus status, std::string_view call, const VplFrameSpec& spec) {
  if (status == VA_STATUS_SUCCESS) {
    return {};
  }
  return fail(status == VA_STATUS_ERROR_ALLOCATION_FAILED ? errc::out_of_memory : errc::internal,
              fmt::format("{} failed for {}: {}", call, spec.name(), vaErrorStr(status)));
}

}  // namespace

LazyFrame::LazyFrame(VADisplay display, const VplFrameSpec& spec, Reservation& reservation)
    : display_(display), spec_(spec), reservation_(reservation) {}

Result<VAGenericID*> LazyFrame::handle() {
  const std::scoped_lock guard{mutex_};
  return create_locked().map([this] { return &id_; });
}

Result<> LazyFrame::lock(mfxFrameData& data) {
  const std::scoped_lock guard{mutex_};
  if (!mapped_) {
    Result<> mapped =
        create_locked().and_then([this] { return surface_ ? map_surface_locked() : map_buffer_locked(); });
    if (!mapped) {
      return mapped;
    }
  }
  ++locks_;
  data.Y = mapped_->data.Y;
  data.U = mapped_->data.U;
  data.V = mapped_->data.V;
  data.A = mapped_->data.A;
  data.PitchHigh = mapped_->data.PitchHigh;
  data.PitchLow = mapped_->data.PitchLow;
  return {};
}

void LazyFrame::unlock() {
  const std::scoped_lock guard{mutex_};
  if (locks_ > 0) {
    --locks_;
  }
  if (locks_ == 0) {
    mapped_.reset();
  }
}

Result<> LazyFrame::create_locked() {
  if (charge_) {
    return {};
  }
  return reservation_.charge(spec_.demand(1)).and_then([this](Charge charge) {
    return (spec_.format != nullptr ? create_surface_locked() : create_buffer_locked()).map([&] {
      charge_ = std::move(charge);
    });
  });
}

Result<> LazyFrame::create_surface_locked() {
  VASurfaceAttrib fourcc{VASurfaceAttribPixelFormat, VA_SURFACE_ATTRIB_SETTABLE, {VAGenericValueTypeInteger}};
  fourcc.value.value.i = static_cast<std::int32_t>(spec_.format->va_fourcc);
  const VAStatus status = vaCreateSurfaces(display_, spec_.format->va_render_target, spec_.width,
                                           spec_.height, &id_, 1, &fourcc, 1);
  return checked(status, "vaCreateSurfaces", spec_).map([this] { surface_.emplace(display_, id_); });
}

Result<> LazyFrame::create_buffer_locked() {
  const auto size = static_cast<unsigned>(spec_.coded_capacity().count());
  const VAStatus status =
      vaCreateBuffer(display_, spec_.context, VAEncCodedBufferType, size, 1, nullptr, &id_);
  return checked(status, "vaCreateBuffer", spec_).map([this] { buffer_.emplace(display_, id_); });
}

Result<> LazyFrame::map_surface_locked() {
  VAImage layout{};
  if (Result<> derived = checked(vaDeriveImage(display_, id_, &layout), "vaDeriveImage", spec_); !derived) {
    return derived;
  }
  VaImage image{display_, layout.image_id};
  void* pixels = nullptr;
  return checked(vaMapBuffer(display_, layout.buf, &pixels), "vaMapBuffer", spec_).map([&] {
    mapped_.emplace(VaFrameMapping{std::move(image), VaMapping{display_, layout.buf}, {}});
    spec_.format->point_at(layout, static_cast<mfxU8*>(pixels), mapped_->data);
  });
}

Result<> LazyFrame::map_buffer_locked() {
  void* segment = nullptr;
  return checked(vaMapBuffer(display_, id_, &segment), "vaMapBuffer", spec_).map([&] {
    mapped_.emplace(VaFrameMapping{std::nullopt, VaMapping{display_, id_}, {}});
    mapped_->data.Y = static_cast<mfxU8*>(static_cast<VACodedBufferSegment*>(segment)->buf);
  });
}

}  // namespace tidepool::vpl
