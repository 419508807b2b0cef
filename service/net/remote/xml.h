#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tidepool::remote {

/// The texts of the elements at `path`, such as `Error/Code`, in which `*` is any parent. None if the
/// document is not XML.
[[nodiscard]] std::vector<std::string> xml_texts(const std::string& document, std::string_view path);
/// The first, or empty.
[[nodiscard]] std::string xml_text(const std::string& document, std::string_view path);

/// An element that holds `text`, escaped.
[[nodiscard]] std::string xml_element(std::string_view name, const std::string& text);

}  // namespace tidepool::remote
