#pragma once

#include "codegen/target.h"

#include <span>

namespace graft {

/// A function that a library may take from glibc 2.17, or from Bionic at API level 21.
struct Import {
  std::string_view library;
  std::string_view symbol;
  bool openToKernels = false; ///< The others are for the runtime alone.
  std::string_view x86Version = "GLIBC_2.2.5";

  /// The library that has it there, and its version.
  std::string_view home(Architecture architecture) const;
  std::string_view version(Architecture architecture) const;
};

std::span<const Import> allImports();
/// Null if there is no such import.
const Import* findImport(std::string_view symbol);

} // namespace graft
