#pragma once

#include "tools/graft/model.h"

namespace graft {

/// Writes a rule in Make's syntax, which makes `product` depend on every file that compiling the
/// model reads. Folders of pictures are named too, so that adding a picture counts as a change.
void writeDepfile(const std::filesystem::path& depfile, const std::filesystem::path& product,
                  const ModelOptions& model);

} // namespace graft
