#include "service/net/remote/multipart_upload.h"

#include <sstream>

#include "service/net/url.h"

namespace tidepool::remote {

std::string MultipartUpload::print() const {
  std::string word = net::percent_encoded(id);
  for (const std::string& tag : etags) {
    word.append(",").append(net::percent_encoded(tag));
  }
  return word;
}

MultipartUpload MultipartUpload::parse(const std::string& word) {
  MultipartUpload upload;
  std::istringstream items{word};
  std::string item;
  std::getline(items, item, ',');
  upload.id = net::percent_decoded(item);
  while (std::getline(items, item, ',')) {
    upload.etags.push_back(net::percent_decoded(item));
  }
  return upload;
}

}  // namespace tidepool::remote
