#include "service/queue/postgres/url.h"

#include <algorithm>
#include <memory>

#include <fmt/format.h>
#include <libpq-fe.h>

#include "service/common/errors.h"

namespace tidepool::store {
namespace {

constexpr std::size_t none = std::string_view::npos;

tl::unexpected<Error> unreadable(std::string_view advice) {
  return fail(errc::invalid_setting, fmt::format("the store's URL cannot be read: {}", advice));
}

using UrlOptions = std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)>;

/// Null if libpq cannot parse the URL. libpq's error message is not used, because it would quote the URL.
UrlOptions options_in(std::string_view url) {
  return {PQconninfoParse(std::string{url}.c_str(), nullptr), PQconninfoFree};
}

/// The first name in the query that libpq does not know, if it is safe to show. What follows a password may
/// be the rest of one that has a '&' in it.
std::string unknown_parameter(std::string_view url) {
  for (std::size_t start = url.find('?'); start != none; start = url.find('&', start + 1)) {
    const std::size_t end =
        url.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_", start + 1);
    if (end == none || url[end] != '=') {
      break;
    }
    std::string name{url.substr(start + 1, end - start - 1)};
    // libpq accepts the parameter `ssl` only with this value.
    if (!options_in(fmt::format("postgresql://?{}=true", name))) {
      return name;
    }
    if (name.ends_with("password")) {
      break;
    }
  }
  return {};
}

bool has_numeric_ports(const PQconninfoOption* options) {
  for (const PQconninfoOption* option = options; option->keyword != nullptr; ++option) {
    if (std::string_view{option->keyword} == "port" && option->val != nullptr) {
      return std::string_view{option->val}.find_first_not_of("0123456789,") == none;
    }
  }
  return true;
}

}  // namespace

Result<std::string> printable_url(std::string_view url) {
  if (!url.starts_with("postgresql://") && !url.starts_with("postgres://")) {
    return unreadable("it must begin with postgresql://");
  }
  const std::string_view scheme = url.substr(0, url.find("//") + 2);
  const std::string_view rest = url.substr(scheme.size());
  const std::size_t at = rest.rfind('@');
  if (at != none && rest.find_first_of("@/?") != at) {
    return unreadable(
        "write '@' as %40 except before the host, and '/' and '?' in a password as %2F and %3F");
  }
  const UrlOptions options = options_in(url);
  if (const std::string name = options ? "" : unknown_parameter(url); !name.empty()) {
    return unreadable(fmt::format("libpq has no parameter named '{}'", name));
  }
  if (!options || !has_numeric_ports(options.get())) {
    return unreadable(
        "its form is postgresql://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE, with libpq's names, and with "
        "'%' and '&' in a value as %25 and %26");
  }
  if (at == none) {
    return fmt::format("{}{}", scheme, rest.substr(0, rest.find('?')));
  }
  return fmt::format("{}{}{}", scheme, rest.substr(0, std::min(at, rest.find(':'))),
                     rest.substr(at, rest.find('?') - at));
}

}  // namespace tidepool::store
