#include "compiler/limits.h"
#include "frontend/onnx/call.h"

#include <algorithm>
#include <utility>

namespace graft::onnx {
namespace {

Ints requiredList(Call& call, std::string_view attribute, size_t index, int64_t moved) {
  if (std::optional<Ints> list = call.list(attribute, index, moved))
    return *std::move(list);
  fail("'{}' is missing", attribute);
}

Results importReshape(Call& call) {
  const Tensor x = call.input(0);
  Shape shape = call.integers(1);
  if (call.flag("allowzero"))
    return reshape(x, shape);
  // A -1 takes what the copied axes leave, even if one of those is empty.
  Shape left = x.shape(), given = shape;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis)
    if (shape[axis] == 0) {
      shape[axis] = x.size(axis);
      left[axis] = given[axis] = 1;
    }
  const auto open = std::ranges::find(shape, -1);
  if (open != shape.end() && std::ranges::count(shape, 0) > 0) {
    given[open - shape.begin()] = 1;
    *open = elementCount(left) / elementCount(given);
  }
  return reshape(x, shape);
}

Results importFlatten(Call& call) {
  const Tensor x = call.input(0);
  const int64_t axis = call.integer("axis", 1);
  const auto middle = x.shape().begin() + (axis == x.rank() ? axis : x.axis(axis));
  return reshape(
      x, {elementCount({x.shape().begin(), middle}), elementCount({middle, x.shape().end()})});
}

Results importSqueeze(Call& call) {
  const Tensor x = call.input(0);
  if (const std::optional<Ints> axes = call.list("axes", 1, 13))
    return squeeze(x, *axes);
  Shape shape = x.shape();
  std::erase(shape, 1);
  return reshape(x, shape);
}

Results importUnsqueeze(Call& call) {
  return unsqueeze(call.input(0), requiredList(call, "axes", 1, 13));
}

Results importTranspose(Call& call) {
  const Tensor x = call.input(0);
  Ints reversed = firstAxes(x.rank());
  std::ranges::reverse(reversed);
  return permute(x, call.find<Ints>("perm").value_or(reversed));
}

Results importExpand(Call& call) {
  const Tensor x = call.input(0);
  return broadcast(x, broadcastShapes(x.shape(), call.integers(1)));
}

Results importTile(Call& call) {
  Tensor x = call.input(0);
  const Ints repeats = call.integers(1);
  if (std::ssize(repeats) != x.rank())
    fail("repeats {} do not suit {}", toString(repeats), toString(x.shape()));
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (repeats[axis] == 1)
      continue;
    Shape copies = x.shape(), merged = x.shape();
    copies.insert(copies.begin() + axis, repeats[axis]);
    merged[axis] = elementCount({repeats[axis], x.size(axis)});
    x = reshape(broadcast(unsqueeze(x, {axis}), copies), merged);
  }
  return x;
}

Results importConcat(Call& call) {
  return concat(call.allInputs(), call.required<int64_t>("axis"));
}

Results importSplit(Call& call) {
  const Tensor x = call.input(0);
  const int64_t axis = call.integer("axis", 0), count = call.outputCount();
  if (const std::optional<Ints> sizes = call.list("split", 1, 13)) {
    if (std::ssize(*sizes) != count)
      fail("parts of {} do not make {} outputs", toString(*sizes), count);
    return split(x, *sizes, axis);
  }
  const bool fits = call.opset() >= 18 ? call.required<int64_t>("num_outputs") == count
                                       : count > 0 && x.size(axis) % count == 0;
  if (!fits)
    fail("cannot split axis {} of {} into {} outputs", axis, toString(x.shape()), count);
  return chunk(x, count, axis);
}

// PyTorch's dynamo exporter spells `chunk` and `split` with the next two, unless it optimises.
Results importSplitToSequence(Call& call) {
  const Tensor x = call.input(0);
  const int64_t axis = call.integer("axis", 0), size = x.size(axis);
  const bool keepsAxis = call.flag("keepdims", true) || call.hasInput(1);
  Ints sizes = call.hasInput(1) ? call.integers(1) : Ints{1};
  if (!call.hasInput(1) || call.input(1).rank() == 0) {
    const int64_t each = sizes[0];
    if (each < 1)
      fail("cannot split into parts of {}", each);
    if (std::cmp_greater(size / each, maxGraphNodes))
      fail("{} parts are past the limit of {} primitives", size / each, maxGraphNodes);
    sizes.assign(size / each, each);
    if (size % each != 0)
      sizes.push_back(size % each);
  }
  Tensors parts = split(x, sizes, axis);
  if (!keepsAxis)
    for (Tensor& part : parts)
      part = squeeze(part, {axis});
  return {parts, true};
}

Results importSequenceAt(Call& call) {
  const Tensors parts = call.sequence(0);
  const int64_t position = call.oneInteger(1), count = std::ssize(parts);
  if (position < -count || position >= count)
    fail("position {} is outside a sequence of {}", position, count);
  return parts[position < 0 ? position + count : position];
}

Tensor sliceClamped(const Tensor& x, int64_t axis, int64_t start, int64_t end, int64_t step) {
  const int64_t size = x.size(axis);
  if (step == 0)
    fail("a step is 0");
  if (size == 0)
    return x;
  step = std::clamp(step, -size, size);
  const auto clamped = [&](int64_t index, int64_t lowest) {
    return std::clamp(index < 0 ? index + size : index, lowest, step > 0 ? size : size - 1);
  };
  start = clamped(start, 0);
  end = clamped(end, step > 0 ? 0 : -1);
  const int64_t distance = std::max<int64_t>(step > 0 ? end - start : start - end, 0);
  return slice(x, axis, start, ceilDiv(distance, std::abs(step)), step);
}

Results importSlice(Call& call) {
  Tensor x = call.input(0);
  const auto bounds = [&](std::string_view name, size_t index) {
    const auto attribute = call.opset() < 10 ? call.findUnbounded<Ints>(name) : std::nullopt;
    return attribute ? *attribute : requiredList(call, name, index, 10);
  };
  const Ints starts = bounds("starts", 1), ends = bounds("ends", 2);
  const Ints axes = call.list("axes", 3, 10).value_or(firstAxes(starts.size()));
  const Ints steps = call.hasInput(4) ? call.integers(4) : Ints(starts.size(), 1);
  const size_t count = dsl::resolveAxes(axes, x.rank()).size();
  if (starts.size() != count || ends.size() != count || steps.size() != count)
    fail("its starts, ends, axes and steps differ in length");
  for (size_t i = 0; i < count; ++i)
    x = sliceClamped(x, axes[i], starts[i], ends[i], steps[i]);
  return x;
}

/// Adds before it removes, so that a negative count may reach into the other end's padding.
Tensor padOrCrop(const Tensor& x, int64_t axis, int64_t before, int64_t after,
                 const Tensor& value) {
  if (std::min(before, after) >= -x.size(axis))
    return pad(x, axis, before, after, value);
  const Tensor grown =
      pad(x, axis, std::max<int64_t>(before, 0), std::max<int64_t>(after, 0), value);
  return pad(grown, axis, std::min<int64_t>(before, 0), std::min<int64_t>(after, 0));
}

Results importPad(Call& call) {
  Tensor x = call.input(0);
  const Ints pads = requiredList(call, "pads", 1, 11);
  const Ints axes = call.hasInput(3) ? call.integers(3) : firstAxes(x.rank());
  const size_t count = dsl::resolveAxes(axes, x.rank()).size();
  if (pads.size() != 2 * count)
    fail("pads {} do not suit {} axes", toString(pads), count);
  const Tensor value = call.hasInput(2)
                           ? call.scalarInput(2)
                           : scalarLike(x, call.opset() < 11 ? call.real("value", 0) : 0);
  const std::string_view mode = call.choice("mode", {"constant", "edge", "reflect", "wrap"});
  using enum dsl::Border;
  const dsl::Border border = mode == "edge" ? Edge : mode == "wrap" ? Wrap : Reflect;
  for (size_t i = 0; i < count; ++i)
    x = mode == "constant" ? padOrCrop(x, axes[i], pads[i], pads[count + i], value)
                           : pad(x, axes[i], pads[i], pads[count + i], border);
  return x;
}

Results importCenterCropPad(Call& call) {
  Tensor x = call.input(0);
  const Ints sizes = call.integers(1), axes = call.find<Ints>("axes").value_or(firstAxes(x.rank()));
  if (sizes.size() != dsl::resolveAxes(axes, x.rank()).size())
    fail("sizes {} do not suit {} axes", toString(sizes), axes.size());
  elementCount(sizes);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t growth = sizes[i] - x.size(axes[i]);
    x = pad(x, axes[i], growth / 2, growth - growth / 2);
  }
  return x;
}

int64_t blockSizeOf(Call& call) {
  const auto block = call.required<int64_t>("blocksize");
  if (block < 1 || call.input(0).rank() != 4)
    fail("blocks of {} do not suit {}", block, toString(call.input(0).shape()));
  return block;
}

Results importDepthToSpace(Call& call) {
  const Tensor x = call.input(0);
  const int64_t block = blockSizeOf(call), batch = x.size(0), rows = x.size(2), columns = x.size(3);
  const Tensor blocks =
      call.choice("mode", {"DCR", "CRD"}) == "DCR"
          ? permute(reshape(x, {batch, block, block, -1, rows, columns}), {0, 3, 4, 1, 5, 2})
          : permute(reshape(x, {batch, -1, block, block, rows, columns}), {0, 1, 4, 2, 5, 3});
  return reshape(blocks, {batch, -1, rows * block, columns * block});
}

Results importSpaceToDepth(Call& call) {
  const Tensor x = call.input(0);
  const int64_t block = blockSizeOf(call), rows = x.size(2) / block, columns = x.size(3) / block;
  const Tensor blocks = reshape(x, {x.size(0), x.size(1), rows, block, columns, block});
  const bool channelsLead = call.opset() >= 28 && call.choice("mode", {"DCR", "CRD"}) == "CRD";
  const Ints order = channelsLead ? Ints{0, 1, 3, 5, 2, 4} : Ints{0, 3, 5, 1, 2, 4};
  return reshape(permute(blocks, order), {x.size(0), -1, rows, columns});
}

} // namespace

OpTable viewOps() {
  return {
      {"CenterCropPad", importCenterCropPad},
      {"Concat", importConcat},
      {"DepthToSpace", importDepthToSpace},
      {"Expand", importExpand},
      {"Flatten", importFlatten},
      {"Pad", importPad},
      {"Reshape", importReshape},
      {"SequenceAt", importSequenceAt},
      {"Slice", importSlice},
      {"SpaceToDepth", importSpaceToDepth},
      {"Split", importSplit},
      {"SplitToSequence", importSplitToSequence},
      {"Squeeze", importSqueeze},
      {"Tile", importTile},
      {"Transpose", importTranspose},
      {"Unsqueeze", importUnsqueeze},
  };
}

} // namespace graft::onnx
