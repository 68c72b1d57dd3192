#pragma once

#include "tools/graft/pages/image.h"

#include <nlohmann/json_fwd.hpp>

namespace graft {

/// What a Mustache template is filled with. Null, false and empty values skip a section. A key that
/// an object lacks is looked for in the objects around it.
using View = nlohmann::ordered_json;

/// A whole HTML file, with its style. `body` is a template, in which every value is escaped. The
/// view's `title` names the page, and `ownStyle` adds to the style that all pages have.
std::string renderPage(std::string_view body, const View& view, std::string_view ownStyle = "");

/// The image as a JPEG, for an `src` attribute.
std::string dataUri(const Image& image);

bool isPageName(const std::filesystem::path& file);

} // namespace graft
