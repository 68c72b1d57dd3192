#pragma once

#include "runtime/training/run_folder.h"
#include "runtime/training/score.h"

namespace graft {

/// Writes `report.html` into a run that has just ended, from the run's files. `test` is the kept
/// epoch's score on the test pictures, whose `mistakes` are samples of `data`. The run is whole
/// without its report, so a failure is only a note.
void writeRunReport(const training::RunFolder& run, const training::DataSet& data,
                    const training::Score& test, int threads);

} // namespace graft
