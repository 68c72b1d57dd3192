#include "tools/graft/description.h"

#include "runtime/error.h"
#include "runtime/training/data/labels.h"
#include "tools/graft/io.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <sstream>

namespace graft {
namespace {

std::vector<std::string> splitAndTrim(const std::string& text, char separator) {
  constexpr const char* space = " \t\r";
  std::vector<std::string> words;
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, separator);)
    words.push_back(
        word.erase(word.find_last_not_of(space) + 1).erase(0, word.find_first_not_of(space)));
  while (!words.empty() && words.back().empty())
    words.pop_back();
  return words;
}

double parseNumber(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end())
    fail("'{}' is not a number", text);
  return number;
}

std::array<double, 3> parseChannels(const std::string& text) {
  const std::vector<std::string> words = splitAndTrim(text, ',');
  if (words.size() != 1 && words.size() != 3)
    fail("give one number, or three with commas for red, green and blue");
  return {parseNumber(words.front()), parseNumber(words[words.size() / 2]),
          parseNumber(words.back())};
}

std::vector<std::string> missingOptions(const Description& description) {
  std::vector<std::string> missing;
  for (const Description::Option& option : Description::options) {
    const bool isNeeded = option.value == &Description::cropFraction
                              ? description.resize == nameOf(Preprocessing::Resize::Crop)
                              : option.value != &Description::labels;
    if (isNeeded && (description.*option.value).empty())
      missing.push_back(fmt::format("{}{} {}", description.prefix, option.name, option.form));
  }
  return missing;
}

} // namespace

const std::array<Description::Option, 6> Description::options = {{
    {"labels", &Description::labels, "FILE|A,B,...", "Class names, in the order of the logits"},
    {"mean", &Description::mean, "R,G,B", "The input is (value / 255 - mean) / deviation"},
    {"deviation", &Description::deviation, "R,G,B", "ImageNet's is 0.229,0.224,0.225"},
    {"resize", &Description::resize, "stretch|crop", "The whole picture, or its centre"},
    {"crop-fraction", &Description::cropFraction, "F", "What crop keeps, such as 0.875"},
    {"filter", &Description::filter, "bilinear|bicubic", "How pictures are resized"},
}};

bool Description::isEmpty() const {
  return !multiLabel && std::ranges::all_of(options, [&](const Option& option) {
    return (this->*option.value).empty();
  });
}

std::vector<std::string> givenLabels(const Description& description) {
  const std::string& given = description.labels;
  if (given.empty())
    return {};
  try {
    std::error_code ignored;
    const bool isList = given.contains(',') && !std::filesystem::exists(given, ignored);
    std::string text = isList ? given : readStream(given);
    if (constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF"; text.starts_with(byteOrderMark))
      text.erase(0, byteOrderMark.size());
    const std::optional<std::string> names = training::normalName(text);
    if (!names)
      fail("it is not UTF-8 text; save it as that");
    Classifier classifier{splitAndTrim(*names, isList ? ',' : '\n')};
    validate(classifier);
    return classifier.labels;
  } catch (const Error& error) {
    fail("{}labels {}: {}", description.prefix, given, error.what());
  }
}

std::optional<Preprocessing> givenPreprocessing(const Description& description,
                                                std::optional<Preprocessing> defaults,
                                                const std::string& model) {
  if (!defaults && !missingOptions(description).empty()) {
    Description rest = description;
    rest.labels.clear();
    rest.multiLabel = false;
    if (rest.isEmpty())
      return std::nullopt;
    askForPreprocessing(description, model);
  }
  Preprocessing result = defaults.value_or(Preprocessing{});
  const auto take = [&](const char* option, const std::string& text, auto& field, auto parse) {
    try {
      if (!text.empty())
        field = parse(text);
      validate(result);
    } catch (const Error& error) {
      fail("{}{} {}: {}", description.prefix, option, text, error.what());
    }
  };
  take("mean", description.mean, result.mean, parseChannels);
  take("deviation", description.deviation, result.deviation, parseChannels);
  take("resize", description.resize, result.resize, parseResize);
  take("crop-fraction", description.cropFraction, result.cropFraction, parseNumber);
  take("filter", description.filter, result.filter, parseFilter);
  if (result.cropFraction != 1 && result.resize != Preprocessing::Resize::Crop)
    fail("{0}crop-fraction needs {0}resize crop", description.prefix);
  return result;
}

void askForPreprocessing(const Description& description, const std::string& model) {
  fail("{} does not record how its pictures are prepared; give {}", model,
       fmt::join(missingOptions(description), " "));
}

void askForLabels(const Description& description, const std::string& model) {
  fail("{} does not record its classes; give {}labels with a file of their names, one on each "
       "line, in the order of the logits",
       model, description.prefix);
}

} // namespace graft
