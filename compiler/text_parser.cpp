#include "compiler/limits.h"
#include "compiler/text.h"
#include "compiler/text_tokens.h"
#include "compiler/verifier.h"
#include "runtime/error.h"

#include <algorithm>
#include <set>

namespace graft {
namespace {

template <size_t Index = 0>
Op opNamed(std::string_view name) {
  if constexpr (Index < std::variant_size_v<Op>) {
    using Kind = std::variant_alternative_t<Index, Op>;
    return Kind::mnemonic == name && name != op::Scalar::mnemonic ? Kind{}
                                                                  : opNamed<Index + 1>(name);
  } else {
    if (const auto kind = parseScalarOp(name))
      return op::Scalar{*kind};
    fail("there is no op '{}'", name);
  }
}

/// A constant's spelling comes before its type, which says how to read it.
struct Literal {
  std::optional<op::Constant::Random> random;
  std::optional<std::string> bytes;
  std::vector<std::string_view> numbers;
  bool fills = false;

  op::Constant as(const Type& type) const {
    if (type.layout != Layout{})
      fail("a constant cannot have a layout");
    if (random || fills)
      computedElementCount(type.shape);
    if (random)
      return {Array::random(type.dtype, type.shape, random->seed, random->low, random->high),
              random};
    if (bytes) {
      const auto raw = std::as_bytes(std::span(*bytes));
      return {Array(type.dtype, type.shape, {raw.begin(), raw.end()})};
    }
    if (!fills && std::ssize(numbers) != type.elements())
      fail("{} has {} elements, but {} are listed", toString(type), type.elements(),
           numbers.size());
    const auto read = [&]<typename Number>(Number (Tokens::*next)()) {
      std::vector<Number> values;
      for (std::string_view number : numbers)
        values.push_back((Tokens(number).*next)());
      return values;
    };
    const Shape shape = fills ? Shape{} : type.shape;
    if (isFloat(type.dtype))
      return {Array::fromReals(type.dtype, shape, read(&Tokens::real)).broadcastTo(type.shape)};
    const Array array = Array::fromIntegers(type.dtype, shape, read(&Tokens::integer));
    if (array.integers() != read(&Tokens::integer))
      fail("a number does not fit in {}", toString(type.dtype));
    return {array.broadcastTo(type.shape)};
  }
};

class Parser {
public:
  explicit Parser(std::string_view text) : tokens_(text) {}

  int64_t line() const { return statementLine_.value_or(tokens_.line()); }

  Module module() {
    if (!tokens_.acceptWord("graft"))
      fail("this is not Graft's text IR, which starts with 'graft {}'", textFormatVersion);
    if (const int64_t version = tokens_.integer(); version != textFormatVersion)
      fail("this is version {} of the text IR, and this Graft reads version {}", version,
           textFormatVersion);
    while (!tokens_.atEnd()) {
      if (tokens_.acceptWord("entry")) {
        std::string name = tokens_.quoted();
        module_.entries.push_back({std::move(name), graph(false)});
      } else if (tokens_.acceptWord("parameter")) {
        state(true);
      } else if (tokens_.acceptWord("state")) {
        state(false);
      } else if (tokens_.acceptWord("metadata")) {
        metadata();
      } else {
        tokens_.unexpected("'entry', 'state', 'parameter' or 'metadata'");
      }
    }
    return std::move(module_);
  }

private:
  using Names = std::unordered_map<std::string_view, Value*>;

  void metadata() {
    const std::string key = tokens_.quoted();
    tokens_.expect('=');
    if (!module_.metadata.emplace(key, tokens_.quoted()).second)
      fail("metadata {} is given twice", quote(key));
  }

  void state(bool trainable) {
    const int64_t line = tokens_.line();
    const std::string name = tokens_.quoted();
    tokens_.expect('=');
    const Literal value = literal();
    tokens_.expect(':');
    const Type declared = type();
    statementLine_ = line;
    if (!module_.states.emplace(name, State{value.as(declared), trainable}).second)
      fail("there are two states named '{}'", name);
    statementLine_.reset();
  }

  Graph graph(bool isRegion) {
    Graph result;
    Names names;
    tokens_.expect('{');
    while (!tokens_.accept('}'))
      statement(result, names, isRegion);
    return result;
  }

  void statement(Graph& into, Names& names, bool inRegion) {
    const int64_t line = tokens_.line();
    std::vector<std::string_view> results;
    if (tokens_.peek() == '%')
      tokens_.list('=', [&] { results.push_back(valueName()); });
    Op op = opNamed(tokens_.word());
    Values operands;
    if (tokens_.accept('('))
      tokens_.list(')', [&] {
        const std::string_view name = valueName();
        if (!names.contains(name))
          fail("%{} is not defined", name);
        operands.push_back(names[name]);
      });
    const Literal value = std::holds_alternative<op::Constant>(op) ? literal() : Literal{};
    std::visit([&](auto& kind) { attributes(kind); }, op);
    if (auto* fused = std::get_if<op::Fused>(&op)) {
      if (inRegion || !tokens_.acceptWord("region"))
        tokens_.unexpected(inRegion ? "no region inside a region" : "'region'");
      fused->region = std::make_shared<Graph>(graph(true));
    }
    Types types;
    if (tokens_.accept(':'))
      do
        types.push_back(type());
      while (tokens_.accept(','));
    std::string source = tokens_.acceptWord("from") ? tokens_.quoted() : "";

    statementLine_ = line;
    giveType(op, value, types);
    const Node* node = into.addNode(std::move(op), std::move(operands), std::move(source));
    bindResults(*node, results, types, names);
    statementLine_.reset();
  }

  /// Ops without operands take their type from the text.
  static void giveType(Op& op, const Literal& value, const Types& types) {
    const auto only = [&]() -> const Type& {
      if (types.size() != 1)
        fail("{} needs a type, such as ': f32[1,3]'", mnemonicOf(op));
      return types[0];
    };
    if (auto* input = std::get_if<op::Input>(&op))
      input->type = only();
    else if (auto* read = std::get_if<op::Read>(&op))
      read->type = only();
    else if (std::holds_alternative<op::Constant>(op))
      op = value.as(only());
  }

  static void bindResults(const Node& node, const std::vector<std::string_view>& results,
                          const Types& types, Names& names) {
    if (results.size() != node.results.size() || (!types.empty() && types.size() != results.size()))
      fail("{} has {} result(s)", node.describe(), node.results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      if (!names.emplace(results[i], node.result(i)).second)
        fail("%{} is defined twice", results[i]);
      if (types.empty())
        continue;
      if (!types[i].matches(node.result(i)->type))
        fail("{} gives {}, not {}", node.describe(), toString(node.result(i)->type),
             toString(types[i]));
      node.result(i)->type = types[i];
    }
  }

  void attributes(auto& kind) {
    std::set<std::string_view> given;
    if (tokens_.accept('{'))
      tokens_.list('}', [&] {
        const std::string_view key = tokens_.word();
        if (given.contains(key))
          fail("attribute '{}' is given twice", key);
        tokens_.expect('=');
        const auto readIfNamed = [&](std::string_view name, auto& field) {
          if (name == key && given.insert(name).second)
            read(field);
        };
        kind.fields(readIfNamed);
        if (!given.contains(key))
          fail("this op has no attribute '{}'", key);
      });
    const auto require = [&](std::string_view name, const auto& /*field*/) {
      if (!given.contains(name) && !isOptionalAttribute(name))
        tokens_.unexpected(fmt::format("attribute '{}' of {}", name, kind.mnemonic));
    };
    kind.fields(require);
  }

  void read(int64_t& value) { value = tokens_.integer(); }
  void read(bool& value) {
    value = tokens_.acceptWord("true");
    if (!value && !tokens_.acceptWord("false"))
      tokens_.unexpected("true or false");
  }
  void read(double& value) { value = tokens_.real(); }
  void read(std::string& value) { value = tokens_.quoted(); }
  void read(DType& value) {
    const std::string_view name = tokens_.word();
    const auto dtype = parseDType(name);
    if (!dtype)
      fail("there is no element type '{}'", name);
    value = *dtype;
  }
  void read(op::Combiner& value) {
    for (op::Combiner combiner : {op::Combiner::Sum, op::Combiner::Max, op::Combiner::Min,
                                  op::Combiner::Product, op::Combiner::Replace})
      if (tokens_.acceptWord(toString(combiner))) {
        value = combiner;
        return;
      }
    tokens_.unexpected("a combiner, such as 'sum' or 'max'");
  }
  template <typename Element>
  void read(std::vector<Element>& values) {
    tokens_.expect('[');
    tokens_.list(']', [&] { read(values.emplace_back()); });
  }

  Type type() {
    Type result;
    read(result.dtype);
    read(result.shape);
    elementCount(result.shape);
    if (tokens_.accept('<')) {
      while (tokens_.peek() != '/' && tokens_.peek() != '>') {
        result.layout.order.push_back(tokens_.integer());
        tokens_.accept(',');
      }
      if (tokens_.accept('/'))
        result.layout.multiple = tokens_.integer();
      tokens_.expect('>');
    }
    return result;
  }

  Literal literal() {
    Literal result;
    if (tokens_.acceptWord("random")) {
      tokens_.expect('(');
      const uint64_t seed = tokens_.unsignedInteger();
      tokens_.expect(',');
      const double low = tokens_.real();
      tokens_.expect(',');
      result.random = {seed, low, tokens_.real()};
      tokens_.expect(')');
    } else if (tokens_.acceptWord("hex")) {
      result.bytes = fromHex(tokens_.quoted());
    } else if (tokens_.accept('[')) {
      tokens_.list(']', [&] { result.numbers.push_back(tokens_.word()); });
    } else {
      result.numbers = {tokens_.word()};
      result.fills = true;
    }
    return result;
  }

  std::string_view valueName() {
    tokens_.expect('%');
    return tokens_.word();
  }

  Tokens tokens_;
  Module module_;
  std::optional<int64_t> statementLine_; ///< Set while a whole statement is at fault.
};

} // namespace

Module parseModule(std::string_view text, std::string_view fileName) {
  Parser parser(text);
  Module module;
  try {
    module = parser.module();
  } catch (const Error& error) {
    fail("{}:{}: {}", fileName, parser.line(), error.what());
  }
  try {
    verify(module);
  } catch (const Error& error) {
    fail("{}: {}", fileName, error.what());
  }
  return module;
}

} // namespace graft
