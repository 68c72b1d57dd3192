#include "runtime/training/recipe.h"

#include "runtime/error.h"
#include "runtime/files.h"
#include "runtime/training/recipe_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace graft {
extern const std::string_view cgkdRecipe, defaultRecipe, dfcanetRecipe, int8Recipe;
} // namespace graft

namespace graft::training {
namespace {

constexpr int64_t formatVersion = 1;
/// Four times a whole recipe. The parser recurses for each part of a dotted key.
constexpr uintmax_t mostBytes = 32 << 10;
/// It never changes, so a key that a later release adds leaves stored recipes as they were.
constexpr std::string_view fixedRecipe = "cgkd";

std::map<std::string, std::string_view> builtins() {
  return {{"cgkd", cgkdRecipe},
          {"default", defaultRecipe},
          {"dfcanet", dfcanetRecipe},
          {"int8", int8Recipe}};
}

/// The table, which may be empty, and the name within it.
std::pair<std::string_view, std::string_view> partsOf(std::string_view key) {
  const size_t dot = key.rfind('.');
  return {key.substr(0, dot == std::string_view::npos ? 0 : dot), key.substr(dot + 1)};
}

RecipeKey findKey(Recipe& recipe, std::string_view name) {
  std::vector<std::string_view> namesakes, neighbours;
  for (const RecipeKey& key : keysOf(recipe)) {
    if (key.name == name)
      return key;
    if (partsOf(key.name).second == partsOf(name).second)
      namesakes.push_back(key.name);
    if (partsOf(key.name).first == partsOf(name).first)
      neighbours.push_back(key.name);
  }
  const auto& near = namesakes.empty() ? neighbours : namesakes;
  fail("there is no key '{}'{}{}; 'graft recipe' prints them all", name,
       near.empty() ? "" : ", but there is ", fmt::join(near, ", "));
}

/// Whoever gives `epochs` means it, whatever the base recipe would make of a small set.
void yieldToGiven(Recipe& recipe, const std::set<std::string_view>& given) {
  const auto isGiven = [&](std::string_view name) { return given.contains(name); };
  for (const RecipeKey& key : keysOf(recipe))
    if (!isGiven(key.name) && std::ranges::any_of(key.yieldsTo, isGiven))
      assign(key, toml::value<int64_t>(0));
}

template <typename Work>
void atLineOf(const toml::node& node, const std::string& source, const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    fail("{}:{}: {}", source, node.source().begin.line, error.what());
  }
}

Recipe baseOf(const toml::table& file, const std::string& source) {
  if (const toml::node* format = file.get("format"))
    atLineOf(*format, source, [&] {
      if (format->value_exact<int64_t>() != formatVersion)
        fail("it has format {}, and this Graft reads format {}", spell(*format), formatVersion);
    });
  const std::string base = file["base"].value_or("default");
  if (const toml::node* node = file.get("base"))
    atLineOf(*node, source, [&] {
      if (!node->is_string() || !builtins().contains(base))
        fail("base must be one of \"{}\"", fmt::join(recipeNames(), "\", \""));
    });
  return source == fixedRecipe ? Recipe{} : loadRecipe(base);
}

} // namespace

std::vector<std::string> recipeNames() {
  std::vector<std::string> names;
  for (const auto& [name, text] : builtins())
    names.push_back(name);
  return names;
}

Recipe loadRecipe(const std::string& nameOrFile) {
  const std::string name = nameOrFile.empty() ? "default" : nameOrFile;
  if (builtins().contains(name))
    return parseRecipe(builtins().at(name), name);
  std::error_code error;
  const uintmax_t bytes = std::filesystem::file_size(name, error);
  if (error)
    fail("the recipe {} cannot be read: {}; give a TOML file or one of {}", name, error.message(),
         fmt::join(recipeNames(), ", "));
  if (bytes > mostBytes)
    fail("{} is not a recipe: it has more than {} bytes", name, mostBytes);
  return parseRecipe(readBytes(name), name);
}

Recipe parseRecipe(std::string_view toml, const std::string& source) {
  toml::table file;
  try {
    file = toml::parse(toml);
  } catch (const toml::parse_error& error) {
    fail("{}:{}: {}; a recipe is TOML, in UTF-8", source, error.source().begin.line,
         error.description());
  }
  Recipe recipe = baseOf(file, source);
  std::set<std::string_view> given;
  const auto take = [&](const std::string& name, const toml::node& node) {
    atLineOf(node, source, [&] {
      const RecipeKey key = findKey(recipe, name);
      assign(key, node);
      given.insert(key.name);
    });
  };
  for (const auto& [name, node] : file) {
    if (const toml::table* table = node.as_table())
      for (const auto& [inner, value] : *table)
        take(fmt::format("{}.{}", name.str(), inner.str()), value);
    else if (name != "format" && name != "base")
      take(std::string(name), node);
  }
  yieldToGiven(recipe, given);
  try {
    settle(recipe);
  } catch (const Error& error) {
    fail("{}: {}", source, error.what());
  }
  return recipe;
}

Recipe withSettings(Recipe recipe, const std::vector<Setting>& settings) {
  std::set<std::string_view> given;
  for (const Setting& setting : settings) {
    try {
      const RecipeKey key = findKey(recipe, setting.key);
      assignTyped(key, setting.value);
      given.insert(key.name);
    } catch (const Error& error) {
      fail("{}{}: {}", setting.option, setting.value, error.what());
    }
  }
  yieldToGiven(recipe, given);
  settle(recipe);
  return recipe;
}

PictureSize parsePictureSize(const std::string& option, const std::string& text) {
  return withSettings({}, {{option + " ", "model.size", text}}).size;
}

std::string toToml(Recipe recipe) {
  std::string text = fmt::format("format = {}\n{:28} # Gives the keys that are left out\n",
                                 formatVersion, fmt::format("base = \"{}\"", fixedRecipe));
  std::string_view openTable;
  for (const RecipeKey& key : keysOf(recipe)) {
    const auto [table, name] = partsOf(key.name);
    if (std::exchange(openTable, table) != table)
      text += fmt::format("\n[{}]\n", table);
    const auto* choice = std::get_if<RecipeKey::Choice>(&key.field);
    text += fmt::format("{:28} # {}{}\n", fmt::format("{} = {}", name, valueOf(key)), key.meaning,
                        choice ? fmt::format(": {}", fmt::join(choice->names, ", ")) : "");
  }
  return text;
}

std::optional<std::string> findDifference(Recipe now, Recipe before) {
  const std::vector<RecipeKey> keys = keysOf(now), old = keysOf(before);
  for (size_t i = 0; i < keys.size(); ++i)
    if (valueOf(keys[i]) != valueOf(old[i]))
      return fmt::format("{} is {}, and was {}", keys[i].name, valueOf(keys[i]), valueOf(old[i]));
  return std::nullopt;
}

} // namespace graft::training
