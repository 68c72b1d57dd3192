#pragma once

#include "compiler/graph.h"

// The text form, described in docs/ir.md. `parseModule(printModule(m))` is `m`, bit for bit.

namespace graft {

constexpr int64_t textFormatVersion = 1;

std::string printModule(const Module& module);
/// Parses and verifies. A refusal starts with `fileName`.
Module parseModule(std::string_view text, std::string_view fileName = "<text>");

} // namespace graft
