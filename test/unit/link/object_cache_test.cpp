#include "codegen/link/object_cache.h"
#include "test/unit/link/fixture.h"

#include <fmt/core.h>

#include <cstdlib>
#include <thread>

namespace graft {
namespace {

namespace fs = std::filesystem;

class Cache : public InFolder {
protected:
  void SetUp() override { setenv("GRAFT_CACHE_DIR", (folder / "cache").c_str(), 1); }
};

TEST(Digest, IsBlake3) {
  EXPECT_EQ(digest(""), "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262");
}

TEST_F(Cache, FindsWhatWasStored) {
  std::string object("a\0b", 3);
  EXPECT_EQ(ObjectCache().find("key"), std::nullopt);
  ObjectCache().store("key", object);
  EXPECT_EQ(ObjectCache().find("key"), object);
  EXPECT_EQ(ObjectCache().find("other"), std::nullopt);
}

TEST_F(Cache, DefaultsToTheUsersCacheFolder) {
  unsetenv("GRAFT_CACHE_DIR");
  setenv("XDG_CACHE_HOME", folder.c_str(), 1);
  ObjectCache().store("key", "object");
  EXPECT_EQ(inFolder("ls graft | wc -l"), "1\n");
}

TEST_F(Cache, IsKeyedOnThisProgramsBuild) {
  ObjectCache().store("key", "object");
  std::string program = fs::read_symlink("/proc/self/exe");
  std::string note =
      shell(fmt::format("llvm-objcopy -O binary -j .note.gnu.build-id '{}' -", program));
  constexpr size_t noteHeaderBytes = 16;
  EXPECT_EQ(inFolder("ls cache"),
            fmt::format("llvmcache-{}\n", digest(note.substr(noteHeaderBytes) + "key")));
}

TEST_F(Cache, ADamagedEntryIsAMiss) {
  ObjectCache cache;
  for (const char* damage : {"truncate -s -1", "truncate -s 0", "sed -i s/object/abject/"}) {
    cache.store("key", "object");
    ASSERT_EQ(cache.find("key"), "object");
    inFolder(fmt::format("{} cache/*", damage));
    EXPECT_EQ(cache.find("key"), std::nullopt) << damage;
  }
}

TEST_F(Cache, AnUnusableFolderKeepsNothing) {
  writeBytes(folder / "cache", "a file");
  ObjectCache cache;
  cache.store("key", "object");
  cache.prune();
  EXPECT_EQ(cache.find("key"), std::nullopt);
}

TEST_F(Cache, ReadersNeverSeeAHalfWrittenEntry) {
  ObjectCache cache;
  const std::string object(100000, 'x');
  cache.store("key", object);
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads)
    thread = std::jthread([&] {
      for (int round = 0; round < 30; ++round) {
        cache.store("key", object);
        EXPECT_TRUE(cache.find("key") == object);
      }
    });
}

TEST_F(Cache, PruningDropsTheLeastRecentlyUsedAndNothingForeign) {
  ObjectCache cache;
  cache.store("used", "object");
  inFolder("cd cache && touch -d '3 days ago' * && truncate -s 1G llvmcache-big foreign && "
           "touch -d '2 days ago' llvmcache-big foreign");
  ASSERT_EQ(cache.find("used"), "object");
  cache.prune();
  EXPECT_EQ(cache.find("used"), "object");
  EXPECT_FALSE(fs::exists(folder / "cache/llvmcache-big"));
  EXPECT_TRUE(fs::exists(folder / "cache/foreign"));
}

} // namespace
} // namespace graft
