#pragma once

#include "compiler/graph.h"
#include "runtime/manifest.h"

namespace graft {

/// The name and type of each of an entry's inputs.
using Signature = std::vector<op::Input>;

Type typeOf(const Manifest::Tensor& tensor);
Signature signatureOf(const Manifest::Entry& entry);
Signature signatureOf(const Graph& entry);

/// Reals lie in [-1, 1). One seed gives the same arrays on every machine.
Arrays randomInputs(const Signature& signature, uint64_t seed);

/// Reads `--input [NAME=]FILE.npy` options. Those with no name fill the remaining inputs in order.
/// An input that is not given comes from `defaults`, or is refused if there are none.
Arrays readInputs(const Signature& signature, const std::vector<std::string>& options,
                  const Arrays& defaults = {});

} // namespace graft
