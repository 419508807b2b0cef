#include "service/net/remote/ticket.h"

#include <charconv>
#include <sstream>

#include "service/net/remote/signature.h"

namespace tidepool::remote {
namespace {

std::string uri_decode(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    auto byte = static_cast<unsigned char>(text.front());
    const bool escaped = byte == '%' && text.size() >= 3;
    if (escaped) {
      std::from_chars(text.data() + 1, text.data() + 3, byte, 16);
    }
    plain += static_cast<char>(byte);
    text.remove_prefix(escaped ? 3 : 1);
  }
  return plain;
}

}  // namespace

std::string Ticket::print() const {
  std::string word = uri_encode(upload_id);
  for (const std::string& tag : tags) {
    word.append(",").append(uri_encode(tag));
  }
  return word;
}

Ticket Ticket::parse(const std::string& word) {
  Ticket ticket;
  std::istringstream items{word};
  std::string item;
  std::getline(items, item, ',');
  ticket.upload_id = uri_decode(item);
  while (std::getline(items, item, ',')) {
    ticket.tags.push_back(uri_decode(item));
  }
  return ticket;
}

}  // namespace tidepool::remote
