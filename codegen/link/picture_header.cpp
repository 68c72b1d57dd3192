#include "codegen/link/picture_header.h"

#include "codegen/link/names.h"
#include "codegen/link/picture_calls.h"

#include <fmt/format.h>

namespace graft {
namespace {

#define GRAFT_FIELD(declaration, text) "  " #declaration "; /* " text " */\n"
constexpr std::string_view structureText = R"(
/* An 8-bit picture, which is only read. Start from zeros: `NAME_picture picture = {0};` */
typedef struct NAME_picture {
)" GRAFT_PICTURE_FIELDS(GRAFT_FIELD) "} NAME_picture;\n";
#undef GRAFT_FIELD

constexpr std::string_view classifyText = R"(
/* Prepares a picture, runs the model, and writes NAME_CLASSES probabilities. Unless `best` is NULL,
   it gets the index of the largest. Never allocates. */
int NAME_classify_picture(NAME_context *context, const NAME_picture *picture,
    float *probabilities, int *best);
)";

constexpr std::string_view noClassifyText = R"(
/* There is no NAME_classify_picture, as no entry turns just one picture into its logits. If the
   batch is larger, add 1 to its sizes, as in --dim batch=1,8. */
)";

constexpr std::string_view otherCallsText = R"(
/* Only prepares it, as the 3 * NAME_PICTURE_HEIGHT * NAME_PICTURE_WIDTH values of one sample. */
int NAME_prepare_picture(NAME_context *context, const NAME_picture *picture, float *input);

/* A class's name in UTF-8, or NULL if there is no such class. */
const char *NAME_label(int index);
)";

} // namespace

std::string printPictureSection(const LibraryImage& image, const DefineMacro& define) {
  const std::optional<PictureCalls> calls = pictureCallsOf(image);
  if (!calls)
    return "";
  const auto named = [&](std::string_view text) { return replaceAll(text, "NAME", image.name); };
  std::string text = define("PICTURE_LONGEST_SIDE", std::to_string(GraftLongestSide));
#define GRAFT_DEFINE(name, code, comment) text += define(#name, #code " /* " comment " */");
  text += "\n/* Formats, by the order of their bytes in memory. */\n";
  GRAFT_FORMATS(GRAFT_DEFINE)
  text += "\n/* How Y, U and V stand for colours. */\n";
  GRAFT_YUV_ENCODINGS(GRAFT_DEFINE)
  text += "\n/* The statuses of a refused picture. */\n";
  GRAFT_PICTURE_STATUSES(GRAFT_DEFINE)
#undef GRAFT_DEFINE
  return text + named(structureText) + named(calls->entry ? classifyText : noClassifyText) +
         named(otherCallsText);
}

} // namespace graft
