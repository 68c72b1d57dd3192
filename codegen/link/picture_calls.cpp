#include "codegen/link/picture_calls.h"

#include "codegen/link/manifest_of.h"
#include "codegen/link/states.h"
#include "runtime/embedded/workspace.h"
#include "runtime/preparation.h"

#include <algorithm>

namespace graft {
namespace {

GraftPreparation preparationOf(const Preprocessing& preprocessing) {
  GraftPreparation preparation = {sizingOf(preprocessing)};
  const Levels levels(preprocessing);
  std::ranges::copy(levels.gain, preparation.gain);
  std::ranges::copy(levels.offset, preparation.offset);
  return preparation;
}

std::optional<size_t> entryForOnePicture(const LibraryImage& image) {
  for (size_t index = 0; index < image.entries.size(); ++index)
    if (const Manifest::Entry entry = describe(image.entries[index]);
        classifies(entry, *image.classifier) && entry.inputs[0].shape[0] == 1)
      return index;
  return std::nullopt;
}

} // namespace

std::optional<PictureCalls> pictureCallsOf(const LibraryImage& image) {
  if (!image.classifier || trains(image) || image.target.architecture == Architecture::Cuda)
    return std::nullopt;
  PictureCalls calls = {preparationOf(image.classifier->preprocessing), entryForOnePicture(image)};
  const GraftSizing& sizing = calls.preparation.sizing;
  // A picture is resized before any kernel runs, so the two use the same memory.
  calls.scratchBytes = std::max<size_t>(image.scratchBytes, graftInputScratchBytes(&sizing));
  graftAppendPart(&calls.arenaBytes,
                  std::max<size_t>(image.arenaBytes, graftResizedBytes(&sizing)));
  if (calls.entry)
    calls.inputOffset =
        graftAppendPart(&calls.arenaBytes, sizeof(float) * 3 * sizing.height * sizing.width);
  return calls;
}

} // namespace graft
