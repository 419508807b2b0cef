#include <algorithm>
#include <array>
#include <set>

#include <glib.h>

#include "gst-plugin/support/handles.h"
#include "service/pipeline/input/containers/container_header.h"
#include "service/pipeline/input/containers/matroska_elements.h"

namespace tidepool::pipeline {
namespace {

using namespace matroska;

namespace id {
constexpr std::uint64_t seek_head = 0x114d'9b74;
constexpr std::uint64_t seek_id = 0x53ab;
constexpr std::uint64_t seek_position = 0x53ac;
constexpr std::uint64_t tracks = 0x1654'ae6b;
constexpr std::uint64_t track_number = 0xd7;
constexpr std::uint64_t codec_id = 0x86;
constexpr std::uint64_t video = 0xe0;
constexpr std::uint64_t pixel_width = 0xb0;
constexpr std::uint64_t pixel_height = 0xba;
constexpr std::uint64_t crop_bottom = 0x54aa;
constexpr std::uint64_t crop_top = 0x54bb;
constexpr std::uint64_t crop_left = 0x54cc;
constexpr std::uint64_t crop_right = 0x54dd;
constexpr std::uint64_t display_width = 0x54b0;
constexpr std::uint64_t attached_file = 0x61a7;
constexpr std::uint64_t file_name = 0x466e;
constexpr std::uint64_t file_media_type = 0x4660;
constexpr std::uint64_t cluster = 0x1f43'b675;
constexpr std::uint64_t cues = 0x1c53'bb6b;
}  // namespace id

bool is_font(const std::string& name, const std::string& media_type) {
  constexpr std::array extensions{".ttf", ".otf", ".ttc", ".otc", ".woff", ".woff2"};
  const std::string lower = gst::take_string(g_ascii_strdown(name.c_str(), -1));
  return media_type.find("font") != std::string::npos || media_type.find("opentype") != std::string::npos ||
         std::ranges::any_of(extensions, [&](const char* extension) { return lower.ends_with(extension); });
}

class MatroskaHeaderParser {
 public:
  explicit MatroskaHeaderParser(const ByteReader& file) : file_(file) {}

  ContainerHeader read() {
    const Element whole = Element::whole(file_);
    const auto ebml = element_at(file_, whole, 0);
    const auto segment = ebml ? element_at(file_, whole, ebml->end) : std::nullopt;
    if (!segment) {
      return {};
    }
    segment_ = *segment;
    header_.declared_size = segment_.sized ? std::optional{Bytes{segment_.end}} : std::nullopt;
    // Like libavformat, read up to the first cluster and then follow the seek heads.
    for (auto element = element_at(file_, segment_, segment_.body); element && element->id != id::cluster;
         element = element_at(file_, segment_, element->end)) {
      read_top_level(*element);
    }
    while (!pending_.empty()) {
      if (const auto element = element_at(file_, segment_, pending_.extract(pending_.begin()).value())) {
        read_top_level(*element);
      }
    }
    return std::move(header_);
  }

 private:
  // These limit the memory that a damaged or malicious header can make this reader use.
  static constexpr std::size_t max_top_level = 1024;
  static constexpr std::size_t max_attachments = 10'000;
  static constexpr std::uint64_t max_text_size = 255;

  [[nodiscard]] std::uint64_t number_in(const Element& element) const {
    return file_.number_at(element.body, std::min<std::uint64_t>(element.end - element.body, 8));
  }

  [[nodiscard]] std::string text_in(const Element& element) const {
    const std::string text = file_.at(element.body, std::min(element.end - element.body, max_text_size));
    return gst::take_string(g_utf8_make_valid(text.c_str(), -1));
  }

  void read_top_level(const Element& element) {
    if (seen_.size() == max_top_level || !seen_.insert(element.start).second) {
      return;
    }
    if (element.id == id::seek_head) {
      for_each_element(file_, element, [&](const Element& seek) { read_seek(seek); });
    } else if (element.id == id::tracks) {
      for_each_element(file_, element, [&](const Element& entry) {
        read_track(entry);
        note_subtitle_track(entry);
      });
    } else if (element.id == id::cues) {
      header_.cues_offset = element.start;
      header_.cues += Bytes{std::min(element.end, file_.size()) - element.start};
    } else if (element.id == attachments_id) {
      read_attachments(element);
    }
  }

  void read_seek(const Element& seek) {
    std::uint64_t target = 0;
    std::uint64_t position = 0;
    for_each_element(file_, seek, [&](const Element& field) {
      target = field.id == id::seek_id ? number_in(field) : target;
      position = field.id == id::seek_position ? number_in(field) : position;
    });
    const bool wanted =
        target == id::seek_head || target == id::tracks || target == id::cues || target == attachments_id;
    if (wanted && position < file_.size() && pending_.size() < max_top_level) {
      pending_.insert(segment_.body + position);
    }
  }

  void read_track(const Element& entry) {
    for_each_element(file_, entry, [&](const Element& video) {
      if (video.id != id::video || header_.tracks.size() == max_top_level) {
        return;
      }
      const auto field = [&](std::uint64_t wanted) {
        double value = 0;
        for_each_element(file_, video, [&](const Element& child) {
          value = child.id == wanted ? static_cast<double>(number_in(child)) : value;
        });
        return value;
      };
      TrackHeader& track = header_.tracks[header_.tracks.size()];
      const double across = field(id::crop_left) + field(id::crop_right);
      const double down = field(id::crop_top) + field(id::crop_bottom);
      if (across + down > 0) {
        track.aperture = {field(id::crop_left), field(id::crop_top), field(id::pixel_width) - across,
                          field(id::pixel_height) - down};
        track.has_display_size = field(id::display_width) > 0;
      }
    });
  }

  void note_subtitle_track(const Element& entry) {
    std::uint64_t number = 0;
    std::string codec;
    for_each_element(file_, entry, [&](const Element& field) {
      number = field.id == id::track_number ? number_in(field) : number;
      codec = field.id == id::codec_id ? text_in(field) : codec;
    });
    // A PGS or DVB subtitle is ended by the next block.
    const bool lasts = (codec.starts_with("S_") || codec.starts_with("D_WEBVTT")) && codec != "S_HDMV/PGS" &&
                       codec != "S_DVBSUB";
    if (lasts && header_.lasting_subtitles.size() < max_top_level) {
      header_.lasting_subtitles.insert(number);
    }
  }

  /// libavformat would hold every attachment in memory twice, so the Attachments element is patched into a
  /// Void element.
  void read_attachments(const Element& attachments) {
    for_each_element(file_, attachments, [&](const Element& file) {
      if (file.id != id::attached_file || file.end > file_.size() ||
          header_.attachments.size() == max_attachments) {
        return;
      }
      std::string name;
      std::string media_type;
      for_each_element(file_, file, [&](const Element& field) {
        name = field.id == id::file_name ? text_in(field) : name;
        media_type = field.id == id::file_media_type ? text_in(field) : media_type;
      });
      header_.attachments.push_back({name, is_font(name, media_type), file.start, file.end - file.start});
    });
    const std::uint64_t header_size = element_header(void_id, 0).size();
    if (const std::uint64_t size = attachments.end - attachments.start; size >= header_size) {
      header_.patches.push_back({attachments.start, element_header(void_id, size - header_size)});
    }
  }

  const ByteReader& file_;
  Element segment_;
  ContainerHeader header_;
  /// The offsets of the top-level elements that have been read, and of those still to be read.
  std::set<std::uint64_t> seen_;
  std::set<std::uint64_t> pending_;
};

}  // namespace

ContainerHeader read_matroska_header(const ByteReader& file) { return MatroskaHeaderParser{file}.read(); }

}  // namespace tidepool::pipeline
