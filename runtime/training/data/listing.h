#pragma once

#include "runtime/training/data/data_set.h"

#include <set>

// What the two ways of giving a data set have in common.

namespace graft::training {

struct ListedPicture {
  std::filesystem::path file;
  std::set<std::string> labels; ///< As `normalName` gives them.
  std::string group;
  std::optional<Side> side;
};

struct Listing {
  std::vector<ListedPicture> pictures; ///< At least one.
  std::vector<std::string> notes;
};

Listing listClassFolders(const std::filesystem::path& folder);
Listing listLabelFile(const std::filesystem::path& file, Labelling labelling);

/// The pictures in a folder at any depth, those that a CSV file lists, or one picture. There is at
/// least one.
std::vector<std::filesystem::path> listPictures(const std::filesystem::path& source);
/// Of a folder alone, and perhaps none.
std::vector<std::filesystem::path> picturesUnder(const std::filesystem::path& folder);

/// The side that a folder's name or a cell means, such as `Valid`.
std::optional<Side> sideNamed(const std::string& name);

} // namespace graft::training
