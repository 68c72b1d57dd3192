#include "models/builtin.h"

#include "models/builtin_options.h"
#include "models/networks.h"
#include "runtime/error.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace graft {
namespace {

struct Builtin {
  std::string name;
  std::function<Network(BuiltinOptions&)> configure;
  int64_t classes;
  std::optional<Initialisation> initialisation = Initialisation::PyTorch;
};

template <auto Function>
Network withoutOptions(BuiltinOptions& /*options*/) {
  return Function;
}

Network configureDfcaNet(BuiltinOptions& options) {
  using models::DfcaNetOptions;
  const DfcaNetOptions chosen{
      .attention = static_cast<DfcaNetOptions::Attention>(
          options.choose("attention", {"coordinate", "se", "cbam", "none"})),
      .doubleFusion = options.choose("fusion", {"double", "none"}) == 0,
      .downSamplingBlock = options.choose("downsampling", {"block", "pool"}) == 0};
  return [chosen](const dsl::Scope& scope, const dsl::Tensor& image, int64_t classes) {
    return models::dfcanet(scope, image, classes, chosen);
  };
}

std::vector<Builtin>& builtins() {
  static std::vector all = {
      Builtin{"dcfen", withoutOptions<models::dcfen>, 10},
      Builtin{"dfcanet", configureDfcaNet, 6},
      Builtin{"mobilenet_v3_small", withoutOptions<models::mobileNetV3Small>, 10,
              Initialisation::Torchvision},
      Builtin{"mobilenet_v3_large", withoutOptions<models::mobileNetV3Large>, 10,
              Initialisation::Torchvision},
  };
  return all;
}

const Builtin& findBuiltin(std::string_view model) {
  const std::string_view name = withoutBuiltinOptions(model);
  const auto builtin = std::ranges::find(builtins(), name, &Builtin::name);
  if (builtin == builtins().end())
    fail("there is no built-in model '{}'; there are {}", name, fmt::join(builtinNames(), ", "));
  return *builtin;
}

} // namespace

void addBuiltin(const OwnModel& model) {
  const auto isPlain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (model.name.empty() || !std::ranges::all_of(model.name, isPlain))
    fail("'{}' cannot name a model; use letters, digits and underscores", model.name);
  if (namesBuiltin(model.name))
    fail("there is a model named {} already; give yours another name", model.name);
  if (!model.network)
    fail("the model {} has no function", model.name);
  builtins().push_back({model.name, [network = model.network](BuiltinOptions&) { return network; },
                        model.classes, std::nullopt});
}

std::vector<std::string> builtinNames() {
  std::vector<std::string> names;
  for (const Builtin& builtin : builtins())
    names.emplace_back(builtin.name);
  return names;
}

bool namesBuiltin(std::string_view model) {
  return std::ranges::count(builtins(), withoutBuiltinOptions(model), &Builtin::name) > 0;
}

Module buildBuiltin(std::string_view name, const Dims& dims, uint64_t seed) {
  const Builtin& builtin = findBuiltin(name);
  Dims sizes{{"batch", 1}, {"height", 224}, {"width", 224}, {"classes", builtin.classes}};
  try {
    BuiltinOptions options(name);
    const Network network = builtin.configure(options);
    options.checkAllKnown();
    checkDims(dims, {"batch", "height", "width", "classes"});
    for (const auto& [symbol, size] : dims)
      sizes[symbol] = size;
    dsl::Builder builder(seed);
    const dsl::Scope root = builder.entry();
    const dsl::Tensor image =
        root.input("image", {sizes["batch"], 3, sizes["height"], sizes["width"]});
    root.output("logits", network(root, image, sizes["classes"]));
    return builder.finish();
  } catch (const Error& error) {
    fail("{}: {}", name, error.what());
  }
}

std::optional<Initialisation> initialisationOf(std::string_view name) {
  return findBuiltin(name).initialisation;
}

} // namespace graft
