#include "pool/named/statement.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace tidepool::detail {
namespace {

constexpr std::size_t longest_name = 200;
constexpr unsigned byte_bits = 8;

class Writer {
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
  void time(Holding::Time value) {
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
  /// A record carries its length, so that a later version can add fields at its end.
  void record(const Writer& fields) { text(fields.bytes_); }

  [[nodiscard]] std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

/// Past the end it reads zeros, and is no longer good.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes) {}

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
  Holding::Time time() {
    return Holding::Time{std::chrono::nanoseconds{static_cast<std::int64_t>(number())}};
  }
  Demand demand() {
    Demand value;
    for (std::uint64_t left = number(); left > 0 && good_; --left) {
      const std::string name{text()};
      const bool integrated = number() != 0;
      // The host's figure is stated by itself, and already includes an integrated GPU's.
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

/// Cuts between the characters of UTF-8.
std::string_view shortened(std::string_view name) {
  std::size_t size = std::min(name.size(), longest_name);
  while (size > 0 && size < name.size() && (static_cast<unsigned char>(name[size]) & 0xC0U) == 0x80U) {
    --size;
  }
  return name.substr(0, size);
}

Writer fields_of(const Holding& holding) {
  Writer out;
  out.number(holding.id);
  out.number(holding.parent);
  out.number(holding.group);
  out.text(shortened(holding.name));
  out.number(static_cast<std::uint64_t>(holding.process));
  out.number(holding.pool ? 1 : 0);
  for (const Demand* figure : {&holding.floor, &holding.allocated, &holding.idle, &holding.unplanned}) {
    out.demand(*figure);
  }
  out.time(holding.since);
  out.number(holding.waits_for ? 1 : 0);
  if (holding.waits_for) {
    out.demand(holding.waits_for->floor);
    out.time(holding.waits_for->since);
    out.time(holding.waits_for->renewed);
  }
  return out;
}

std::optional<Holding> holding_from(Reader in) {
  Holding holding;
  holding.id = in.number();
  holding.parent = in.number();
  holding.group = in.number();
  holding.name = in.text();
  holding.process = static_cast<int>(in.number());
  holding.pool = in.number() != 0;
  for (Demand* figure : {&holding.floor, &holding.allocated, &holding.idle, &holding.unplanned}) {
    *figure = in.demand();
  }
  holding.since = in.time();
  if (in.number() != 0) {
    Holding::Request& request = holding.waits_for.emplace(Holding::Request{});
    request.floor = in.demand();
    request.since = in.time();
    request.renewed = in.time();
  }
  return in.good() ? std::optional{std::move(holding)} : std::nullopt;
}

}  // namespace

std::string encode(const Statement& statement) {
  Writer out;
  out.number(static_cast<std::uint64_t>(statement.process));
  out.limit(statement.stated.host);
  out.limit(statement.stated.device);
  out.number(statement.automatic.host.count());
  out.number(statement.automatic.device.count());
  out.number(statement.holdings.size());
  for (const Holding& holding : statement.holdings) {
    out.record(fields_of(holding));
  }
  return out.take();
}

std::optional<Statement> decode(std::string_view bytes) {
  Reader in{bytes};
  Statement statement;
  statement.process = static_cast<int>(in.number());
  statement.stated.host = in.limit();
  statement.stated.device = in.limit();
  statement.automatic.host = Bytes{in.number()};
  statement.automatic.device = Bytes{in.number()};
  for (std::uint64_t left = in.number(); left > 0; --left) {
    auto holding = holding_from(Reader{in.text()});
    if (!holding) {
      return std::nullopt;
    }
    statement.holdings.push_back(std::move(*holding));
  }
  return in.good() ? std::optional{std::move(statement)} : std::nullopt;
}

}  // namespace tidepool::detail
