#include "gst-plugin/pool/memory/cuda_neighbour.h"

#include "gst-plugin/pool/memory/gst_cuda.h"
#include "gst-plugin/support/introspect.h"

namespace tidepool::gst {
namespace {

constexpr const char* own_field = "context";

GType own_context_type() {
  static const GType type = g_boxed_type_register_static(
      "TidepoolCudaContext",
      [](gpointer context) noexcept -> gpointer {
        // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): GObject has no way to fail here.
        return new cuda::Context{*static_cast<cuda::Context*>(context)};
      },
      [](gpointer context) { delete static_cast<cuda::Context*>(context); });
  return type;
}

/// Sends a context query, and returns a copy of the answer's structure, or null.
Owned<GstStructure> query_context(GstPad* pad, const char* context_type) {
  const auto query = adopt(gst_query_new_context(context_type));
  GstContext* context = nullptr;
  if (gst_pad_query(pad, query.get()) != FALSE) {
    gst_query_parse_context(query.get(), &context);
  }
  return adopt(context == nullptr ? nullptr : gst_structure_copy(gst_context_get_structure(context)));
}

std::optional<CudaNeighbour> own_context(GstPad* pad) {
  const auto answer = query_context(pad, own_cuda_context_type);
  const GValue* value = answer ? gst_structure_get_value(answer.get(), own_field) : nullptr;
  if (value == nullptr || !G_VALUE_HOLDS(value, own_context_type())) {
    return std::nullopt;
  }
  return CudaNeighbour{*static_cast<const cuda::Context*>(g_value_get_boxed(value)), nullptr};
}

std::optional<CudaNeighbour> gstreamer_context(GstPad* pad) {
  const GstCuda* library = GstCuda::loaded();
  const auto answer = library == nullptr ? nullptr : query_context(pad, GstCuda::context_type);
  const GValue* value = answer ? gst_structure_get_value(answer.get(), GstCuda::context_type) : nullptr;
  if (value == nullptr || !G_VALUE_HOLDS_OBJECT(value) || g_value_get_object(value) == nullptr) {
    return std::nullopt;
  }
  const std::shared_ptr<GstObject> object = retain(GST_OBJECT(g_value_get_object(value)));
  return CudaNeighbour{
      cuda::Context::borrow(static_cast<CUctx_st*>(library->handle_of(object.get())), object), object};
}

std::optional<CudaNeighbour> context_of(const LinkedStage& stage) {
  // Any other element would forward the query, possibly to a CUDA element that never sees these frames.
  if (stage.passes_frames || !is_cuda_element(stage.element.get())) {
    return std::nullopt;
  }
  auto own = own_context(stage.near_pad.get());
  return own ? own : gstreamer_context(stage.near_pad.get());
}

std::optional<CudaNeighbour> first_among(std::span<const LinkedStage> stages) {
  for (const LinkedStage& stage : stages) {
    if (auto found = stage.next.empty() ? context_of(stage) : first_among(stage.next)) {
      return found;
    }
  }
  return std::nullopt;
}

}  // namespace

Owned<GstContext> offer_cuda_context(const cuda::Context& context) {
  auto answer = adopt(gst_context_new(own_cuda_context_type, FALSE));
  gst_structure_set(gst_context_writable_structure(answer.get()), own_field, own_context_type(), &context,
                    nullptr);
  return answer;
}

std::optional<CudaNeighbour> find_cuda_neighbour(std::span<const LinkedStage> upstream,
                                                 std::span<const LinkedStage> downstream) {
  auto producer = first_among(upstream);
  return producer ? producer : first_among(downstream);
}

}  // namespace tidepool::gst
