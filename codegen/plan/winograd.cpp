#include "codegen/plan/winograd.h"

#include <cmath>

namespace graft {
namespace {

constexpr int64_t taps = 3;

/// `y = output · ((weights · w) ⊙ (input · x))` along one axis. Each matrix is row-major.
struct Transforms {
  int64_t results, points;
  std::vector<double> input, weights, output;
};

/// Toom and Cook's: evaluate at some points and at infinity, multiply, and interpolate. These
/// points lose less precision than the usual 1 and 2.
Transforms transformsFor(int64_t results) {
  const std::vector<double> places = results == 2
                                         ? std::vector<double>{0, 1, -1}
                                         : std::vector<double>{0, 0.625, -0.625, 1.5, -1.5};
  const int64_t points = results + taps - 1;
  Transforms made{results, points, {}, {}, std::vector<double>(results * points)};
  for (int64_t point = 0; point < points; ++point) {
    const bool isInfinite = point == points - 1;
    // The polynomial that vanishes at every other place, lowest power first, and its value here.
    std::vector<double> polynomial(points);
    polynomial[0] = 1;
    double value = 1;
    for (int64_t other = 0; other < points - 1; ++other) {
      if (other == point)
        continue;
      for (int64_t power = points - 1; power >= 0; --power)
        polynomial[power] =
            (power > 0 ? polynomial[power - 1] : 0) - places[other] * polynomial[power];
      value *= isInfinite ? 1 : places[point] - places[other];
    }
    made.input.insert(made.input.end(), polynomial.begin(), polynomial.end());
    const auto raised = [&](int64_t power, int64_t highest) {
      return isInfinite ? static_cast<double>(power == highest) : std::pow(places[point], power);
    };
    for (int64_t tap = 0; tap < taps; ++tap)
      made.weights.push_back(raised(tap, taps - 1) / value);
    for (int64_t result = 0; result < results; ++result)
      made.output[result * points + point] = raised(result, results - 1);
  }
  return made;
}

/// The axes of a stage that is such a convolution.
struct Convolution {
  size_t output, input;
  std::array<size_t, 2> position, tap;
  std::optional<size_t> sample;
};

std::optional<Convolution> convolutionOf(const Program& program, const Stage& stage) {
  if (!stage.isContraction() || stage.term[0].dtype != DType::F32 ||
      stage.term[0].access.index.size() != 4)
    return std::nullopt;
  const Access &x = stage.term[0].access, &w = stage.term[1].access;
  const Buffer& weights = program.buffers[w.buffer];
  const auto isAxis = [](const Affine& index) {
    return index.terms().size() == 1 && index == Affine::variable(index.terms()[0].variable);
  };
  if (weights.place != Buffer::Place::Constant || weights.dtype != DType::F32 ||
      w.index.size() != 4 || !std::ranges::all_of(w.index, isAxis) || x.lookup)
    return std::nullopt;
  const auto axisOf = [&](size_t d) { return w.index[d].terms()[0].variable; };
  Convolution found{axisOf(0), axisOf(1), {}, {axisOf(2), axisOf(3)}};
  for (size_t side : {0, 1}) {
    const Affine rest = x.index[2 + side] - w.index[2 + side], position = rest - rest.constant();
    if (!isAxis(position) || stage.axes[found.tap[side]].extent != taps)
      return std::nullopt;
    found.position[side] = position.terms()[0].variable;
  }
  if (isAxis(x.index[0]))
    found.sample = x.index[0].terms()[0].variable;
  const bool isDense = !stage.axes[found.output].reduces && !x.dependsOn(found.output) &&
                       stage.axes.size() == (found.sample ? 7 : 6) &&
                       stage.axesThat(true).size() == 3;
  const auto isPadding = [&](const Guard& guard) {
    return (x.index[2] - guard.index).isConstant() || (x.index[3] - guard.index).isConstant();
  };
  return isDense && std::ranges::all_of(stage.guards, isPadding) && isFinite(weights.value)
             ? std::optional(found)
             : std::nullopt;
}

/// The side of a tile of results that takes the fewest cycles for one sample, or 1 for none.
int64_t bestTile(const Stage& stage, const Convolution& conv, int64_t lanes) {
  // In the time of one multiply-add of vectors: fetching a vector of weights, and a transform's
  // result.
  constexpr double fetch = 7, store = 4;
  const auto extentOf = [&](size_t axis) { return stage.axes[axis].extent; };
  const auto vectorsOf = [&](size_t axis) {
    return static_cast<double>(ceilDiv(extentOf(axis), lanes));
  };
  const auto costOf = [&](int64_t side) {
    const auto tiles = static_cast<double>(ceilDiv(extentOf(conv.position[0]), side) *
                                           ceilDiv(extentOf(conv.position[1]), side));
    const auto results = static_cast<double>(side), points = results + taps - 1;
    const double products = points * points * static_cast<double>(extentOf(conv.input)) *
                            vectorsOf(conv.output) * (tiles + fetch);
    const double transforms = tiles * (points + store) * (points + results) *
                              (points * vectorsOf(conv.input) + results * vectorsOf(conv.output));
    // Larger weights are more to ship too.
    return side == 1 ? products : (products + transforms) * (1.1 + 0.04 * results);
  };
  return std::ranges::min(Ints{1, 2, 4}, {}, costOf);
}

class Rewriting {
public:
  Rewriting(Program& program, const Stage& stage, const Convolution& conv, int64_t side,
            int64_t lanes)
      : program_(program), stage_(stage), conv_(conv), transforms_(transformsFor(side)),
        lanes_(lanes), samples_(conv.sample ? extentOf(*conv.sample) : 1),
        tiles_{ceilDiv(extentOf(conv.position[0]), side),
               ceilDiv(extentOf(conv.position[1]), side)} {}

  std::vector<Stage> run() {
    const size_t products = multiply(transformColumns(transformRows()));
    finish(interpolateColumns(interpolateRows(products)));
    return std::move(stages_);
  }

private:
  int64_t extentOf(size_t axis) const { return stage_.axes[axis].extent; }

  size_t constant(const Shape& shape, const std::vector<double>& values) {
    Buffer buffer = Buffer::of({DType::F32, shape});
    buffer.place = Buffer::Place::Constant;
    buffer.value = Array::fromReals(DType::F32, shape, values);
    return program_.add(buffer);
  }

  /// Adds `temporary[at] = Σ a b`, and returns that buffer.
  size_t sum(Stage stage, Access a, Access b, const Shape& shape, Index at) {
    using enum Operation::Kind;
    stage.term = {{.kind = Load, .dtype = DType::F32, .access = std::move(a)},
                  {.kind = Load, .dtype = DType::F32, .access = std::move(b)},
                  {Apply, DType::F32, ScalarOp::Mul, {0, 1}}};
    stage.value = {{Reduced, DType::F32}};
    stage.target = {program_.add(Buffer::of({DType::F32, shape, {{}, lanes_}})), std::move(at)};
    return stages_.emplace_back(std::move(stage)).target.buffer;
  }

  /// The input's positions that the convolution reads along one side, less its padding.
  Interval readAlong(size_t side) const {
    const Affine& index = stage_.term[0].access.index[2 + side];
    const Interval all = stage_.rangeOf(index);
    for (const Guard& guard : stage_.guards)
      if (const Affine shift = index - guard.index; shift.isConstant())
        return {std::max(all.low, shift.constant()),
                std::min(all.high, shift.constant() + guard.extent - 1)};
    return all;
  }

  /// Where a tile's `point` lies, counted from the first position that is read.
  Affine slide(Stage& stage, size_t side, const Affine& tile, const Affine& point) const {
    const Interval read = readAlong(side);
    const Affine place = tile * transforms_.results + point +
                         (stage_.term[0].access.index[2 + side].constant() - read.low);
    stage.addGuard(place, read.high - read.low + 1);
    return place;
  }

  size_t transformRows() {
    const int64_t points = transforms_.points;
    const Shape shape{samples_, tiles_[0], points, readAlong(1).high - readAlong(1).low + 1,
                      extentOf(conv_.input)};
    Stage stage;
    const Index at = stage.addAxes(shape);
    const Affine point = stage.addAxis(points, true);
    Index renamed(stage_.axes.size());
    renamed[conv_.input] = at[4];
    if (conv_.sample)
      renamed[*conv_.sample] = at[0];
    const Access& x = stage_.term[0].access;
    const Index from{x.index[0].substitute(renamed), x.index[1].substitute(renamed),
                     slide(stage, 0, at[1], point) + readAlong(0).low, at[3] + readAlong(1).low};
    return sum(stage, {x.buffer, from},
               {constant({points, points}, transforms_.input), {at[2], point}}, shape, at);
  }

  /// [sample, tile down, point down, point across, tile across, channel]
  Shape inTiles(int64_t down, size_t channels) const {
    return {samples_, tiles_[0], down, transforms_.points, tiles_[1], extentOf(channels)};
  }

  size_t transformColumns(size_t rows) {
    const int64_t points = transforms_.points;
    const Shape shape = inTiles(points, conv_.input);
    Stage stage;
    const Index at = stage.addAxes(shape);
    const Affine point = stage.addAxis(points, true), place = slide(stage, 1, at[4], point);
    return sum(stage, {rows, {at[0], at[1], at[2], place, at[5]}},
               {constant({points, points}, transforms_.input), {at[3], point}}, shape, at);
  }

  size_t transformWeights() {
    const Access& load = stage_.term[1].access;
    const Buffer source = program_.buffers[load.buffer];
    const std::vector<double> w = source.value.reals(), &g = transforms_.weights;
    const int64_t points = transforms_.points, outputs = extentOf(conv_.output),
                  inputs = extentOf(conv_.input);
    std::vector<double> values(points * points * outputs * inputs);
    const auto strideOf = [&](size_t d) { return source.dimensions[d].stride; };
    const auto transformed = [&](int64_t point, const double* first, int64_t stride) {
      return g[point * taps] * first[0] + g[point * taps + 1] * first[stride] +
             g[point * taps + 2] * first[2 * stride];
    };
    // A row of filters at a time, along one side and then the other.
    std::vector<double> half(taps * inputs);
    for (int64_t output = 0; output < outputs; ++output)
      for (int64_t down = 0; down < points; ++down) {
        for (int64_t column = 0; column < taps; ++column)
          for (int64_t input = 0; input < inputs; ++input)
            half[column * inputs + input] = transformed(
                down, &w[output * strideOf(0) + input * strideOf(1) + column * strideOf(3)],
                strideOf(2));
        for (int64_t across = 0; across < points; ++across)
          for (int64_t input = 0; input < inputs; ++input)
            values[((down * points + across) * outputs + output) * inputs + input] =
                transformed(across, &half[input], inputs);
      }
    const size_t number = constant({points, points, outputs, inputs}, values);
    program_.buffers[number].packings = source.packings;
    return number;
  }

  size_t multiply(size_t inputs) {
    const Shape shape = inTiles(transforms_.points, conv_.output);
    Stage stage;
    const Index at = stage.addAxes(shape);
    Index from = at;
    from.back() = stage.addAxis(extentOf(conv_.input), true);
    return sum(stage, {inputs, from}, {transformWeights(), {at[2], at[3], at[5], from.back()}},
               shape, at);
  }

  Access interpolation(const Affine& result, const Affine& point) {
    return {constant({transforms_.results, transforms_.points}, transforms_.output),
            {result, point}};
  }

  size_t interpolateRows(size_t products) {
    const Shape shape = inTiles(transforms_.results, conv_.output);
    Stage stage;
    const Index at = stage.addAxes(shape);
    Index from = at;
    from[2] = stage.addAxis(transforms_.points, true);
    return sum(stage, {products, from}, interpolation(at[2], from[2]), shape, at);
  }

  size_t interpolateColumns(size_t rows) {
    const int64_t side = transforms_.results, channels = extentOf(conv_.output);
    Stage stage;
    const Index at = stage.addAxes({samples_, tiles_[0], side, side, tiles_[1], channels});
    Index from = at;
    from[3] = stage.addAxis(transforms_.points, true);
    return sum(stage, {rows, from}, interpolation(at[3], from[3]),
               {samples_, tiles_[0] * side, tiles_[1] * side, channels},
               {at[0], at[1] * side + at[2], at[4] * side + at[3], at[5]});
  }

  /// The last tiles may overhang, so the stage's own value is a map over their results.
  void finish(size_t sums) {
    Stage& map = stages_.emplace_back(Stage{.target = stage_.target, .value = stage_.value});
    Index renamed(stage_.axes.size());
    for (size_t axis : stage_.axesThat(false))
      renamed[axis] = map.addAxis(extentOf(axis));
    for (Operation& operation : map.value)
      if (operation.kind == Operation::Kind::Reduced)
        operation = {
            .kind = Operation::Kind::Load,
            .dtype = DType::F32,
            .access = {sums,
                       {conv_.sample ? Affine::variable(*conv_.sample) : 0,
                        Affine::variable(conv_.position[0]), Affine::variable(conv_.position[1]),
                        Affine::variable(conv_.output)}}};
    map.forEachAccess([&](Access& access) {
      for (Affine& index : access.index)
        index = index.substitute(renamed);
    });
  }

  Program& program_;
  const Stage& stage_;
  Convolution conv_;
  Transforms transforms_;
  int64_t lanes_, samples_;
  std::array<int64_t, 2> tiles_;
  std::vector<Stage> stages_;
};

} // namespace

void useWinograd(Program& program, int64_t lanes) {
  std::vector<Stage> stages;
  for (const Stage& stage : program.stages) {
    const std::optional<Convolution> conv = convolutionOf(program, stage);
    const int64_t side = conv ? bestTile(stage, *conv, lanes) : 1;
    std::ranges::move(side > 1 ? Rewriting(program, stage, *conv, side, lanes).run()
                               : std::vector{stage},
                      std::back_inserter(stages));
  }
  program.stages = std::move(stages);
}

} // namespace graft
