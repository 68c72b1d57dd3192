#include "compiler/interpreter.h"
#include "compiler/text.h"
#include "test/unit/codegen/compiled.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <bit>
#include <cfloat>
#include <cmath>

namespace graft {
namespace {

Module moduleOf(const Op& op, const Type& operand) {
  Module module;
  Graph& graph = module.entries.emplace_back(Entry{"run"}).graph;
  graph.addNode(op::Output{"y"}, {graph.add(op, {graph.add(op::Input{"x", operand})})});
  return module;
}

/// Both signs of normal floats that are evenly spaced in their bits, and the special values.
Array floatsOfEverySize() {
  std::vector<double> values = {0, -0.0, 1, FLT_MAX, HUGE_VAL, -HUGE_VAL, NAN};
  for (auto bits = std::bit_cast<uint32_t>(FLT_MIN); bits < std::bit_cast<uint32_t>(FLT_MAX);
       bits += 4099)
    values.insert(values.end(), {std::bit_cast<float>(bits), -std::bit_cast<float>(bits)});
  return Array::fromReals(DType::F32, {std::ssize(values)}, values);
}

struct Function {
  ScalarOp kind;
  double tolerance; ///< Relative, for each element.
};

using Accuracy = testing::TestWithParam<Function>;

// The interpreter calls the C library in double precision.
TEST_P(Accuracy, IsNearTheCLibraryOverAllFloats) {
  // Denormals are flushed, and `exp` goes to zero a little before them.
  constexpr double negligible = 2 * FLT_MIN;
  const Array x = floatsOfEverySize();
  const Module module = moduleOf(op::Scalar{GetParam().kind}, x.type());
  const std::vector<double> inputs = x.reals(),
                            expected = Interpreter(module).run(module.main(), {x})[0].reals();
  for (const std::string& target : runnableTargets()) {
    const std::vector<double> actual = Compiled(module, target).run({x})[0].reals();
    for (size_t i = 0; i < inputs.size(); ++i)
      if (std::isfinite(expected[i]))
        ASSERT_NEAR(actual[i], expected[i],
                    GetParam().tolerance * std::abs(expected[i]) + negligible)
            << inputs[i] << " on " << target;
      else
        ASSERT_TRUE(std::isnan(expected[i]) ? std::isnan(actual[i]) : actual[i] == expected[i])
            << inputs[i] << " gives " << actual[i] << " on " << target;
  }
}

INSTANTIATE_TEST_SUITE_P(Functions, Accuracy,
                         testing::ValuesIn<std::vector<Function>>({{ScalarOp::Exp, 6e-7},
                                                                   {ScalarOp::Log, 3e-7},
                                                                   {ScalarOp::Tanh, 5e-7},
                                                                   {ScalarOp::Erf, 5e-7},
                                                                   {ScalarOp::Sigmoid, 7e-7},
                                                                   {ScalarOp::Expm1, 7e-7},
                                                                   {ScalarOp::Log1p, 5e-7},
                                                                   {ScalarOp::Sin, 3e-7},
                                                                   {ScalarOp::Cos, 3e-7},
                                                                   {ScalarOp::Atan, 3e-7},
                                                                   {ScalarOp::Sqrt, 0},
                                                                   {ScalarOp::Floor, 0}}),
                         [](const auto& test) {
                           return std::string(infoOf(test.param.kind).name);
                         });

TEST(Activations, AreNearTheirFormulasOverAllFloats) {
  const Array x = floatsOfEverySize();
  const std::vector<double> inputs = x.reals();
  for (const char* formula :
       {"%g = sigmoid(%x)  %y = mul(%x, %g)",
        "%k = constant 1.702 : f32[]  %s = mul(%x, %k)  %g = sigmoid(%s)  %y = mul(%g, %x)",
        "%k = constant 0.70710678 : f32[]  %half = constant 0.5 : f32[]  %s = mul(%x, %k) "
        "%e = erf(%s)  %h = mul(%e, %half)  %g = add(%h, %half)  %y = mul(%x, %g)",
        "%k = constant 0.70710678 : f32[]  %quarter = constant 0.25 : f32[]  %s = mul(%x, %k) "
        "%one = constant 1 : f32[]  %e = erf(%s)  %g = add(%e, %one)  %h = mul(%x, %quarter) "
        "%y = mul(%h, %g)",
        "%k = constant -0.5 : f32[]  %s = mul(%x, %k)  %g = sigmoid(%s)  %y = mul(%x, %g)",
        "%k = constant 0.16666667 : f32[]  %half = constant 0.5 : f32[]  %s = mul(%x, %k) "
        "%zero = constant 0 : f32[]  %one = constant 1 : f32[]  %u = add(%s, %half) "
        "%r = max(%u, %zero)  %g = min(%r, %one)  %y = mul(%x, %g)",
        // Not a GELU.
        "%k = constant 0.7 : f32[]  %half = constant 0.5 : f32[]  %s = mul(%x, %k) "
        "%e = erf(%s)  %h = mul(%e, %half)  %g = add(%h, %half)  %y = mul(%x, %g)"}) {
    const Module module =
        parseModule(fmt::format(R"(graft 1 entry "run" {{ %x = input {{name = "x"}} : f32[{}] {}
                                   output(%y) {{name = "y"}} }})",
                                x.size(), formula),
                    "activation");
    const std::vector<double> expected = Interpreter(module).run(module.main(), {x})[0].reals();
    for (const std::string& target : runnableTargets()) {
      const std::vector<double> actual = Compiled(module, target).run({x})[0].reals();
      for (size_t i = 0; i < inputs.size(); ++i)
        if (std::isfinite(expected[i]))
          ASSERT_NEAR(actual[i], expected[i], 4e-7 * std::abs(inputs[i]) + 2 * FLT_MIN)
              << inputs[i] << " on " << target << " in " << formula;
        else
          ASSERT_EQ(std::isnan(actual[i]), std::isnan(expected[i])) << inputs[i] << formula;
    }
  }
}

TEST(HalfFloats, GeneratedCodeRoundsLikeTheInterpreter) {
  const Array x = floatsOfEverySize();
  for (DType dtype : {DType::F16, DType::BF16}) {
    const Module narrow = moduleOf(op::Cast{dtype}, x.type());
    const Array expected = Interpreter(narrow).run(narrow.main(), {x})[0];
    const Module widen = moduleOf(op::Cast{DType::F32}, expected.type());
    for (const std::string& target : runnableTargets()) {
      EXPECT_EQ(relativeError(Compiled(narrow, target).run({x})[0], expected), 0) << target;
      EXPECT_TRUE(Compiled(widen, target).run({expected}) ==
                  Interpreter(widen).run(widen.main(), {expected}))
          << target;
    }
  }
}

// Equal terms are the worst case, since every addition rounds the same way.
TEST(LongSums, KeepTheirAccuracy) {
  const std::vector<std::pair<Shape, Ints>> cases = {
      {{1 << 22}, {0}}, {{250'007, 16}, {0}}, {{64, 16, 64, 63}, {0, 2, 3}}};
  for (const auto& [shape, axes] : cases) {
    const Array x = Array::filled(DType::F32, shape, 1.1);
    const Module module = moduleOf(op::Reduce{op::Combiner::Sum, axes}, x.type());
    for (const std::string& target : runnableTargets()) {
      const Array sums = Compiled(module, target).run({x})[0];
      const int64_t terms = x.size() / sums.size();
      for (double sum : sums.reals())
        EXPECT_NEAR(sum / static_cast<double>(terms), 1.1, 6e-5) << toString(shape) << target;
    }
  }
}

} // namespace
} // namespace graft
