#include "runtime/loader.h"
#include "test/unit/link/fixture.h"

namespace graft {
namespace {

using testing::HasSubstr;
using Names = InFolder;

TEST_F(Names, RefusesLibraryNames) {
  for (const char* name : {"", "3d", "my-model", "../up", "_net", "mod\xc3\xa8le", "pthread"})
    EXPECT_THAT([&] { checkLibraryName(name); }, refusesWith("cannot name a library")) << name;
  for (const char* name : {"m", "int", "MobileNet_v3"})
    EXPECT_NO_THROW(checkLibraryName(name));
}

TEST_F(Names, RefusesEntryNames) {
  LibraryImage image = smallHostImage("sched");
  for (const char* name :
       {"run", "create", "context", "SUCCESS", "run_STEPS", "yield", "a b", ""}) {
    image.entries[1].name = name;
    EXPECT_THAT([&] { writeLibrary(image, folder); }, refusesWith("entry")) << name;
  }
}

TEST_F(Names, HeaderDescribesEachTensor) {
  LibraryImage image = smallHostImage("net");
  image.entries[0].inputs.push_back({"/mask/Cast:0", DType::Bool, {2, 3}});
  image.entries[0].outputs.push_back({"495", DType::I64, {}});
  writeLibrary(image, folder);
  std::string header = readBytes(folder / "net.h");
  EXPECT_THAT(header,
              HasSubstr("int net_run(net_context *context, const float *image, "
                        "const uint8_t *mask_cast_0, float *logits, int64_t *output_495);"));
  EXPECT_THAT(header, HasSubstr("mask_cast_0: input \"/mask/Cast:0\", bool[2,3]"));
  EXPECT_THAT(header, HasSubstr("#define net_run_image_ELEMENTS 4\n"));
  EXPECT_THAT(header, HasSubstr("#define net_run_output_495_BYTES 8\n"));
}

TEST_F(Names, AwkwardTensorNamesLeaveAValidHeader) {
  LibraryImage image = smallHostImage("net");
  for (const char* name :
       {"",         "",         "int",      "class",        "errno",         "linux",
        "NULL",     "EOF",      "I",        "context",      "uint8_t",       "a.b",
        "a/b",      "a_b_2",    "x_values", "*/ #error /*", "line\nbreak\\", "?\?/",
        "\xff\xfe", "__LINE__", "st_mtime", "net_SUCCESS",  "stdin"})
    image.entries[0].inputs.push_back({name, DType::U8, {1}});
  image.entries[1].name = "run_x"; // Its tensor `values` competes with `x_values` for macros.
  writeLibrary(image, folder);

  std::string compile = "-pedantic -Wall -Wextra -Werror -fsyntax-only -include errno.h -include "
                        "stdio.h -include complex.h -include sys/stat.h -include net.h /dev/null";
  for (const char* compiler : {"gcc -xc -std=c99 ", "gcc -xc -std=gnu23 ", "g++ -xc++ -std=c++23 "})
    EXPECT_EQ(inFolder(compiler + compile), "");
  EXPECT_THAT(readBytes(folder / "net.json"), HasSubstr("\"\xef\xbf\xbd\xef\xbf\xbd\""));
}

TEST_F(Names, LabelsAndPreprocessingReachCAndTheManifestUnchanged) {
  LibraryImage image = smallHostImage("net");
  image.classifier = {
      {"\"quoted\"", "?\?/", "*/ #error /*", "a\nb\r\\", "Bl\303\2441tter", "NAME {0} %s"},
      {.width = 9, .resize = Preprocessing::Resize::Crop, .mean = {0, 1e-9, 0.5}}};
  image.classifier->multiLabel = true;
  image.teacher = {image.classifier->labels, {.height = 300}};
  writeLibrary(image, folder);
  writeBytes(folder / "main.c", R"(#include "net.h"
    #include <stdio.h>
    int main(void) {
      const char *const labels[net_CLASSES] = net_LABELS;
      const float mean[3] = net_PICTURE_MEAN;
      for (int index = 0; index < net_CLASSES; ++index)
        printf("%s|", labels[index]);
      printf("%d %s %g %g %d %d", net_PICTURE_WIDTH, net_PICTURE_RESIZE, mean[0], mean[1],
             net_TEACHER_PICTURE_HEIGHT, net_MULTI_LABEL);
    })");
  std::string expected;
  for (const std::string& label : image.classifier->labels)
    expected += label + '|';
  for (const std::string compiler : {"gcc -std=c99", "clang -xc++"})
    EXPECT_EQ(inFolder(compiler + " -pedantic -Wall -Werror main.c && ./a.out"),
              expected + "9 crop 0 1e-09 300 1");
  EXPECT_EQ(LoadedLibrary(folder).manifest().classifier, image.classifier);
  EXPECT_EQ(LoadedLibrary(folder).manifest().teacher, image.teacher);
}

} // namespace
} // namespace graft
