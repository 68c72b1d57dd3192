#pragma once

#include <string>

namespace graft {

/// For messages: the built-ins, and the trained models that come with Graft.
std::string listModelNames();

/// The file of the trained model that `source` names, or else `source`. A run of that name is the
/// user's own work, and so comes first; anything else of that name needs `./`.
std::string findTrainedModel(const std::string& source);
/// Whether `findTrainedModel` gave this file.
bool isTrainedModel(const std::string& file);

} // namespace graft
