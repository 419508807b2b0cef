#include "service/pipeline/input/coded/nal_repackager.h"

#include <algorithm>
#include <bit>
#include <climits>

#include "service/pipeline/byte_order.h"
#include "service/pipeline/libav/nal_units.h"

namespace tidepool::pipeline {
namespace {

using namespace std::string_view_literals;

struct NalTypes {
  unsigned first_set;
  unsigned sps;
  unsigned pps;
  unsigned delimiter;
  unsigned message;
};

constexpr NalTypes nal_types_of(AVCodecID codec) {
  return codec == AV_CODEC_ID_H264 ? NalTypes{7, 7, 8, 9, 6} : NalTypes{32, 33, 34, 35, 39};
}

/// Reads the Exp-Golomb code that starts at `offset`. The result is at most 255, as every id is.
unsigned parameter_set_id_at(std::string_view unit, std::size_t offset) {
  std::string head{unit.substr(std::min(offset, unit.size()), 4)};
  head.resize(4);
  const auto bits = static_cast<std::uint32_t>(big_endian(head));
  const int zeros = std::min(std::countl_zero(bits), 8);
  return ((bits >> (31 - 2 * zeros)) - 1) & 0xffU;
}

}  // namespace

NalRepackager::NalRepackager(const AVCodecParameters& codec, CopyPackaging packaging)
    : codec_(codec.codec_id), packaging_(packaging), source_(duplicate_of(codec)) {
  read_extradata(extradata_of(codec));
  // If the extradata lacks the parameter sets, the muxer makes a complete record from Annex B.
  written_length_size_ = packaging.self_contained || sets_.empty() ? 0 : read_length_size_;
}

bool NalRepackager::is_parameter_set(std::string_view unit) const {
  const unsigned type = nal_type(codec_, unit);
  // The sets of HEVC's further layers, such as a second view, pass through like any other unit.
  const bool base_layer = codec_ == AV_CODEC_ID_H264 || (big_endian(unit.substr(0, 2)) & 0x1f8U) == 0;
  return type >= nal_types_of(codec_).first_set && type <= nal_types_of(codec_).pps && base_layer;
}

bool NalRepackager::is_camera_data(std::string_view unit) const {
  // This is the end of the message's UUID, and the start of its payload.
  constexpr std::string_view signature = "\x20\x0c\x9a\x66MDPM";
  return nal_type(codec_, unit) == nal_types_of(codec_).message &&
         unit.find(signature) != std::string_view::npos;
}

void NalRepackager::read_extradata(std::string_view extradata) {
  read_length_size_ = nal_length_size(extradata, codec_);
  const Units units = extradata_nal_units(extradata, codec_);
  remember_sets(units);
  declared_messages_.clear();
  for (const std::string_view unit : units) {
    if (read_length_size_ > 0 && nal_type(codec_, unit) == nal_types_of(codec_).message) {
      declared_messages_.emplace_back(unit);
    }
  }
}

std::size_t NalRepackager::remember_sets(const Units& units) {
  // No real parameter set is this large, and the limit keeps a damaged stream from filling the memory.
  constexpr std::size_t largest_set = 4096;
  const NalTypes types = nal_types_of(codec_);
  const bool is_h264 = codec_ == AV_CODEC_ID_H264;
  std::map<unsigned, unsigned> counts;
  std::size_t found = 0;
  for (const std::string_view unit : units) {
    if (!is_parameter_set(unit) || unit.size() > largest_set) {
      continue;
    }
    const unsigned type = nal_type(codec_, unit);
    // The id of HEVC's SPS lies deep within it, so its place in the packet stands for the id.
    const unsigned id = type == types.pps ? parameter_set_id_at(unit, is_h264 ? 1 : 2)
                        : is_h264         ? parameter_set_id_at(unit, 4)
                                          : counts[type]++ % 16;
    const std::string_view bytes = unit.substr(0, unit.find_last_not_of('\0') + 1);
    std::string& known = sets_[{type, id}];
    const bool differs = known != bytes;
    // A set with a new id is missing from the extradata too, once the stream is under way.
    sets_changed_ = sets_changed_ || (differs && (!known.empty() || written_length_size_ > 0));
    sequence_changed_ = sequence_changed_ || (differs && !known.empty() && type == types.sps);
    known = bytes;
    ++found;
  }
  return found;
}

NalRepackager::Units NalRepackager::units_of(Packet& packet) {
  Units units = leading_nal_units(bytes_of(*packet), codec_, read_length_size_);
  if (units.empty() || packets_to_search_ > 0) {
    packets_to_search_ -= packets_to_search_ > 0 ? 1 : 0;
    if (Packet repaired = with_separate_units(*packet, *source_)) {
      packets_to_search_ = UINT_MAX;
      packet = std::move(repaired);
      units = leading_nal_units(bytes_of(*packet), codec_, read_length_size_);
    }
  }
  return units;
}

void NalRepackager::describe(std::string_view slice, CodedFrame& frame) const {
  const unsigned type = nal_type(codec_, slice);
  if (codec_ == AV_CODEC_ID_H264) {
    constexpr unsigned idr = 5;
    frame.resets_order = type == idr;
    frame.keyframe = frame.keyframe || frame.resets_order;
    frame.opens_gop = !frame.resets_order;
    return;
  }
  constexpr unsigned first_rasl = 8;
  constexpr unsigned first_random_access = 16;
  constexpr unsigned clean_random_access = 21;
  frame.keyframe = type >= first_random_access;
  frame.resets_order = frame.keyframe && type < clean_random_access;
  frame.refers_to_previous_gop = type == first_rasl || type == first_rasl + 1;
}

void NalRepackager::insert_sets(Units& units) const {
  std::erase_if(units, [&](std::string_view unit) { return is_parameter_set(unit); });
  Units sets;
  for (const auto& [key, unit] : sets_) {
    sets.emplace_back(unit);
  }
  if (writes_annex_b()) {
    sets.insert(sets.end(), declared_messages_.begin(), declared_messages_.end());
  }
  const bool delimited = nal_type(codec_, units.front()) == nal_types_of(codec_).delimiter;
  units.insert(units.begin() + (delimited ? 1 : 0), sets.begin(), sets.end());
}

Packet NalRepackager::joined(const AVPacket& model, const Units& units) const {
  constexpr std::string_view long_start_code = "\0\0\0\1"sv;
  std::size_t size = 0;
  for (const std::string_view unit : units) {
    size += unit.size() + (writes_annex_b() ? long_start_code.size() : written_length_size_);
  }
  Packet packet = allocated(av_packet_alloc());
  if (av_new_packet(packet.get(), static_cast<int>(size)) < 0 ||
      av_packet_copy_props(packet.get(), &model) < 0) {
    throw std::bad_alloc{};
  }
  auto* next = reinterpret_cast<char*>(packet->data);
  for (const std::string_view unit : units) {
    const std::string prefix =
        writes_annex_b() ? std::string{long_start_code} : big_endian_bytes(unit.size(), written_length_size_);
    next += prefix.copy(next, prefix.size());
    next += unit.copy(next, unit.size());
  }
  return packet;
}

void NalRepackager::take(Packet& packet, CodedFrame& frame) {
  if (const std::string_view extradata = side_data_of(*packet, AV_PKT_DATA_NEW_EXTRADATA);
      !extradata.empty()) {
    read_extradata(extradata);
    owes_sets_ = sets_changed_;
  }
  Units units = units_of(packet);
  const auto slice =
      std::ranges::find_if(units, [&](std::string_view unit) { return is_slice(codec_, unit); });
  const auto has_forbidden_bit = [](std::string_view unit) { return (unit.front() & 0x80) != 0; };
  if (units.empty() || (slice != units.end() && has_forbidden_bit(*slice))) {
    frame.payload = CodedFrame::Payload::damaged;
    return;
  }
  const std::size_t own_sets = remember_sets(units);
  if (slice == units.end()) {
    owes_sets_ = owes_sets_ || own_sets > 0;
    frame.payload = CodedFrame::Payload::none;
    return;
  }
  describe(*slice, frame);

  bool changes = read_length_size_ != written_length_size_;
  if (packaging_.drops_camera_data) {
    changes =
        std::erase_if(units, [&](std::string_view unit) { return is_camera_data(unit); }) > 0 || changes;
  }
  const bool needs_sets =
      std::exchange(owes_sets_, false) || (frame.keyframe && (writes_annex_b() || sets_changed_));
  if (needs_sets && own_sets < sets_.size()) {
    insert_sets(units);
    changes = true;
  }
  if (changes) {
    packet = joined(*packet, units);
  }
}

}  // namespace tidepool::pipeline
