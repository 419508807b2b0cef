#include "service/wire/times.h"

#include <algorithm>
#include <cstring>
#include <ctime>

#include <fmt/format.h>

namespace tidepool::wire {

using namespace std::chrono;

std::string print_time(Time time) {
  const auto midnight = floor<days>(time);
  const year_month_day date{midnight};
  const hh_mm_ss clock{time - midnight};
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", int{date.year()}, unsigned{date.month()},
                     unsigned{date.day()}, clock.hours().count(), clock.minutes().count(),
                     clock.seconds().count(), clock.subseconds().count());
}

std::optional<Time> parse_time(std::string_view text) {
  constexpr std::size_t date_length = 10;
  constexpr std::size_t date_time_length = 19;
  std::string whole = fmt::format("{}{}", text, text.size() == date_length ? "T00:00:00Z" : "");
  if (whole.size() <= date_time_length) {
    return std::nullopt;
  }
  // RFC 3339 allows a space or a lower-case letter where strptime wants `T` and `Z`.
  std::replace(&whole[date_length], &whole[date_length + 1], ' ', 'T');
  std::ranges::replace(whole, 't', 'T');
  std::ranges::replace(whole, 'z', 'Z');
  std::ranges::replace(whole, ' ', '+');

  // strptime also takes fields with too few digits, so the length is checked.
  std::tm parts{};
  const char* rest = ::strptime(whole.c_str(), "%FT%T", &parts);
  const year_month_day date = year{parts.tm_year + 1900} / (parts.tm_mon + 1) / parts.tm_mday;
  if (rest != &whole[date_time_length] || !date.ok()) {
    return std::nullopt;
  }
  milliseconds fraction{};
  if (const std::size_t digits = *rest == '.' ? std::strspn(rest + 1, "0123456789") : 0; digits > 0) {
    fraction = milliseconds{std::stoi(fmt::format("{:0<3.3}", std::string_view{rest + 1, digits}))};
    rest += 1 + digits;
  }
  const char* const end = whole.data() + whole.size();
  if ((*rest != 'Z' && end - rest != std::ssize(std::string_view{"+00:00"})) ||
      ::strptime(rest, "%z", &parts) != end || abs(seconds{parts.tm_gmtoff}) >= days{1}) {
    return std::nullopt;
  }
  return sys_days{date} + hours{parts.tm_hour} + minutes{parts.tm_min} +
         seconds{parts.tm_sec - parts.tm_gmtoff} + fraction;
}

}  // namespace tidepool::wire
