#pragma once

#include <string_view>

namespace graft {

/// The files of this folder, which become part of `NAME.cu` in this order. They rely on constants
/// that codegen/link/cuda_source.cpp prints before them.
extern const std::string_view statusText; ///< runtime/embedded/status.h.
extern const std::string_view cudaStatusText;
extern const std::string_view stateTableText; ///< runtime/embedded/state_table.h.
extern const std::string_view cudaLauncherText;
extern const std::string_view cudaContextText;
extern const std::string_view cudaCallsText;
extern const std::string_view cudaExportsText;
/// These two only where there are states.
extern const std::string_view cudaStateAccessText;
extern const std::string_view stateCallsText; ///< runtime/embedded/state_calls.h.
/// These two only where there are several batch sizes.
extern const std::string_view batchesText; ///< runtime/embedded/batches.h.
extern const std::string_view cudaBatchCallsText;

/// The part of `NAME_check.cu` that is the same for every model.
extern const std::string_view cudaCheckText;

} // namespace graft
