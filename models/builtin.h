#pragma once

#include "compiler/graph.h"
#include "frontend/dims.h"
#include "models/initialise.h"
#include "models/own_model.h"

#include <optional>

namespace graft {

/// For the rest of the process. No other thread may be using the built-ins.
void addBuiltin(const OwnModel& model);

std::vector<std::string> builtinNames();

/// Whether `model` is a built-in's name, alone or with options after a colon, as in
/// `dfcanet:attention=cbam,fusion=single`. The functions below take either, and check the options.
bool namesBuiltin(std::string_view model);

/// A classifier from `image` to `logits`, with untrained weights. `dims` may set `batch`, `height`,
/// `width` and `classes`.
Module buildBuiltin(std::string_view name, const Dims& dims = {}, uint64_t seed = 0);

/// How the network starts when it is trained in PyTorch. An `OwnModel` starts as it declares.
std::optional<Initialisation> initialisationOf(std::string_view name);

} // namespace graft
