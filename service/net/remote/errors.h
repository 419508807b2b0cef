#pragma once

#include "service/pipeline/storage/address.h"
#include "service/pipeline/storage/errors.h"

namespace tidepool::errc {
/// A server cannot be used, and trying again would not help. `about_input` and `about_output` rename it.
inline constexpr ErrorKind remote_refused{"remote_refused"};
}  // namespace tidepool::errc

namespace tidepool::remote {

[[nodiscard]] Error stopped();
/// For a reply that is not a success. `code` is the server's own word for it, if there is one.
[[nodiscard]] Error refusal(long status, std::string_view code = {});
/// These make a job's error of a cause.
[[nodiscard]] Error about_input(Error cause, const std::filesystem::path& address);
[[nodiscard]] Error about_output(Error cause, const pipeline::ObjectName& name, std::string_view verb);

}  // namespace tidepool::remote
