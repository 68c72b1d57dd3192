#include "tools/graft/pages/page.h"

#include "runtime/error.h"
#include "runtime/files.h"
#include "runtime/training/data/text.h"

#include <kainjow/mustache.hpp>
#include <llvm/Support/Base64.h>
#include <nlohmann/json.hpp>

namespace graft {

extern const std::string_view frameTemplate, gridTemplate, railsTemplate, runTemplate, pageStyle;

namespace {

namespace mustache = kainjow::mustache;

mustache::data toData(const View& view) {
  if (view.is_object()) {
    mustache::data object;
    for (const auto& item : view.items())
      object.set(item.key(), toData(item.value()));
    return object;
  }
  if (view.is_array()) {
    mustache::data list(mustache::data::type::list);
    for (const View& item : view)
      list.push_back(toData(item));
    return list;
  }
  if (view.is_boolean() || view.is_null() || view == "")
    return {view == true};
  return view.is_string() ? view.get<std::string>() : view.dump();
}

} // namespace

std::string renderPage(std::string_view body, const View& view, std::string_view ownStyle) {
  // The round trip turns invalid UTF-8 into U+FFFD.
  mustache::data data =
      toData(View::parse(view.dump(-1, ' ', false, View::error_handler_t::replace)));
  for (const auto& [name, text] : {std::pair{"body", body},
                                   {"runReport", runTemplate},
                                   {"grid", gridTemplate},
                                   {"rails", railsTemplate},
                                   {"style", pageStyle},
                                   {"ownStyle", ownStyle}})
    data.set(name, mustache::partial([text] { return std::string(text); }));
  mustache::mustache frame{std::string(frameTemplate)};
  std::string page = frame.render(data);
  if (!frame.is_valid())
    fail("a page's template is faulty, which is a bug in Graft: {}", frame.error_message());
  return page;
}

std::string dataUri(const Image& image) {
  return "data:image/jpeg;base64," + llvm::encodeBase64(image.encoded(".jpg"));
}

bool isPageName(const std::filesystem::path& file) {
  const std::string extension = training::lowerCase(file.extension());
  return extension == ".html" || extension == ".htm";
}

} // namespace graft
