#pragma once

#include "codegen/plan/plan.h"

namespace graft::cpu {

/// An ELF object that defines `symbol` as the function of a LibraryImage::Step, whose operands are
/// the nest's arguments. May be called from several threads.
std::string emitObject(const Nest& nest, const std::string& symbol, const Variant& variant);
std::string emitAssembly(const Nest& nest, const std::string& symbol, const Variant& variant);

} // namespace graft::cpu
