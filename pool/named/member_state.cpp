#include "pool/named/member_state.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace tidepool::detail {
namespace {

constexpr std::size_t longest_name = 200;
constexpr unsigned byte_bits = 8;

class StateEncoder {
 public:
  void number(std::uint64_t value) {
    for (unsigned byte = 0; byte < sizeof value; ++byte) {
      bytes_.push_back(static_cast<char>(value >> (byte * byte_bits)));
    }
  }
  void text(std::string_view value) {
    number(value.size());
    bytes_ += value;
  }
  void limit(std::optional<Bytes> value) {
    number(value ? 1 : 0);
    number(value.value_or(Bytes{}).count());
  }
  void time(MonotonicTime value) {
    number(static_cast<std::uint64_t>(std::chrono::nanoseconds{value.time_since_epoch()}.count()));
  }
  void demand(const Demand& value) {
    number(static_cast<std::uint64_t>(std::distance(value.begin(), value.end())));
    for (const auto& [domain, bytes] : value) {
      text(domain.name());
      number(domain.is_integrated() ? 1 : 0);
      number(bytes.count());
    }
  }
  /// A record starts with its length, so that a later version can append fields.
  void record(const StateEncoder& fields) { text(fields.bytes_); }

  [[nodiscard]] std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

/// Reading past the end yields zeros, and makes `good` false.
class StateDecoder {
 public:
  explicit StateDecoder(std::string_view bytes) : bytes_(bytes) {}

  [[nodiscard]] bool good() const { return good_; }

  std::uint64_t number() {
    std::uint64_t value = 0;
    unsigned shift = 0;
    for (const char byte : take(sizeof value)) {
      value |= std::uint64_t{static_cast<unsigned char>(byte)} << std::exchange(shift, shift + byte_bits);
    }
    return value;
  }
  std::string_view text() { return take(number()); }
  std::optional<Bytes> limit() {
    const bool given = number() != 0;
    const Bytes value{number()};
    return given ? std::optional{value} : std::nullopt;
  }
  MonotonicTime time() {
    return MonotonicTime{std::chrono::nanoseconds{static_cast<std::int64_t>(number())}};
  }
  Demand demand() {
    Demand value;
    for (std::uint64_t left = number(); left > 0 && good_; --left) {
      const std::string name{text()};
      const bool integrated = number() != 0;
      // The host's figure is stored separately, and already includes an integrated GPU's.
      value += Demand::only_in(Domain::gpu(name, integrated), Bytes{number()});
    }
    return value;
  }

 private:
  std::string_view take(std::uint64_t size) {
    good_ = good_ && size <= bytes_.size();
    const std::string_view taken = good_ ? bytes_.substr(0, size) : std::string_view{};
    bytes_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view bytes_;
  bool good_ = true;
};

/// Truncates a name at a UTF-8 character boundary.
std::string_view truncated(std::string_view name) {
  std::size_t size = std::min(name.size(), longest_name);
  while (size > 0 && size < name.size() && (static_cast<unsigned char>(name[size]) & 0xC0U) == 0x80U) {
    --size;
  }
  return name.substr(0, size);
}

StateEncoder encode_record(const ReservationRecord& record) {
  StateEncoder out;
  out.number(record.id);
  out.number(record.parent);
  out.number(record.group);
  out.text(truncated(record.name));
  out.number(static_cast<std::uint64_t>(record.process));
  out.number(record.pool ? 1 : 0);
  for (const Demand* figure : {&record.floor, &record.allocated, &record.idle, &record.unplanned}) {
    out.demand(*figure);
  }
  out.time(record.since);
  out.number(record.waits_for ? 1 : 0);
  if (record.waits_for) {
    out.demand(record.waits_for->floor);
    out.time(record.waits_for->since);
    out.time(record.waits_for->renewed);
  }
  return out;
}

std::optional<ReservationRecord> decode_record(StateDecoder in) {
  ReservationRecord record;
  record.id = in.number();
  record.parent = in.number();
  record.group = in.number();
  record.name = in.text();
  record.process = static_cast<int>(in.number());
  record.pool = in.number() != 0;
  for (Demand* figure : {&record.floor, &record.allocated, &record.idle, &record.unplanned}) {
    *figure = in.demand();
  }
  record.since = in.time();
  if (in.number() != 0) {
    PendingFloor& request = record.waits_for.emplace(PendingFloor{});
    request.floor = in.demand();
    request.since = in.time();
    request.renewed = in.time();
  }
  return in.good() ? std::optional{std::move(record)} : std::nullopt;
}

}  // namespace

std::string encode(const MemberState& state) {
  StateEncoder out;
  out.number(static_cast<std::uint64_t>(state.process));
  out.limit(state.stated.host);
  out.limit(state.stated.device);
  out.number(state.automatic.host.count());
  out.number(state.automatic.device.count());
  out.number(state.records.size());
  for (const ReservationRecord& record : state.records) {
    out.record(encode_record(record));
  }
  return out.take();
}

std::optional<MemberState> decode(std::string_view bytes) {
  StateDecoder in{bytes};
  MemberState state;
  state.process = static_cast<int>(in.number());
  state.stated.host = in.limit();
  state.stated.device = in.limit();
  state.automatic.host = Bytes{in.number()};
  state.automatic.device = Bytes{in.number()};
  for (std::uint64_t left = in.number(); left > 0; --left) {
    auto record = decode_record(StateDecoder{in.text()});
    if (!record) {
      return std::nullopt;
    }
    state.records.push_back(std::move(*record));
  }
  return in.good() ? std::optional{std::move(state)} : std::nullopt;
}

}  // namespace tidepool::detail
