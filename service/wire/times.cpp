#include "service/wire/times.h"

#include <fmt/format.h>

namespace tidepool::wire {
namespace {

using namespace std::chrono;

/// Reads from the front of a text. After a mismatch it goes on, and `whole` is false.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  /// Takes the next letter if it is one of these.
  bool accept(std::string_view letters) {
    const bool found = !rest_.empty() && letters.find(rest_.front()) != std::string_view::npos;
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  void expect(std::string_view letters) { matches_ &= accept(letters); }

  [[nodiscard]] bool at_digit() const {
    return !rest_.empty() && rest_.front() >= '0' && rest_.front() <= '9';
  }

  int number(int digits, int most) {
    int value = 0;
    for (; digits > 0 && at_digit(); --digits, rest_.remove_prefix(1)) {
      value = value * 10 + (rest_.front() - '0');
    }
    matches_ &= digits == 0 && value <= most;
    return value;
  }

  [[nodiscard]] bool at_end() const { return rest_.empty(); }
  [[nodiscard]] bool whole() const { return matches_ && at_end(); }

 private:
  std::string_view rest_;
  bool matches_ = true;
};

minutes read_hours_and_minutes(Scanner& text) {
  const hours whole_hours{text.number(2, 23)};
  text.expect(":");
  return whole_hours + minutes{text.number(2, 59)};
}

/// As the time since the date's midnight in UTC.
milliseconds read_clock(Scanner& text) {
  milliseconds time = read_hours_and_minutes(text);
  text.expect(":");
  time += seconds{text.number(2, 60)};
  if (text.accept(".")) {
    for (int unit = 100; unit == 100 || text.at_digit(); unit /= 10) {
      time += milliseconds{unit * text.number(1, 9)};
    }
  }
  if (text.accept("Zz")) {
    return time;
  }
  if (text.accept("-")) {
    return time + read_hours_and_minutes(text);
  }
  text.expect("+ ");
  return time - read_hours_and_minutes(text);
}

}  // namespace

std::string print_time(Time time) {
  const auto midnight = floor<days>(time);
  const year_month_day date{midnight};
  const hh_mm_ss clock{time - midnight};
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", int{date.year()}, unsigned{date.month()},
                     unsigned{date.day()}, clock.hours().count(), clock.minutes().count(),
                     clock.seconds().count(), clock.subseconds().count());
}

std::optional<Time> parse_time(std::string_view text) {
  Scanner scanner{text};
  const year its_year{scanner.number(4, 9999)};
  scanner.expect("-");
  const int its_month = scanner.number(2, 12);
  scanner.expect("-");
  const year_month_day date = its_year / its_month / scanner.number(2, 31);
  const milliseconds clock = scanner.accept("Tt ") ? read_clock(scanner) : milliseconds{};
  return scanner.whole() && date.ok() ? std::optional<Time>{sys_days{date} + clock} : std::nullopt;
}

}  // namespace tidepool::wire
