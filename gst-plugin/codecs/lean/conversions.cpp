#include "gst-plugin/codecs/lean/conversions.h"

#include <algorithm>
#include <cmath>

#include <gst/video/video.h>

#include "gst-plugin/codecs/lean/picture_decoder.h"

namespace tidepool::codecs {
namespace {

/// Scores a conversion; lower is better. Losing depth or chroma resolution costs more than adding it.
int distance(const GstVideoFormatInfo& from, const GstVideoFormatInfo& to) {
  const auto change = [](guint had, guint has) {
    return static_cast<int>(has < had ? 8 * (had - has) : has - had);
  };
  const auto chroma = [](const GstVideoFormatInfo& format) {
    return format.n_components < 3 ? 0 : 16U >> (format.w_sub[1] + format.h_sub[1]);
  };
  return (from.format != to.format ? 1 : 0) + change(from.depth[0], to.depth[0]) +
         change(chroma(from), chroma(to)) +
         (GST_VIDEO_FORMAT_INFO_IS_RGB(&from) != GST_VIDEO_FORMAT_INFO_IS_RGB(&to) ? 4 : 0);
}

const GstVideoFormatInfo* format_named(const char* name) {
  return gst_video_format_get_info(name == nullptr ? GST_VIDEO_FORMAT_UNKNOWN
                                                   : gst_video_format_from_string(name));
}

void choose_format(const GstVideoInfo& given, GstStructure* fields) {
  const GValue* offered = gst_structure_get_value(fields, "format");
  const GstVideoFormatInfo* best = nullptr;
  for (guint i = 0;
       offered != nullptr && GST_VALUE_HOLDS_LIST(offered) && i < gst_value_list_get_size(offered); ++i) {
    const GstVideoFormatInfo* format = format_named(g_value_get_string(gst_value_list_get_value(offered, i)));
    best = best == nullptr || distance(*given.finfo, *format) < distance(*given.finfo, *best) ? format : best;
  }
  if (best != nullptr) {
    gst_structure_set(fields, "format", G_TYPE_STRING, best->name, nullptr);
  }
}

void choose_size(const GstVideoInfo& given, GstStructure* fields) {
  const double shape = 1.0 * given.width * given.par_n / given.height / given.par_d;
  const auto fix = [&](const char* side, double wanted) {
    gint length = 0;
    gst_structure_fixate_field_nearest_int(
        fields, side, static_cast<gint>(std::clamp(std::round(wanted), 1.0, 1.0 * max_dimension)));
    gst_structure_fixate_field(fields, side);
    gst_structure_get_int(fields, side, &length);
    return length;
  };
  const auto is_fixed = [&](const char* side) {
    return gst_structure_has_field_typed(fields, side, G_TYPE_INT) != FALSE;
  };
  gint across = given.par_n;
  gint down = given.par_d;
  if (is_fixed("width") && is_fixed("height")) {
    gst_util_fraction_multiply(given.width, given.height, fix("height", 0), fix("width", 0), &across, &down);
    gst_util_fraction_multiply(across, down, given.par_n, given.par_d, &across, &down);
  }
  if (gst_structure_has_field(fields, "pixel-aspect-ratio") == FALSE) {
    gst_structure_set(fields, "pixel-aspect-ratio", GST_TYPE_FRACTION, across, down, nullptr);
  }
  gst_structure_fixate_field_nearest_fraction(fields, "pixel-aspect-ratio", across, down);
  gst_structure_get_fraction(fields, "pixel-aspect-ratio", &across, &down);
  const double width_per_row = shape * down / across;
  const auto round_to_even = [](double length, int as_given) {
    return std::abs(length - as_given) < 0.5 ? length : 2 * std::round(length / 2);
  };
  if (is_fixed("width")) {
    fix("height", round_to_even(fix("width", 0) / width_per_row, given.height));
  } else {
    fix("width", round_to_even(fix("height", given.height) * width_per_row, given.width));
  }
}

/// The converter never changes the transfer function or the primaries, so they are kept even when the matrix
/// and range change.
void keep_colour(const GstVideoInfo& given, GstStructure* fields) {
  GstVideoInfo defaults;
  gint height = 0;
  gst_structure_get_int(fields, "height", &height);
  gst_video_info_set_format(&defaults, format_named(gst_structure_get_string(fields, "format"))->format, 2,
                            height);
  const bool both_yuv = GST_VIDEO_INFO_IS_YUV(&given) && GST_VIDEO_INFO_IS_YUV(&defaults);
  GstVideoColorimetry colour = given.colorimetry;
  colour.matrix = both_yuv ? colour.matrix : defaults.colorimetry.matrix;
  colour.range = both_yuv ? colour.range : defaults.colorimetry.range;
  const auto prefer = [&](const char* field, const std::string& value) {
    if (gst_structure_has_field(fields, field) != FALSE) {
      gst_structure_fixate_field_string(fields, field, value.c_str());
    } else if (!value.empty()) {
      gst_structure_set(fields, field, G_TYPE_STRING, value.c_str(), nullptr);
    }
  };
  prefer("colorimetry", gst::take_string(gst_video_colorimetry_to_string(&colour)));
  if (both_yuv) {
    prefer("chroma-site", gst::take_string(gst_video_chroma_site_to_string(given.chroma_site)));
  }
}

/// The part of `allowed` that `wanted` also allows, or all of it if there is none.
gst::Owned<GstCaps> preferring(GstCaps* wanted, gst::Owned<GstCaps> allowed) {
  auto both = gst::adopt(gst_caps_intersect_full(allowed.get(), wanted, GST_CAPS_INTERSECT_FIRST));
  return gst_caps_is_empty(both.get()) != FALSE ? std::move(allowed) : std::move(both);
}

/// A later converter lists its own output first. To take that would be to do its work, ahead of whatever lies
/// between the two, such as a deinterlacer.
gst::Owned<GstCaps> least_changed(const GstCaps* given, const GstVideoInfo& info,
                                  gst::Owned<GstCaps> allowed) {
  const auto same_size = gst::adopt(
      gst_caps_new_simple("video/x-raw", "width", G_TYPE_INT, info.width, "height", G_TYPE_INT, info.height,
                          "pixel-aspect-ratio", GST_TYPE_FRACTION, info.par_n, info.par_d, nullptr));
  const auto same = gst::adopt(gst_caps_copy(given));
  allowed = preferring(same.get(), preferring(same_size.get(), std::move(allowed)));
  return gst::adopt(gst_caps_make_writable(gst_caps_truncate(allowed.release())));
}

}  // namespace

gst::Owned<GstCaps> convertible(const GstCaps* caps) {
  auto all = gst::adopt(gst_caps_copy(caps));
  for (guint i = 0; i < gst_caps_get_size(caps); ++i) {
    GstStructure* open = gst_structure_copy(gst_caps_get_structure(caps, i));
    gst_structure_remove_fields(open, "format", "colorimetry", "chroma-site", "pixel-aspect-ratio", nullptr);
    gst_structure_set(open, "width", GST_TYPE_INT_RANGE, 1, max_dimension, "height", GST_TYPE_INT_RANGE, 1,
                      max_dimension, nullptr);
    all = gst::adopt(gst_caps_merge_structure(all.release(), open));
  }
  return all;
}

gst::Owned<GstCaps> on_their_side(const GstCaps* caps) {
  auto all = gst::adopt(gst_caps_copy(caps));
  for (guint i = 0; i < gst_caps_get_size(caps); ++i) {
    const GstStructure* before = gst_caps_get_structure(caps, i);
    GstStructure* after = gst_caps_get_structure(all.get(), i);
    gst_structure_remove_fields(after, "width", "height", "pixel-aspect-ratio", nullptr);
    for (const auto& [from, to] : {std::pair{"width", "height"}, std::pair{"height", "width"}}) {
      if (const GValue* length = gst_structure_get_value(before, from)) {
        gst_structure_set_value(after, to, length);
      }
    }
    // The default colours depend on the height.
    if (GstVideoInfo info;
        gst_caps_is_fixed(caps) != FALSE && gst_video_info_from_caps(&info, caps) != FALSE) {
      keep_colour(info, after);
    }
    if (gint across = 0, down = 0;
        gst_structure_get_fraction(before, "pixel-aspect-ratio", &across, &down) != FALSE && across != 0) {
      gst_structure_set(after, "pixel-aspect-ratio", GST_TYPE_FRACTION, down, across, nullptr);
    }
  }
  return all;
}

gst::Owned<GstCaps> closest_to(const GstCaps* given, gst::Owned<GstCaps> allowed) {
  GstVideoInfo info;
  if (gst_video_info_from_caps(&info, given) != FALSE && gst_caps_get_size(allowed.get()) > 0) {
    info.par_n = std::abs(info.par_n);
    allowed = least_changed(given, info, std::move(allowed));
    GstStructure* fields = gst_caps_get_structure(allowed.get(), 0);
    choose_format(info, fields);
    choose_size(info, fields);
    keep_colour(info, fields);
  }
  return gst::adopt(gst_caps_fixate(allowed.release()));
}

gst::Owned<GstCaps> with_colour_of(const GstCaps* model, gst::Owned<GstCaps> caps) {
  const auto family = [](const GstCaps* of) {
    return format_named(gst_structure_get_string(gst_caps_get_structure(of, 0), "format"))->flags &
           (GST_VIDEO_FORMAT_FLAG_YUV | GST_VIDEO_FORMAT_FLAG_RGB | GST_VIDEO_FORMAT_FLAG_GRAY);
  };
  if (gst_caps_is_fixed(caps.get()) == FALSE || family(model) != family(caps.get())) {
    return caps;
  }
  caps = gst::adopt(gst_caps_make_writable(caps.release()));
  GstStructure* fields = gst_caps_get_structure(caps.get(), 0);
  for (const char* field : {"colorimetry", "chroma-site", "mastering-display-info", "content-light-level"}) {
    if (const GValue* kept = gst_structure_get_value(gst_caps_get_structure(model, 0), field)) {
      gst_structure_set_value(fields, field, kept);
    } else {
      gst_structure_remove_field(fields, field);
    }
  }
  return caps;
}

}  // namespace tidepool::codecs
