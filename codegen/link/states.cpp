#include "codegen/link/states.h"

#include "runtime/embedded/tables.h"

#include <fmt/core.h>
#include <llvm/Support/xxhash.h>

#include <algorithm>
#include <span>

namespace graft {

StoredStates::StoredStates(const LibraryImage& image) {
  std::string description;
  for (const auto& [tensor, offset] : image.states) {
    const Type type{tensor.dtype, tensor.shape};
    const auto value = std::span(image.initialStates).subspan(offset, type.bytes());
    const bool isZero = std::ranges::count(value, std::byte{0}) == std::ssize(value);
    if (!isZero)
      initialValues.insert(initialValues.end(), value.begin(), value.end());
    rows.push_back({tensor.name, offset, value.size(), isZero ? 0 : value.size()});
    bytes = offset + value.size();
    description +=
        fmt::format("{}:{} {} {}\n", tensor.name.size(), tensor.name, toString(type), offset);
  }
  layout = llvm::xxHash64(description);
}

int64_t StoredStates::savedBytes() const {
  return static_cast<int64_t>(sizeof(GraftSavedHeader) + bytes);
}

bool trains(const LibraryImage& image) {
  return std::ranges::any_of(image.states, [](const LibraryImage::State& state) {
    return state.tensor.name == sampleCountState;
  });
}

} // namespace graft
