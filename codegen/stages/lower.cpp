#include "codegen/stages/lower.h"

#include "codegen/stages/expand.h"
#include "codegen/stages/expression_reader.h"
#include "codegen/stages/index_maps.h"
#include "runtime/error.h"

#include <ranges>
#include <set>

namespace graft {
namespace {

/// The stage that computes a value, named by the tensor that it stores or the piece of a concat.
struct Home {
  const Value* stored;
  size_t piece = 0;
  bool inTerm = false;
  auto operator<=>(const Home&) const = default;
};

class Lowering {
public:
  explicit Lowering(const Node& fused) : region_(*fused.as<op::Fused>()->region) {
    expandComposites(region_);
    bindInterface(fused);
  }

  Program run() {
    size_t reductions = 0;
    for (const Node& node : region_.nodes())
      reductionsBefore_[&node] =
          std::exchange(reductions, reductions + (node.isReduction() ? 1 : 0));
    for (const Node& node : std::views::reverse(region_.nodes()))
      if (node.computes())
        chooseHome(node);
    for (const Node& node : region_.nodes())
      if (node.computes())
        addStages(node);
    return std::move(program_);
  }

private:
  void bindInterface(const Node& fused) {
    int64_t operand = 0, result = 0;
    for (const Node* input : region_.inputs()) {
      const Value* given = fused.operands[operand];
      Buffer buffer = Buffer::of(given->type);
      buffer.place = Buffer::Place::Operand;
      buffer.number = operand++;
      buffer.exact = belongsToCaller(given);
      if (given->constant() != nullptr) {
        buffer.place = Buffer::Place::Constant;
        buffer.value = *given->constant();
      }
      bufferOf_[input->result()] = program_.add(buffer);
    }
    for (const Node* output : region_.outputs()) {
      Buffer buffer = Buffer::of(fused.result(result)->type);
      buffer.exact = belongsToCaller(fused.result(result));
      buffer.place = Buffer::Place::Result;
      buffer.number = result++;
      bufferOf_[output->operands[0]] = program_.add(buffer);
    }
  }

  static bool belongsToCaller(const Value* value) {
    return value->producer->is<op::Input>() ||
           std::ranges::any_of(value->users,
                               [](const Node* user) { return user->is<op::Output>(); });
  }

  bool isStored(const Value* value) const { return bufferOf_.contains(value); }

  /// Where one use would compute the value. Nowhere, if it would compute elements twice.
  std::optional<Home> homeForUse(const Node& user, size_t operand) const {
    if (user.is<op::Concat>())
      return Home{user.result(), operand};
    if (user.is<op::Reduce>()) {
      Home home = homeOf_.at(user.result());
      home.inTerm = true;
      return home;
    }
    const bool readsInStep = user.isElementwise() || (user.is<op::Gather>() && operand == 1);
    if (readsInStep && user.result()->shape() == user.operands[operand]->shape())
      return homeOf_.at(user.result());
    return std::nullopt;
  }

  /// A stage stands where the value that it stores does. A long sum should not wait there behind
  /// other reductions, since its operands would leave the cache.
  bool wouldWait(const Node& reduction, const Home& home) const {
    if (home.stored->producer->is<op::Concat>() ||
        !reduction.is<op::Reduce, op::ConvWeightGradient>())
      return false;
    return reductionsBefore_.at(home.stored->producer) > reductionsBefore_.at(&reduction) + 1;
  }

  /// A value is computed where it is used, if that is one place. A stage has one reduction.
  void chooseHome(const Node& node) {
    if (!node.isElementwise() && !node.isReduction() &&
        !node.is<op::Concat, op::Gather, op::Scatter>())
      fail("{}: there is no generated code for this op", node.describe());
    const Value* value = node.result();
    std::set<std::optional<Home>> homes;
    for (const Node* user : value->users)
      for (size_t operand = 0; operand < user->operands.size(); ++operand)
        if (user->operands[operand] == value)
          homes.insert(homeForUse(*user, operand));
    std::optional<Home> home =
        homes.size() == 1 && !node.is<op::Concat, op::Scatter>() ? *homes.begin() : std::nullopt;
    if (home && node.isReduction() &&
        (home->inTerm || reductionOf_.contains(*home) || wouldWait(node, *home)))
      home.reset();
    if (!home) {
      home = Home{value};
      if (!isStored(value))
        bufferOf_[value] = program_.add(Buffer::of(value->type));
    }
    homeOf_.emplace(value, *home);
    if (node.isReduction())
      reductionOf_[*home] = &node;
  }

  void addStages(const Node& node) {
    const Value* value = node.result();
    if (node.is<op::Concat>()) {
      for (size_t piece = 0; piece < node.operands.size(); ++piece)
        if (!isPiece(node.operands[piece]))
          addPiece(node, piece);
    } else if (node.is<op::Scatter>()) {
      addScatter(node);
    } else if (isStored(value)) {
      addStages({value}, value);
    }
    // Here, beside the stages that feed it, so that they can share tiles.
    if (isPiece(value))
      addPiece(*value->users[0], homeOf_.at(value).piece);
  }

  /// Whether a value is computed straight into a concat.
  bool isPiece(const Value* value) const {
    return value->producer->computes() && !isStored(value) && value->users[0]->is<op::Concat>() &&
           value->users.size() == 1;
  }

  void addPiece(const Node& concat, size_t piece) {
    const int64_t axis = concat.as<op::Concat>()->axis;
    int64_t offset = 0;
    for (const Value* earlier : std::span(concat.operands).first(piece))
      offset += earlier->shape()[axis];
    const size_t first = program_.stages.size();
    addStages({concat.result(), piece}, concat.operands[piece]);
    for (Stage& stage : std::span(program_.stages).subspan(first))
      stage.target.index[axis] += offset;
  }

  /// A copy of x, and then a stage over the updates.
  void addScatter(const Node& node) {
    const auto [axis, combiner] = *node.as<op::Scatter>();
    const Value *result = node.result(), *updates = node.operands[2];
    Stage copy;
    copy.target = {bufferOf_.at(result), copy.addAxes(result->shape())};
    ExpressionReader(copy.value, bufferOf_).read(node.operands[0], copy.target.index);
    program_.stages.push_back(std::move(copy));

    Stage stage;
    const Index index = stage.addAxes(updates->shape());
    if (!index[axis].isConstant())
      stage.orderedAxis = index[axis].terms()[0].variable;
    Expression& value = stage.value;
    stage.target = ExpressionReader(value, bufferOf_).lookUp(result, axis, node.operands[1], index);
    const size_t update = ExpressionReader(value, bufferOf_).read(updates, index);
    if (combiner != op::Combiner::Replace) {
      const DType dtype = result->type.dtype;
      value.push_back({.kind = Operation::Kind::Load, .dtype = dtype, .access = stage.target});
      value.push_back(
          {Operation::Kind::Apply, dtype, op::scalarOpOf(combiner), {update, update + 1}});
    }
    program_.stages.push_back(std::move(stage));
  }

  void addStages(Home home, const Value* value) {
    const auto found = reductionOf_.find(home);
    const Node* reduction = found != reductionOf_.end() ? found->second : nullptr;
    std::vector<ReductionLoops> all(1);
    if (reduction != nullptr)
      all = loopsOf(*reduction);
    else
      all[0].result = all[0].stage.addAxes(value->shape());

    for (ReductionLoops& loops : all) {
      Stage& stage = loops.stage;
      if (reduction != nullptr) {
        stage.combiner = reduction->combiner();
        stage.term = termOf(*reduction, loops.operands);
      }
      stage.target = {bufferOf_.at(home.stored), loops.result};
      ExpressionReader(stage.value, bufferOf_, home.stored).read(value, loops.result);
      program_.stages.push_back(std::move(stage));
    }
  }

  Expression termOf(const Node& reduction, const std::vector<Index>& indices) const {
    const DType dtype = reduction.result()->type.dtype;
    if (indices.empty())
      return {{.kind = Operation::Kind::Literal,
               .dtype = dtype,
               .literal = Array::filled(dtype, {}, 0)}};
    Expression term;
    std::vector<size_t> factors;
    for (size_t i = 0; i < indices.size(); ++i)
      factors.push_back(ExpressionReader(term, bufferOf_).read(reduction.operands[i], indices[i]));
    if (factors.size() == 2)
      term.push_back({Operation::Kind::Apply, dtype, ScalarOp::Mul, factors});
    // Of three operands, the last counts where the others are equal.
    if (factors.size() == 3) {
      term.push_back(
          {Operation::Kind::Apply, DType::Bool, ScalarOp::Equal, {factors[0], factors[1]}});
      term.push_back({.kind = Operation::Kind::Literal,
                      .dtype = dtype,
                      .literal = op::identityOf(reduction.combiner(), dtype)});
      term.push_back({Operation::Kind::Apply,
                      dtype,
                      ScalarOp::Select,
                      {term.size() - 2, factors[2], term.size() - 1}});
    }
    return term;
  }

  Graph region_;
  Program program_;
  BufferMap bufferOf_;
  std::unordered_map<const Value*, Home> homeOf_;
  std::map<Home, const Node*> reductionOf_;
  std::unordered_map<const Node*, size_t> reductionsBefore_;
};

} // namespace

Program lowerToStages(const Node& fused) { return Lowering(fused).run(); }

} // namespace graft
