#include "codegen/link/machine_code.h"

#include "runtime/error.h"

#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Target/TargetMachine.h>

#include <mutex>

namespace graft {
namespace {

void registerTargets() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  LLVMInitializeARMTargetInfo();
  LLVMInitializeARMTarget();
  LLVMInitializeARMTargetMC();
  LLVMInitializeARMAsmPrinter();
}

/// A level of the architecture, since a real processor's name would allow all its instructions.
const char* levelOf(Features features) {
  if ((features & GraftAvx512) != 0)
    return "x86-64-v4";
  return (features & GraftAvx2) != 0 ? "x86-64-v3" : "";
}

std::string extensionsOf(Features features) {
  constexpr auto names = std::to_array<std::pair<Features, const char*>>(
      {{GraftAvx2, "+prfchw,"},
       {GraftAvxVnni, "+avxvnni,"},
       {GraftAvx512Vnni, "+avx512vnni,"},
       {GraftAvx512Vbmi, "+avx512vbmi,+avx512vbmi2,"},
       {GraftAvx512Bf16, "+avx512bf16,"},
       {GraftDotProduct, "+dotprod,"},
       {GraftHalf, "+fullfp16,"}});
  std::string text;
  for (const auto& [feature, name] : names)
    if ((features & feature) != 0)
      text += name;
  return text;
}

} // namespace

MachineCode::MachineCode(Architecture architecture, Features features) {
  static std::once_flag registered;
  std::call_once(registered, registerTargets);
  const std::string triple(platformOf(architecture).triple);
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (!target)
    fail("LLVM cannot generate code for {}: {}", triple, error);
  const std::string extensions =
      std::string(platformOf(architecture).baseline) + extensionsOf(features);
  machine_.reset(target->createTargetMachine(triple, levelOf(features), extensions, {},
                                             llvm::Reloc::PIC_, std::nullopt,
                                             llvm::CodeGenOptLevel::Aggressive));
  context.setDiscardValueNames(true);
  module.setTargetTriple(triple);
  module.setDataLayout(machine_->createDataLayout());
}

MachineCode::~MachineCode() = default;

void MachineCode::optimise(const char* passes) {
  std::string complaint;
  llvm::raw_string_ostream stream(complaint);
  if (llvm::verifyModule(module, &stream))
    fail("LLVM refuses a kernel; this is a fault in Graft: {}", complaint);
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  llvm::Error error =
      llvm::unwrap(LLVMRunPasses(llvm::wrap(&module), passes,
                                 reinterpret_cast<LLVMTargetMachineRef>(machine_.get()), options));
  LLVMDisposePassBuilderOptions(options);
  if (error)
    fail("LLVM cannot optimise a kernel: {}", llvm::toString(std::move(error)));
}

std::string MachineCode::print(bool assembly) {
  machine_->Options.MCOptions.AsmVerbose = assembly;
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  if (machine_->addPassesToEmitFile(passes, stream, nullptr,
                                    assembly ? llvm::CodeGenFileType::AssemblyFile
                                             : llvm::CodeGenFileType::ObjectFile))
    fail("LLVM cannot write objects for {}", module.getTargetTriple());
  passes.run(module);
  return std::string(bytes);
}

} // namespace graft
