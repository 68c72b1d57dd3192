#pragma once

// The jobs of nm, objcopy, ar and ld, done in this process.

#include "runtime/files.h"

#include <map>

namespace graft {

std::vector<std::string> undefinedSymbols(const NamedBytes& object);

/// Renames the symbols in `exports` and makes every other definition local. Drops COMDAT groups,
/// through which a linker would merge even local ones, and all that tells of the machine that built
/// the object.
std::string exportOnly(const NamedBytes& object, const std::map<std::string, std::string>& exports);

/// Writes the object to `file`, with other contents for one of its sections.
void writeWithSection(const NamedBytes& object, const NamedBytes& section,
                      const std::filesystem::path& file);

/// A static library of one object, with no dates or owners.
std::string makeArchive(const NamedBytes& object);

/// Runs LLD and returns what it writes. An input named `*.versions` is a version script.
/// `firstInput` is a file that is too large to pass through memory.
MappedFile runLinker(const std::vector<std::string>& options, const std::vector<NamedBytes>& inputs,
                     const std::filesystem::path& firstInput = {});

} // namespace graft
