#pragma once

#include "codegen/compile.h"
#include "passes/memory_plan.h"

namespace graft {

/// What a kernel cannot avoid: the products of its method, and one pass over its memory.
struct Work {
  int64_t multiplyAdds = 0, weightBytes = 0, tensorBytes = 0;
};

struct KernelTrace {
  LibraryImage::Kernel description;
  Work work;
  bool multipliesBytes = false;
  /// What it reads or writes of the arena, and of the entry's inputs and then outputs. The first
  /// kernel to use a block or an output is the one that writes it.
  std::set<size_t> blocks, arguments;
};

struct EntryTrace {
  std::vector<KernelTrace> kernels;
  std::vector<Lifetime> blocks;
  MemoryPlan arena;
};

/// What a compilation decided, and a library does not keep. For CUDA, it is the plan before small
/// steps come to share launches.
struct Trace {
  Target target;
  std::vector<std::string> remarks;
  std::vector<EntryTrace> entries;
};

/// As `compileToImage`, and fills `trace` in unless it is null.
LibraryImage compileAndTrace(Module module, const CompileOptions& options, Trace* trace);

} // namespace graft
