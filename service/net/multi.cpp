#include "service/net/multi.h"

#include "service/net/easy.h"

namespace tidepool::net {

void Multi::Free::operator()(void* handle) const { curl_multi_cleanup(handle); }

Result<Multi> Multi::create() {
  // It is never undone, since a name lookup may outlast every transfer.
  static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (initialised != CURLE_OK) {
    return no_request(curl_easy_strerror(initialised));
  }
  Multi multi;
  multi.handle_.reset(curl_multi_init());
  if (!multi.handle_) {
    return no_request(curl_easy_strerror(CURLE_OUT_OF_MEMORY));
  }
  return multi;
}

}  // namespace tidepool::net
