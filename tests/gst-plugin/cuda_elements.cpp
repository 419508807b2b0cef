#include "tests/gst-plugin/cuda_elements.h"

#include <gst/base/base.h>

#include "gst-plugin/support/handles.h"

namespace tidepool::test {
namespace {

constexpr guint lookahead = 8;
constexpr guint b_frames = 2;

template <class Base, class BaseClass, GType (*BaseType)()>
gboolean on_query(Base* element, GstQuery* query) {
  const char* type = nullptr;
  if (GST_QUERY_TYPE(query) != GST_QUERY_CONTEXT || gst_query_parse_context_type(query, &type) == FALSE) {
    return static_cast<BaseClass*>(g_type_class_peek(BaseType()))->query(element, query);
  }
  const auto context = gst::adopt(gst_element_get_context(GST_ELEMENT(element), type));
  if (context) {
    gst_query_set_context(query, context.get());
  }
  return context ? TRUE : FALSE;
}

void describe(gpointer type_class, const char* pad, GstPadDirection direction, const char* classification) {
  const auto caps = gst::adopt(gst_caps_from_string("video/x-raw; video/x-raw(memory:CUDAMemory)"));
  gst_element_class_add_pad_template(GST_ELEMENT_CLASS(type_class),
                                     gst_pad_template_new(pad, direction, GST_PAD_ALWAYS, caps.get()));
  gst_element_class_set_static_metadata(GST_ELEMENT_CLASS(type_class), "Test", classification, "Test",
                                        "Test");
}

void init_source(gpointer type_class, gpointer /*data*/) {
  describe(type_class, "src", GST_PAD_SRC, "Source/Video");
  GST_BASE_SRC_CLASS(type_class)->query = on_query<GstBaseSrc, GstBaseSrcClass, gst_push_src_get_type>;
  GST_PUSH_SRC_CLASS(type_class)->fill = [](GstPushSrc*, GstBuffer*) { return GST_FLOW_OK; };
}

void init_encoder(gpointer type_class, gpointer /*data*/) {
  describe(type_class, "sink", GST_PAD_SINK, "Codec/Encoder/Video");
  GST_BASE_SINK_CLASS(type_class)->query = on_query<GstBaseSink, GstBaseSinkClass, gst_base_sink_get_type>;
  GObjectClass* object_class = G_OBJECT_CLASS(type_class);
  // Each property's ID doubles as its value.
  object_class->get_property = [](GObject*, guint id, GValue* value, GParamSpec*) {
    g_value_set_uint(value, id);
  };
  for (const auto& [name, value] : {std::pair{"rc-lookahead", lookahead}, std::pair{"bframes", b_frames}}) {
    g_object_class_install_property(object_class, value,
                                    g_param_spec_uint(name, name, name, 0, G_MAXUINT, 0, G_PARAM_READABLE));
  }
}

void add(const char* name, GType parent, GClassInitFunc init_class) {
  GTypeQuery sizes;
  g_type_query(parent, &sizes);
  if (g_type_from_name(name) == G_TYPE_INVALID) {
    gst_element_register(nullptr, name, GST_RANK_NONE,
                         g_type_register_static_simple(parent, name, sizes.class_size, init_class,
                                                       sizes.instance_size, nullptr, GTypeFlags{}));
  }
}

}  // namespace

void register_cuda_elements() {
  gst_init(nullptr, nullptr);
  add("cudatestsrc", GST_TYPE_PUSH_SRC, init_source);
  add("nvtestenc", GST_TYPE_BASE_SINK, init_encoder);
}

}  // namespace tidepool::test
