#pragma once

#include "compiler/trial.h"
#include "runtime/manifest.h"

namespace graft {

Type typeOf(const Manifest::Tensor& tensor);
Signature signatureOf(const Manifest::Entry& entry);

/// Reads `--input [NAME=]FILE.npy` options. Those with no name fill the remaining inputs in order.
/// An input that is not given comes from `defaults`, or is refused if there are none.
Arrays readInputs(const Signature& signature, const std::vector<std::string>& options,
                  const Arrays& defaults = {});

} // namespace graft
