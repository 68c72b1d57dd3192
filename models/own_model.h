#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace graft {
namespace dsl {
class Scope;
class Tensor;
} // namespace dsl

/// From an image [N, 3, H, W] to logits [N, classes].
using Network =
    std::function<dsl::Tensor(const dsl::Scope&, const dsl::Tensor& image, int64_t classes)>;

/// A classifier that a program adds to the built-ins.
struct OwnModel {
  std::string name; ///< Letters, digits and underscores.
  Network network;
  int64_t classes = 10; ///< Unless the data or `--dim classes=N` says otherwise.
};

} // namespace graft
