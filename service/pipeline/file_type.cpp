#include "service/pipeline/file_type.h"

#include <algorithm>
#include <list>
#include <memory>
#include <vector>

#include <sys/stat.h>

#include "gst-plugin/lib/guard.h"

namespace tidepool::pipeline {
namespace {

/// Keeps what it has read until the search ends, as typefinders expect.
class Search {
 public:
  Search(const UniqueFd& file, std::uint64_t size) : file_(file), size_(size) {}

  void ask(GstTypeFindFactory* factory) {
    GstTypeFind find{};
    find.data = this;
    find.peek = [](gpointer self, gint64 offset, guint size) {
      return gst::guarded(nullptr, [&] { return static_cast<Search*>(self)->peek(offset, size); });
    };
    find.get_length = [](gpointer self) -> guint64 { return static_cast<Search*>(self)->size_; };
    find.suggest = [](gpointer data, guint suggested, GstCaps* caps) {
      if (auto* self = static_cast<Search*>(data); suggested > self->probability) {
        self->probability = suggested;
        self->type = gst::retain(caps);
      }
    };
    gst_type_find_factory_call_function(factory, &find);
  }

  guint probability = 0;
  gst::Owned<GstCaps> type;

 private:
  /// A negative offset is from the end.
  const guint8* peek(gint64 offset, guint size) {
    constexpr std::uint64_t least_read = 65536;
    const std::uint64_t start = offset < 0 ? size_ + offset : offset;
    if (start >= size_ || size > size_ - start) {
      return nullptr;
    }
    for (const auto& [from, bytes] : read_) {
      if (start >= from && start + size <= from + bytes.size()) {
        return bytes.data() + (start - from);
      }
    }
    std::vector<guint8> bytes(std::min(std::max<std::uint64_t>(size, least_read), size_ - start));
    if (::pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(start)) !=
        static_cast<ssize_t>(bytes.size())) {
      return nullptr;
    }
    return read_.emplace_front(start, std::move(bytes)).second.data();
  }

  const UniqueFd& file_;
  const std::uint64_t size_;
  std::list<std::pair<std::uint64_t, std::vector<guint8>>> read_;
};

}  // namespace

gst::Owned<GstCaps> likely_type(const UniqueFd& file) {
  struct stat status{};
  ::fstat(file.get(), &status);
  Search search{file, static_cast<std::uint64_t>(status.st_size)};
  const std::unique_ptr<GList, decltype(&gst_plugin_feature_list_free)> finders{
      gst_type_find_factory_get_list(), gst_plugin_feature_list_free};
  for (const GList* item = finders.get(); item != nullptr && search.probability < GST_TYPE_FIND_MAXIMUM;
       item = item->next) {
    if (g_strcmp0(gst_plugin_feature_get_plugin_name(static_cast<GstPluginFeature*>(item->data)),
                  "typefindfunctions") == 0) {
      search.ask(static_cast<GstTypeFindFactory*>(item->data));
    }
  }
  return search.probability >= GST_TYPE_FIND_LIKELY ? std::move(search.type) : nullptr;
}

}  // namespace tidepool::pipeline
