#pragma once

#include "service/pipeline/spec/location.h"
#include "service/pipeline/storage/errors.h"

namespace tidepool::errc {
/// A server cannot be used, and trying again would not help. `about_input` and `about_output` replace this
/// code.
inline constexpr ErrorKind remote_refused{"remote_refused"};
}  // namespace tidepool::errc

namespace tidepool::remote {

[[nodiscard]] Error stopped();
/// For a reply that is not a success. `code` is the server's own error code, if there is one.
[[nodiscard]] Error refusal(long status, std::string_view code = {});
/// These turn a cause into a job's error, which names the input or the output.
[[nodiscard]] Error about_input(Error cause, const pipeline::Location& input);
[[nodiscard]] Error about_output(Error cause, const pipeline::ObjectName& name, std::string_view verb);

}  // namespace tidepool::remote
