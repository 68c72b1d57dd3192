#pragma once

#include <functional>
#include <map>
#include <string>

namespace graft::fuzz {

/// Reads the bytes as the program would. It may refuse them, but only with an `Error`.
using Parser = std::function<void(const std::string& bytes)>;

/// By the names that tools/fuzz.py has seeds for.
std::map<std::string, Parser> allParsers();

} // namespace graft::fuzz
