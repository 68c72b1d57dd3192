#include "runtime/error.h"
#include "runtime/training/data/decoder.h"
#include "runtime/training/data/file_names.h"
#include "runtime/training/data/labels.h"
#include "runtime/training/data/listing.h"
#include "runtime/training/data/text.h"

#include <algorithm>
#include <set>

namespace graft::training {
namespace {

namespace fs = std::filesystem;

/// Holds pictures at some depth, unless it is the data's own folder.
struct Folder {
  fs::path path;
  std::vector<fs::path> pictures;
  std::vector<Folder> folders;
};

class Lister {
public:
  Listing list(const fs::path& path) {
    const Folder root = scan(path);
    if (root.folders.empty())
      fail("{} has {}; put each class's pictures in a folder of its own there, or give a CSV "
           "file of labels{}",
           path.string(), root.pictures.empty() ? "no pictures" : "pictures but no class folders",
           labelFileHint());
    const Folder& top = *unwrap(&root);
    if (&top != &root)
      listing_.notes.push_back(fmt::format("the classes are taken from {}", top.path.string()));
    addSidesOrClasses(top);
    if (listing_.pictures.empty())
      fail("{} has no class folders inside {}; make them, or give a CSV file of labels{}",
           path.string(), top.folders.front().path.string(), labelFileHint());
    if (isOneClass(top) && !labelFileHint().empty())
      listing_.notes.push_back("there is only one class folder; to take the classes from a CSV "
                               "file, give that file as the data" +
                               labelFileHint());
    notePassedOver(strays_, "file", "that cannot be taken for a picture");
    notePassedOver(empty_, "folder", "without pictures");
    notePassedOver(unlabelled_, "picture", "outside any class folder");
    return std::move(listing_);
  }

  std::vector<fs::path> listUnlabelled(const fs::path& path) {
    addPictures(scan(path), "", std::nullopt);
    std::vector<fs::path> files;
    for (const ListedPicture& picture : listing_.pictures)
      files.push_back(picture.file);
    return files;
  }

private:
  Folder scan(const fs::path& path) {
    Folder folder{path};
    above_.push_back(path);
    for (const fs::directory_entry& entry : entriesOf(path)) {
      std::error_code ignored;
      if (entry.is_directory(ignored))
        scanInto(folder, entry);
      else if (hasPictureEnding(entry) || (entry.is_regular_file(ignored) && isDecodable(entry)))
        folder.pictures.push_back(entry);
      else
        strays_.push_back(entry.path());
    }
    above_.pop_back();
    return folder;
  }

  void scanInto(Folder& parent, const fs::path& path) {
    std::error_code ignored;
    for (const fs::path& above : above_)
      if (fs::equivalent(above, path, ignored))
        fail("{} links back to {}; remove the link", path.string(), above.string());
    Folder folder = scan(path);
    if (folder.pictures.empty() && folder.folders.empty())
      empty_.push_back(path);
    else
      parent.folders.push_back(std::move(folder));
  }

  /// An archive often unpacks to one folder, with the data inside that.
  const Folder* unwrap(const Folder* folder) {
    const Folder& only = folder->folders.front();
    if (folder->folders.size() > 1 || sideNamed(only.path.filename()) || !only.pictures.empty())
      return folder;
    const Folder* inner = unwrap(&only);
    if (isOneClass(*inner))
      return folder; // Its pictures are just further down.
    unlabelled_.insert(unlabelled_.end(), folder->pictures.begin(), folder->pictures.end());
    return inner;
  }

  static bool isOneClass(const Folder& top) {
    return top.folders.size() == 1 && !isSide(top.folders.front());
  }

  /// A folder of that name without folders in it may be a class: `train`, beside `car`.
  static bool isSide(const Folder& folder) {
    return sideNamed(folder.path.filename()) && !folder.folders.empty();
  }

  void addSidesOrClasses(const Folder& root) {
    auto other = std::ranges::find_if(
        root.folders, [](const Folder& folder) { return !sideNamed(folder.path.filename()); });
    if (other != root.folders.end()) {
      if (auto side = std::ranges::find_if(root.folders, isSide); side != root.folders.end())
        fail("{} looks like one side of a split, but {} is not train, val or test; move one of "
             "them away, or give a CSV file of labels",
             side->path.string(), other->path.string());
      addClasses(root, std::nullopt);
      return;
    }
    unlabelled_.insert(unlabelled_.end(), root.pictures.begin(), root.pictures.end());
    for (const Folder& side : root.folders)
      addClasses(side, sideNamed(side.path.filename()));
  }

  void addClasses(const Folder& parent, std::optional<Side> side) {
    unlabelled_.insert(unlabelled_.end(), parent.pictures.begin(), parent.pictures.end());
    for (const Folder& folder : parent.folders) {
      const std::optional<std::string> label = normalName(folder.path.filename().string());
      if (!label)
        fail("the name of the class folder {} is not UTF-8; rename it", folder.path.string());
      addPictures(folder, *label, side);
    }
  }

  void addPictures(const Folder& folder, const std::string& label, std::optional<Side> side) {
    for (const fs::path& file : folder.pictures)
      listing_.pictures.push_back({.file = file, .labels = {label}, .side = side});
    for (const Folder& inner : folder.folders)
      addPictures(inner, label, side);
  }

  std::string labelFileHint() const {
    for (const std::string& file : strays_)
      if (lowerCase(file).ends_with(".csv"))
        return ", such as " + file;
    return "";
  }

  void notePassedOver(const std::vector<std::string>& paths, const char* noun, const char* why) {
    if (!paths.empty())
      listing_.notes.push_back(
          fmt::format("passed over {} {}: {}", counted(paths.size(), noun), why, quoteSome(paths)));
  }

  Listing listing_;
  std::vector<fs::path> above_;
  std::vector<std::string> strays_, empty_, unlabelled_;
};

} // namespace

Listing listClassFolders(const fs::path& folder) { return Lister().list(folder); }

std::vector<fs::path> picturesUnder(const fs::path& folder) {
  return Lister().listUnlabelled(folder);
}

} // namespace graft::training
