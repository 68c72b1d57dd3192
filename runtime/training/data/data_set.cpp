#include "runtime/training/data/data_set.h"

#include "runtime/error.h"
#include "runtime/parallel.h"
#include "runtime/training/data/file_names.h"
#include "runtime/training/data/labels.h"
#include "runtime/training/data/listing.h"
#include "runtime/training/data/text.h"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <set>

namespace graft::training {
namespace {

namespace fs = std::filesystem;

bool isArchive(const fs::path& file) {
  static const std::set<std::string> endings{".7z",  ".bz2", ".gz",  ".rar", ".tar",
                                             ".tgz", ".xz",  ".zip", ".zst"};
  return endings.contains(lowerCase(file.extension()));
}

Listing list(const fs::path& source, Labelling labelling) {
  std::error_code error;
  const fs::file_status status = fs::status(source, error);
  if (error)
    fail("cannot read the data {}: {}", source.string(), error.message());
  if (fs::is_directory(status))
    return listClassFolders(source);
  if (isArchive(source))
    fail("{} is an archive; unpack it, and give the folder as the data", source.string());
  return listLabelFile(source, labelling);
}

void hashSamples(DataSet& data, int threads) {
  std::vector<std::string> unreadable;
  std::mutex mutex;
  inParallel(data.samples.size(), threads, [&](size_t index) {
    Sample& sample = data.samples[index];
    try {
      sample.content = hashFile(sample.file);
    } catch (const Error& error) {
      const std::scoped_lock lock(mutex);
      unreadable.push_back(fmt::format("{} {}", sample.file.string(), error.what()));
    }
  });
  if (!unreadable.empty())
    fail("cannot read {} of {}:{}", counted(unreadable.size(), "picture"), data.source.string(),
         listLines(unreadable, 20));
}

/// A picture may be given once for each of its labels, in rows or in class folders.
void joinIdenticalFiles(DataSet& data) {
  auto identity = [](const Sample& s) { return std::tie(s.content, s.side, s.group); };
  std::ranges::sort(data.samples, {}, [&](const Sample& sample) {
    return std::tuple_cat(identity(sample), std::tie(sample.file));
  });
  std::vector<Sample> joined;
  for (Sample& sample : data.samples)
    if (joined.empty() || identity(joined.back()) != identity(sample)) {
      joined.push_back(std::move(sample));
    } else {
      std::vector<size_t> labels;
      std::ranges::set_union(joined.back().labels, sample.labels, std::back_inserter(labels));
      joined.back().labels = std::move(labels);
    }
  if (const size_t repeats = data.samples.size() - joined.size())
    data.notes.push_back(fmt::format("found {} again; each counts once, with all of its labels",
                                     counted(repeats, "picture")));
  data.samples = std::move(joined);
}

void noteIdenticalFiles(DataSet& data) {
  size_t copies = 0;
  std::vector<std::string> conflicts;
  for (size_t index = 1; index < data.samples.size(); ++index) {
    const Sample &before = data.samples[index - 1], &sample = data.samples[index];
    if (sample.content != before.content)
      continue;
    if (sample.labels == before.labels)
      ++copies;
    else
      conflicts.push_back(fmt::format("{} ('{}') and {} ('{}')", before.file.string(),
                                      labelText(data, before), sample.file.string(),
                                      labelText(data, sample)));
  }
  if (copies > 0)
    data.notes.push_back(
        fmt::format("found {} identical to another of the same class", counted(copies, "picture")));
  if (!conflicts.empty())
    data.notes.push_back(
        fmt::format("identical files have different labels; remove the wrong one of each pair:{}",
                    listLines(conflicts, 20)));
}

} // namespace

std::optional<Side> sideNamed(const std::string& name) {
  static const std::map<std::string, Side> sides{
      {"train", Side::Train},      {"training", Side::Train},        {"val", Side::Validation},
      {"valid", Side::Validation}, {"validation", Side::Validation}, {"test", Side::Test},
      {"testing", Side::Test}};
  auto found = sides.find(lowerCase(name));
  return found == sides.end() ? std::nullopt : std::optional(found->second);
}

std::vector<fs::path> listPictures(const fs::path& source) {
  std::error_code ignored;
  std::vector<fs::path> files;
  if (fs::is_directory(source, ignored))
    files = picturesUnder(source);
  else if (hasPictureEnding(source))
    files = {source};
  else
    for (const ListedPicture& picture : list(source, Labelling::Several).pictures)
      files.push_back(picture.file);
  if (files.empty())
    fail("{} has no pictures", source.string());
  return files;
}

DataSet findDataSet(const fs::path& source, int threads, Labelling labelling) {
  Listing listing = list(source, labelling);
  DataSet data{.source = source, .notes = std::move(listing.notes)};
  std::map<std::string, size_t> labels;
  for (const ListedPicture& picture : listing.pictures)
    for (const std::string& name : picture.labels)
      labels.emplace(name, 0);
  for (auto& [name, label] : labels) {
    label = data.classes.size();
    data.classes.push_back(name);
  }
  for (ListedPicture& picture : listing.pictures) {
    Sample& sample = data.samples.emplace_back(
        Sample{std::move(picture.file), {}, std::move(picture.group), picture.side});
    for (const std::string& name : picture.labels)
      sample.labels.push_back(labels[name]);
  }

  hashSamples(data, threads);
  if (labelling == Labelling::Several)
    joinIdenticalFiles(data);
  std::ranges::sort(data.samples, {}, [](const Sample& sample) {
    return std::tie(sample.content, sample.labels, sample.side, sample.group, sample.file);
  });
  noteIdenticalFiles(data);
  if (auto alike = lookalikeNames(data.classes); !alike.empty())
    data.notes.push_back(fmt::format(
        "{} are separate classes; spell alike those that are meant to be one", quoteSome(alike)));
  return data;
}

std::string labelText(const DataSet& data, const Sample& sample) {
  std::vector<std::string_view> names;
  for (size_t label : sample.labels)
    names.emplace_back(data.classes[label]);
  return fmt::format("{}", fmt::join(names, " "));
}

std::string fingerprint(const DataSet& data) {
  std::string text;
  for (const Sample& sample : data.samples) {
    const std::string label = labelText(data, sample);
    text += fmt::format("{} {} {}:{} {}:{}\n", toHex(sample.content),
                        sample.side ? static_cast<int>(*sample.side) : -1, label.size(), label,
                        sample.group.size(), sample.group);
  }
  return toHex(hashBytes(text));
}

} // namespace graft::training
