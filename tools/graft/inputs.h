#pragma once

#include "compiler/trial.h"
#include "runtime/manifest.h"

namespace graft {

Type typeOf(const Manifest::Tensor& tensor);
Signature signatureOf(const Manifest::Entry& entry);

/// Reads `--input [NAME=]FILE.npy` options. Those with no name fill the remaining inputs in order.
/// An input that is not given comes from `defaults`, or is refused if there are none. Given
/// `sampleBytes`, the signature is that of one sample, and the files may hold any number.
Arrays readInputs(const Signature& signature, const std::vector<std::string>& options,
                  const Arrays& defaults = {}, const Ints& sampleBytes = {},
                  std::string_view flag = "--input");

} // namespace graft
