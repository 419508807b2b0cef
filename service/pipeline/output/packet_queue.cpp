#include "service/pipeline/output/packet_queue.h"

#include <algorithm>
#include <cstring>

#include <fcntl.h>

#include "service/pipeline/file_io.h"

namespace tidepool::pipeline {
namespace {

/// In the file, this is followed by the packet's data and then by its side data.
struct PacketHeader {
  std::int64_t pts;
  std::int64_t dts;
  std::int64_t duration;
  std::int64_t flags;
  std::size_t size;
  std::size_t side_size;
};

/// Each entry of a packet's side data starts with this.
struct SideDataHeader {
  AVPacketSideDataType type;
  std::uint32_t size;
};

Bytes memory_for(const AVPacket& packet) {
  constexpr Bytes bookkeeping{384};
  return Bytes{static_cast<std::uint64_t>(packet.size)} + bookkeeping;
}

}  // namespace

void PacketQueue::keep(Packet packet) {
  memory_ += memory_for(*packet);
  in_memory_.push_back(std::move(packet));
}

Result<> PacketQueue::push(Packet packet, bool has_room) {
  if (empty() || (has_room && read_ == written_)) {
    keep(std::move(packet));
    return {};
  }
  const Result<> opened =
      file_ ? Result<>{}
            : StagedFile::scratch(destination_).map([&](StagedFile file) { file_.emplace(std::move(file)); });
  return opened.and_then([&] { return store(*packet); });
}

Result<Packet> PacketQueue::pop() {
  Packet packet = std::move(in_memory_.front());
  in_memory_.pop_front();
  memory_ = memory_ - memory_for(*packet);
  return (empty() && read_ < written_ ? load() : Result<>{}).map([&] { return std::move(packet); });
}

Result<> PacketQueue::store(const AVPacket& packet) {
  PacketHeader header{
      packet.pts, packet.dts, packet.duration, packet.flags, static_cast<std::size_t>(packet.size), 0};
  std::string side;
  for (const AVPacketSideData& entry : std::span(packet.side_data, packet.side_data_elems)) {
    const SideDataHeader head{entry.type, static_cast<std::uint32_t>(entry.size)};
    side.append(reinterpret_cast<const char*>(&head), sizeof head);
    side.append(reinterpret_cast<const char*>(entry.data), entry.size);
  }
  header.side_size = side.size();
  std::string record;
  record.reserve(sizeof header + header.size + header.side_size);
  record.append(reinterpret_cast<const char*>(&header), sizeof header).append(bytes_of(packet)).append(side);
  return file_->write(record, written_).map([&] { written_ += Bytes{record.size()}; });
}

Result<> PacketQueue::load() {
  PacketHeader header{};
  const std::string head = read_at(file_->file(), read_, sizeof header);
  std::memcpy(&header, head.data(), head.size());
  const std::string body =
      read_at(file_->file(), read_ + Bytes{sizeof header}, header.size + header.side_size);
  if (head.size() != sizeof header || body.size() != header.size + header.side_size) {
    return fail(destination_.error(EIO));
  }
  Packet packet = new_packet(std::string_view{body}.substr(0, header.size));
  packet->pts = header.pts;
  packet->dts = header.dts;
  packet->duration = header.duration;
  packet->flags = static_cast<int>(header.flags);
  for (std::string_view side = std::string_view{body}.substr(header.size); !side.empty();) {
    SideDataHeader entry{};
    std::memcpy(&entry, side.data(), sizeof entry);
    add_side_data(*packet, entry.type, side.substr(sizeof entry, entry.size));
    side.remove_prefix(sizeof entry + entry.size);
  }
  keep(std::move(packet));

  // The space of what has been read is freed, where the filesystem allows.
  constexpr Bytes step = mib(4);
  const Bytes before = std::exchange(read_, read_ + Bytes{head.size() + body.size()});
  if (before.rounded_up(step) < read_) {
    ::fallocate(file_->file().get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
                static_cast<off_t>(read_.count()));
  }
  return {};
}

}  // namespace tidepool::pipeline
