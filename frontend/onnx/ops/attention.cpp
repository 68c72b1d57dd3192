#include "frontend/arranging.h"
#include "frontend/mathematics.h"
#include "frontend/onnx/call.h"

#include <algorithm>
#include <cmath>

namespace graft::onnx {
namespace {

/// [batch, tokens, heads * width] to [batch, heads, tokens, width].
Tensor splitHeads(const Tensor& x, int64_t heads) {
  if (x.rank() != 3 || heads < 1 || x.size(2) % heads != 0)
    fail("{} does not split into {} heads", toString(x.shape()), heads);
  return transpose(reshape(x, {x.size(0), x.size(1), heads, x.size(2) / heads}), 1, 2);
}

Tensor joinHeads(const Tensor& x) { return flatten(transpose(x, 1, 2), 2); }

Tensor headsOf(Call& call, size_t index, std::string_view count) {
  if (call.input(0).rank() == 3)
    return splitHeads(call.input(index), call.required<int64_t>(count));
  Tensor x = call.inputOfRank(index, 4);
  if (call.integer(count, x.size(1)) != x.size(1))
    fail("{} contradicts the shape {}", count, toString(x.shape()));
  return x;
}

/// Gives each of a group of query heads the key or value head that they share.
Tensor sharedAmong(const Tensor& queries, const Tensor& x) {
  if (x.size(1) == 0 || queries.size(1) % x.size(1) != 0)
    fail("{} query heads cannot share {} key heads", queries.size(1), x.size(1));
  return x.size(1) == 1 ? x : repeatEach(x, {1, queries.size(1) / x.size(1), 1, 1});
}

double defaultScale(const Tensor& queries) {
  return 1 / std::sqrt(static_cast<double>(queries.size(3)));
}

/// Each query's place among the keys: the queries are the newest tokens of a cache.
Tensor placesOfQueries(Call& call, const Tensor& scores) {
  Tensor places = unsqueeze(countTo(call.scope(), scores.size(2), DType::I64), {1});
  if (call.hasInput(4))
    return places + static_cast<double>(call.input(4).size(2));
  if (!call.hasInput(6))
    return places;
  const Tensor lengths = alongAxis(call.inputOfShape(6, {scores.size(0)}), scores, 0);
  return places + (lengths - static_cast<double>(scores.size(2)));
}

/// How far a query sees to one side, unless that has no bound.
std::optional<double> windowSize(Call& call, std::string_view name) {
  const int64_t size = call.opset() < 25 ? -1 : call.findUnbounded<int64_t>(name).value_or(-1);
  if (size < -1)
    fail("{} is {}, but must be -1 or more", name, size);
  return size == -1 || size > maxElements ? std::nullopt : std::optional<double>(size);
}

/// What the mask, causality, window and padding add to the scores, if anything.
std::optional<Tensor> biasOf(Call& call, const Tensor& scores) {
  const int64_t keys = scores.size(3);
  std::optional<Tensor> bias;
  const auto allowOnly = [&](const Tensor& allowed) {
    bias = where(allowed, bias.value_or(scalarLike(scores, 0)), -HUGE_VAL);
  };
  if (const std::optional<Tensor> mask = call.optionalInput(3)) {
    if (mask->dtype() == DType::Bool)
      allowOnly(*mask);
    else
      bias = cast(*mask, scores.dtype());
    // Since opset 24 a short mask leaves out the last keys; before, one of length 1 broadcast.
    if (bias->rank() > 0 && bias->size(-1) < keys && (call.opset() >= 24 || bias->size(-1) != 1))
      bias = pad(*bias, -1, 0, keys - bias->size(-1), -HUGE_VAL);
  }
  const Tensor key = countTo(call.scope(), keys, DType::I64), query = placesOfQueries(call, scores);
  if (call.flag("is_causal"))
    allowOnly(lessEqual(key, query));
  if (const std::optional<double> size = windowSize(call, "left_window_size"))
    allowOnly(greaterEqual(key, query - *size));
  if (const std::optional<double> size = windowSize(call, "right_window_size"))
    allowOnly(lessEqual(key, query + *size));
  if (call.hasInput(6))
    allowOnly(less(key, alongAxis(call.inputOfShape(6, {scores.size(0)}), scores, 0)));
  if (bias && broadcastShapes(bias->shape(), scores.shape()) != scores.shape())
    fail("a mask of {} does not suit scores of {}", toString(bias->shape()),
         toString(scores.shape()));
  return bias;
}

/// The queries that may attend to no key, unless it is known that there are none.
std::optional<Tensor> blindQueries(Call& call, const std::optional<Tensor>& bias) {
  if (!bias || (!call.hasInput(3) && !call.hasInput(6) && !windowSize(call, "left_window_size")))
    return std::nullopt;
  Tensor blind = equal(bias->rank() > 0 ? largest(*bias, {-1}) : *bias, -HUGE_VAL);
  const Array* known = call.known(blind);
  if (known != nullptr && std::ranges::count(known->integers(), 1) == 0)
    return std::nullopt;
  return blind;
}

Results importAttention(Call& call) {
  const DType dtype = call.input(0).dtype();
  const Tensor queries = headsOf(call, 0, "q_num_heads");
  Tensor keys = headsOf(call, 1, "kv_num_heads"), values = headsOf(call, 2, "kv_num_heads");
  if (call.hasInput(4) || call.hasInput(5)) {
    keys = dsl::concat({call.input(4), keys}, 2);
    values = dsl::concat({call.input(5), values}, 2);
  }
  // Scores in half precision could overflow before they are scaled.
  const Tensor product = matmul(widened(queries), transpose(sharedAmong(queries, widened(keys))));
  const Tensor scaled = product * call.real("scale", defaultScale(queries));
  const double cap = call.real("softcap", 0);
  const Tensor capped = cap > 0 ? tanh(scaled / cap) * cap : scaled;
  const std::optional<Tensor> bias = biasOf(call, capped), blind = blindQueries(call, bias);
  // Blind queries give zeros. Their softmax is kept finite for the sake of its gradient.
  const auto zeroIfBlind = [&](const Tensor& x) { return blind ? where(*blind, 0, x) : x; };
  const bool wantsDouble = call.elementType("softmax_precision", dtype) == DType::F64;
  const Tensor logits = bias ? capped + zeroIfBlind(*bias) : capped;
  const Tensor weights = softmax(wantsDouble ? cast(logits, DType::F64) : logits);
  const Tensor shared = sharedAmong(queries, widened(values));
  const Tensor y = cast(zeroIfBlind(matmul(cast(weights, shared.dtype()), shared)), dtype);

  Tensors results{call.input(0).rank() == 3 ? joinHeads(y) : y, keys, values};
  const Tensors stages{scaled, capped, bias ? capped + *bias : capped, zeroIfBlind(weights)};
  const int64_t stage = call.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage >= std::ssize(stages))
    fail("qk_matmul_output_mode {} is not supported", stage);
  results.push_back(cast(stages[stage], dtype));
  return results;
}

Results importLinearAttention(Call& call) {
  const std::string_view rule =
      call.choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  const auto queryHeads = call.required<int64_t>("q_num_heads"),
             keyHeads = call.required<int64_t>("kv_num_heads");
  const int64_t valueHeads = call.opset() < 29 ? 0 : call.integer("v_num_heads", 0);
  const auto split = [&](size_t index, int64_t count) {
    return splitHeads(widened(call.input(index)), count);
  };
  const int64_t heads = valueHeads != 0 ? valueHeads : keyHeads;
  Tensor queries = split(0, queryHeads), keys = split(1, keyHeads);
  const Tensor values = split(2, heads);
  if (valueHeads != 0) {
    if (queryHeads != keyHeads || valueHeads % keyHeads != 0)
      fail("{} value heads cannot share {} query heads and {} key heads", valueHeads, queryHeads,
           keyHeads);
    queries = repeatEach(queries, {1, valueHeads / keyHeads, 1, 1});
    keys = repeatEach(keys, {1, valueHeads / keyHeads, 1, 1});
  }
  const Shape shape{keys.size(0), heads, keys.size(3), values.size(3)};
  Tensor state = call.hasInput(3) ? cast(call.inputOfShape(3, shape), keys.dtype())
                                  : filled(call.scope(), keys.dtype(), shape, 0);
  std::optional<Tensor> decay, rate;
  if (rule.starts_with("gated"))
    decay = exp(split(4, heads));
  if (rule.ends_with("delta"))
    rate = split(5, call.input(5).size(-1));
  call.ignore("chunk_size");

  checkUnrolledSteps(queries.size(2));
  Tensors outputs, states;
  for (int64_t step = 0; step < queries.size(2); ++step) {
    const auto row = [&](const Tensor& x) { return slice(x, 2, step, 1); };
    if (decay)
      state = state * transpose(row(*decay));
    const Tensor written =
        rate ? row(*rate) * (row(values) - matmul(row(keys), state)) : row(values);
    state = state + transpose(row(keys)) * written;
    outputs.push_back(matmul(row(queries), sharedAmong(queries, state)));
    if (call.hasOutput(2))
      states.push_back(state);
  }
  const double scale = call.real("scale", 0);
  const Tensor all = outputs.empty() ? filled(call.scope(), state.dtype(),
                                              {shape[0], queries.size(1), 0, shape[3]}, 0)
                                     : concat(outputs, 2);
  const Tensor y = joinHeads(all) * (scale != 0 ? scale : defaultScale(queries));
  const DType stateType = call.input(call.hasInput(3) ? 3 : 0).dtype();
  Tensors results{cast(y, call.input(0).dtype()), cast(state, stateType)};
  if (call.opset() >= 29 && call.hasOutput(2))
    results.push_back(
        cast(states.empty() ? slice(unsqueeze(state, {1}), 1, 0, 0) : stack(states, 1), stateType));
  return results;
}

} // namespace

OpTable attentionOps() {
  return {{"Attention", importAttention}, {"LinearAttention", importLinearAttention}};
}

} // namespace graft::onnx
