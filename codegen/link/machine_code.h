#pragma once

#include "codegen/target.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace llvm {
class TargetMachine;
}

namespace graft {

/// An LLVM module, and the processor that it becomes code for.
class MachineCode {
public:
  /// With no features, for the baseline of the architecture.
  explicit MachineCode(Architecture architecture, Features features = 0);
  ~MachineCode();

  /// Runs passes as `opt -passes` spells them.
  void optimise(const char* passes);
  /// A position-independent ELF object.
  std::string object() { return print(/*assembly=*/false); }
  std::string assembly() { return print(/*assembly=*/true); }

  llvm::LLVMContext context;
  llvm::Module module{"graft", context};
  llvm::IRBuilder<> code{context};

private:
  std::string print(bool assembly);

  std::unique_ptr<llvm::TargetMachine> machine_;
};

} // namespace graft
