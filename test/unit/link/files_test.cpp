#include "test/unit/link/fixture.h"

#include <sys/resource.h>

#include <csignal>

namespace graft {
namespace {

namespace fs = std::filesystem;

/// Makes writes fail past a size, as on a full disk.
class FileSizeLimit {
public:
  explicit FileSizeLimit(rlim_t bytes) {
    getrlimit(RLIMIT_FSIZE, &before);
    rlimit limit = {bytes, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before);
    std::signal(SIGXFSZ, handler);
  }

private:
  rlimit before = {};
  sighandler_t handler = std::signal(SIGXFSZ, SIG_IGN);
};

class Output : public InFolder {
protected:
  std::string snapshot() const {
    return inFolder("find . | sort; find . -type f | sort | xargs cksum");
  }
};

TEST_F(Output, ReplacesItsOwnFilesAndNoOthers) {
  writeBytes(folder / "notes.txt", "mine");
  writeLibrary(smallHostImage("net"), folder);
  std::string old = readBytes(folder / "libnet.so");
  fs::create_hard_link(folder / "libnet.so", folder / "in_use");

  writeLibrary(smallHostImage("net", 2), folder);
  EXPECT_EQ(inFolder("ls -A | xargs"), "in_use libnet.a libnet.so net.h net.json notes.txt\n");
  EXPECT_TRUE(readBytes(folder / "libnet.so") != old);
  EXPECT_TRUE(readBytes(folder / "in_use") == old);
}

TEST_F(Output, UndoesTheOtherFilesWhenTheLastCannotBeReplaced) {
  writeLibrary(smallHostImage("net"), folder);
  inFolder("rm net.h net.json && mkdir net.json");
  std::string before = snapshot();
  EXPECT_THAT([&] { writeLibrary(smallHostImage("net", 2), folder); },
              refusesWith("net.json: Is a directory"));
  EXPECT_EQ(snapshot(), before);
}

TEST_F(Output, LeavesNothingWhenAWriteFails) {
  writeBytes(folder / "small", "old");
  std::string before = snapshot();
  for (const fs::path& destination : {folder, folder / "new/nested/"}) {
    FileSizeLimit limit(100);
    EXPECT_THAT(
        [&] { replaceFiles(destination, {{"small", "new"}, {"big", std::string(200, 'x')}}); },
        refusesWith("big: File too large"));
  }
  EXPECT_EQ(snapshot(), before);
}

TEST_F(Output, RefusesWhenTheLinkerWouldRunOutOfRoom) {
  LibraryImage image = smallHostImage("net");
  image.weights.resize(1 << 20, std::byte{1});
  FileSizeLimit limit((1 << 20) + (128 << 10)); // The input fits, but not the linker's slack.
  EXPECT_THAT([&] { writeLibrary(image, folder); }, refusesWith("output: File too large"));
}

TEST_F(Output, RefusesAFileAsItsFolder) {
  writeBytes(folder / "file", "mine");
  EXPECT_THAT([&] { writeLibrary(smallHostImage("net"), folder / "file"); },
              refusesWith("cannot create the folder"));
  EXPECT_EQ(readBytes(folder / "file"), "mine");
}

class Mapping : public InFolder {};

TEST_F(Mapping, NamesWhyAFileCannotBeOpened) {
  EXPECT_THAT([&] { MappedFile{folder / "file"}; }, refusesWith("cannot read"));

  writeBytes(folder / "file", "mine");
  EXPECT_EQ(MappedFile(folder / "file").bytes, "mine");
  rlimit before{};
  getrlimit(RLIMIT_NOFILE, &before);
  const rlimit none{0, before.rlim_max};
  setrlimit(RLIMIT_NOFILE, &none);
  EXPECT_THAT([&] { MappedFile{folder / "file"}; }, refusesWith("Too many open files"));
  setrlimit(RLIMIT_NOFILE, &before);
}

} // namespace
} // namespace graft
