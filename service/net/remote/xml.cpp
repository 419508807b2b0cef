#include "service/net/remote/xml.h"

#include <sstream>

#include <boost/property_tree/xml_parser.hpp>
#include <fmt/format.h>

namespace tidepool::remote {
namespace {

namespace tree = boost::property_tree;

void gather(const tree::ptree& parent, std::string_view path, std::vector<std::string>& texts) {
  const std::size_t slash = path.find('/');
  for (const auto& [name, child] : parent) {
    if (name == path) {
      texts.push_back(child.data());
    } else if (name == path.substr(0, slash) || path.starts_with("*/")) {
      gather(child, path.substr(slash + 1), texts);
    }
  }
}

}  // namespace

std::vector<std::string> xml_texts(const std::string& document, std::string_view path) {
  std::vector<std::string> texts;
  try {
    std::istringstream stream{document};
    tree::ptree root;
    tree::read_xml(stream, root);
    gather(root, path, texts);
  } catch (const tree::ptree_error&) {
    texts.clear();
  }
  return texts;
}

std::string xml_text(const std::string& document, std::string_view path) {
  const std::vector<std::string> texts = xml_texts(document, path);
  return texts.empty() ? "" : texts.front();
}

std::string xml_element(std::string_view name, const std::string& text) {
  return fmt::format("<{0}>{1}</{0}>", name, tree::xml_parser::encode_char_entities(text));
}

}  // namespace tidepool::remote
