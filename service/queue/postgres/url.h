#pragma once

#include <string>
#include <string_view>

#include <tidepool/pool/error.h>

namespace tidepool::store {

/// The URL with only its user, hosts and database. Fails with `invalid_setting`, and quotes nothing, if libpq
/// cannot read it or might take part of a password for something that its errors show.
[[nodiscard]] Result<std::string> printable_url(std::string_view url);

}  // namespace tidepool::store
