#pragma once

#include "gst-plugin/support/handles.h"

namespace tidepool::gst {

/// What a filter's `transform_caps` returns: `caps` with `change` made to each structure, within `filter` if
/// there is one.
template <class Change>
[[nodiscard]] GstCaps* changed_caps(const GstCaps* caps, GstCaps* filter, const Change& change) {
  auto all = adopt(gst_caps_copy(caps));
  for (guint i = 0; i < gst_caps_get_size(all.get()); ++i) {
    change(gst_caps_get_structure(all.get(), i));
  }
  return filter == nullptr ? all.release()
                           : gst_caps_intersect_full(filter, all.get(), GST_CAPS_INTERSECT_FIRST);
}

}  // namespace tidepool::gst
