#pragma once

#include "codegen/compile.h"
#include "codegen/stages/narrowing.h"

namespace graft {

/// The calls that compute one kernel.
struct KernelSteps {
  struct Step {
    size_t function;
    int64_t tasks;
    std::vector<size_t> arguments; ///< Buffers.
  };
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
};

/// Turns stages into one target's functions, and keeps those. Steps that do the same share one.
class Backend {
public:
  virtual ~Backend() = default;

  virtual Program lower(const Node& fused) = 0;
  /// `summary` may go into the functions' names.
  virtual KernelSteps plan(const Program& program, std::string_view summary) = 0;
  /// Adds every function planned so far.
  virtual void generate(LibraryImage& image) const = 0;
  virtual std::string list(size_t function, Listing listing) const = 0;
};

std::unique_ptr<Backend> makeCpuBackend(const Target& target, Precision precision);
std::unique_ptr<Backend> makeCudaBackend(const Gpu& gpu, Precision precision);

} // namespace graft
