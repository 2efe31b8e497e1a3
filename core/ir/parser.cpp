#include "core/ir/parser.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "core/ir/expr_parser.h"
#include "core/ir/printer.h"
#include "core/ir/traverse.h"
#include "core/ir/verifier.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

class Parser {
 public:
  explicit Parser(const SourceFile& source) : tokens_(source.text, true) {}

  Program parse() {
    header();
    while (!tokens_.at_end()) {
      if (!declaration()) program_.body.push_back(statement());
    }
    return std::move(program_);
  }

 private:
  Expr expr() { return parse_loop_expr(tokens_, scope_); }
  const Token& name() { return tokens_.expect(Token::Kind::Name, "a name"); }
  /// Keywords are not reserved, so a word on the next line is the start of another statement.
  bool attribute(std::string_view word) { return tokens_.on_same_line() && tokens_.accept(word); }
  bool at_store() const { return tokens_.peek().kind == Token::Kind::Name && tokens_.peek(1).text == "["; }
  Origin origin_since(SourceRange start) const { return source_origin(start.through(tokens_.previous().where)); }

  Scalar literal(Type type) {
    const SourceRange start = tokens_.peek().where;
    const Expr value = expr();
    if (value->op != Op::Const || value->type != type) {
      throw refusal(start.through(tokens_.previous().where), "expected a literal of type {}", to_string(type));
    }
    return value->value;
  }
  int integer() { return literal(types::i32).as<int>(); }

  void header() {
    if (!tokens_.accept("stepwell") || !tokens_.accept("-") || !tokens_.accept("loop")) {
      throw refusal({1, 1, 1, 1}, "this is not a .loop file")
          .help(fmt::format("its first line should be 'stepwell-loop {} next PASS'", loop_format_version));
    }
    const Token& version = tokens_.expect(Token::Kind::Number, "the format's version");
    if (version.text != std::to_string(loop_format_version)) {
      throw refusal(version.where, "this file has format version {}, and this Stepwell reads version {}", version.text,
                    loop_format_version)
          .help("open it with the Stepwell that wrote it, or a later one");
    }
    if (!attribute("next")) return;
    program_.next_pass = name().text;
    while (tokens_.on_same_line()) program_.next_pass += tokens_.next().text;
  }

  bool declaration() {
    if (at_store()) return false;
    const SourceRange start = tokens_.peek().where;
    if (tokens_.accept("const")) {
      constant_declaration(start);
    } else if (tokens_.accept("param")) {
      const auto [token, type] = external_name();
      tokens_.expect("=");
      const Scalar value = literal(type);
      std::string other_name = alias();
      program_.params.push_back({scope_.declare_var(token, type), value, origin_since(start), std::move(other_name)});
    } else if (tokens_.at("input") || tokens_.at("output") || tokens_.at("inout")) {
      argument(start);
    } else if (tokens_.accept("kernel")) {
      kernel(start);
    } else {
      return false;
    }
    return true;
  }

  /// `name: type`, for something that the command line refers to by name.
  std::pair<Token, Type> external_name() {
    const Token& token = name();
    if (!external_names_.insert(token.text).second) throw refusal(token.where, "{} is declared twice", token.text);
    tokens_.expect(":");
    return {token, parse_loop_type(tokens_)};
  }

  std::string alias() {
    if (!attribute("alias")) return "";
    const Token& token = name();
    if (!external_names_.insert(token.text).second) throw refusal(token.where, "{} is declared twice", token.text);
    return std::string(token.text);
  }

  std::string launch_attributes() {
    return attribute("attributes") ? tokens_.expect(Token::Kind::String, "attributes in quotes").string_value() : "";
  }

  void constant_declaration(SourceRange start) {
    const auto [token, type] = external_name();
    tokens_.expect("=");
    Constant fixed{std::string(token.text), literal(type)};
    if (attribute("in")) {
      tokens_.expect("{");
      tokens_.list_until("}", [&] { fixed.choices.push_back(literal(fixed.value.type)); });
    }
    fixed.origin = origin_since(start);
    program_.constants.push_back(std::move(fixed));
  }

  void argument(SourceRange start) {
    const std::string_view keyword = tokens_.next().text;
    const auto [token, type] = external_name();
    Argument argument{.direction = keyword == "input"    ? Direction::Input
                                   : keyword == "output" ? Direction::Output
                                                         : Direction::InOut};
    tokens_.expect("[");
    tokens_.list_until("]", [&] { argument.extents.push_back(expr()); });
    if (attribute("from")) argument.file = tokens_.expect(Token::Kind::String, "a file name in quotes").string_value();
    argument.overwritten = attribute("overwritten");
    argument.alias = alias();
    argument.buffer = scope_.declare_buffer(token, type);
    argument.origin = origin_since(start);
    program_.arguments.push_back(std::move(argument));
  }

  void kernel(SourceRange start) {
    LoopScope host_scope = std::exchange(scope_, LoopScope());
    Kernel kernel{.name = std::string(name().text)};
    tokens_.expect("(");
    tokens_.list_until(")", [&] { kernel_parameter(kernel); });
    tokens_.expect("block");
    const SourceRange block_start = tokens_.peek().where;
    const Dim3 block = triple();
    for (int axis = 0; axis < 3; ++axis) {
      if (block[axis]->op != Op::Const || block[axis]->type != types::i32) {
        throw refusal(block_start, "a kernel's block is three numbers, with 0 for one known only at run time");
      }
      kernel.block[axis] = block[axis]->value.as<int>();
    }
    kernel.origin = origin_since(start);
    kernel.body = body(scope_.mark());
    program_.kernels.push_back(std::move(kernel));
    scope_ = std::move(host_scope);
  }

  void kernel_parameter(Kernel& kernel) {
    const Token& token = name();
    tokens_.expect(":");
    const bool read_only = tokens_.accept("const");
    const Type type = parse_loop_type(tokens_);
    if (read_only || tokens_.at("[")) {
      tokens_.expect("[");
      tokens_.expect("]");
      kernel.buffers.push_back({scope_.declare_buffer(token, type), read_only});
    } else if (kernel.buffers.empty()) {
      kernel.scalars.push_back(scope_.declare_var(token, type));
    } else {
      throw refusal(token.where, "a kernel's scalars come before its buffers");
    }
  }

  /// `(x, y, z)`; axes left out are 1.
  Dim3 triple() {
    Dim3 values = {1, 1, 1};
    size_t axis = 0;
    tokens_.expect("(");
    tokens_.list_until(")", [&] { values[next_axis(axis)] = expr(); });
    return values;
  }

  size_t next_axis(size_t& axis) const {
    if (axis == 3) throw refusal(tokens_.peek().where, "there are only three axes");
    return axis++;
  }

  Expr bracketed() {
    tokens_.expect("(");
    Expr value = expr();
    tokens_.expect(")");
    return value;
  }

  /// `scope` marks the names from before the statement's head declared its own.
  Block body(size_t scope) {
    const TokenStream::Nesting nesting(tokens_);
    const SourceRange open = tokens_.expect("{").where;
    Block block;
    while (!tokens_.accept("}")) {
      if (tokens_.at_end()) throw refusal(open, "this '{{' is never closed");
      block.push_back(statement());
    }
    scope_.release(scope);
    return block;
  }

  Stmt statement() {
    using Rule = Stmt (Parser::*)(const Token&);
    static constexpr std::pair<std::string_view, Rule> rules[] = {{"let", &Parser::let},
                                                                  {"alloc", &Parser::allocate},
                                                                  {"shared", &Parser::allocate},
                                                                  {"register", &Parser::allocate},
                                                                  {"device", &Parser::allocate},
                                                                  {"for", &Parser::loop},
                                                                  {"if", &Parser::branch},
                                                                  {"produce", &Parser::produce},
                                                                  {"require", &Parser::require},
                                                                  {"assume", &Parser::assume},
                                                                  {"gpu", &Parser::region},
                                                                  {"threads", &Parser::threads},
                                                                  {"barrier", &Parser::barrier},
                                                                  {"launch", &Parser::launch},
                                                                  {"copy", &Parser::copy},
                                                                  {"pool", &Parser::allocate},
                                                                  {"atomic", &Parser::atomic},
                                                                  {"prefetch", &Parser::prefetch},
                                                                  {"semaphore", &Parser::semaphore},
                                                                  {"acquire", &Parser::signal},
                                                                  {"release", &Parser::signal},
                                                                  {"fork", &Parser::fork},
                                                                  {"task_list", &Parser::fork},
                                                                  {"task", &Parser::task},
                                                                  {"parallel_for", &Parser::task}};
    if (at_store()) return store(tokens_.next());
    for (const auto& [keyword, rule] : rules) {
      if (tokens_.at(keyword)) return (this->*rule)(tokens_.next());
    }
    std::vector<std::string> keywords;
    for (const auto& rule : rules) keywords.emplace_back(rule.first);
    throw refusal(tokens_.peek().where, "expected a statement, found '{}'", tokens_.peek().text)
        .help(did_you_mean(tokens_.peek().text, keywords));
  }

  Store destination(const Token& target) {
    Store store{scope_.buffer(target)};
    tokens_.expect("[");
    tokens_.list_until("]", [&] { store.indices.push_back(expr()); });
    return store;
  }

  Stmt atomic(const Token& keyword) {
    Store store = destination(name());
    std::string_view spelling = tokens_.peek().text;
    const bool is_one_token = spelling.ends_with('=');
    spelling.remove_suffix(is_one_token ? 1 : 0);
    store.atomic = find_infix_op(spelling) ? find_infix_op(spelling) : find_called_op(spelling);
    if (!store.atomic || !is_atomic_op(*store.atomic)) throw tokens_.unexpected("an operation such as +=, &= or max=");
    tokens_.next();
    if (!is_one_token) tokens_.expect("=");
    store.value = expr();
    return {origin_since(keyword.where), std::move(store)};
  }

  Stmt store(const Token& target) {
    Store store = destination(target);
    tokens_.expect("=");
    store.value = expr();
    return {origin_since(target.where), std::move(store)};
  }

  Stmt let(const Token& keyword) {
    const Token& token = name();
    tokens_.expect("=");
    const Expr value = expr();
    return {origin_since(keyword.where), Let{scope_.declare_var(token, value->type), value}};
  }

  static Memory memory_named(std::string_view word) {
    if (word == "shared") return Memory::Shared;
    if (word == "register") return Memory::Register;
    return word == "pool" ? Memory::Pool : word == "device" ? Memory::Device : Memory::Auto;
  }

  std::vector<StoredDimension> layout() {
    std::vector<StoredDimension> dimensions;
    tokens_.expect("(");
    tokens_.list_until(")", [&] {
      dimensions.push_back(
          {integer(), tokens_.accept("align") ? integer() : 1, tokens_.accept("fold") ? integer() : 0});
    });
    return dimensions;
  }

  Stmt allocate(const Token& keyword) {
    Allocate allocate{.memory = memory_named(keyword.text)};
    const Token& token = name();
    tokens_.expect(":");
    const Type type = parse_loop_type(tokens_);
    tokens_.expect("[");
    tokens_.list_until("]", [&] {
      const Expr first = tokens_.accept("?") ? Expr() : expr();
      allocate.shape.push_back(!first ? Range() : tokens_.accept("..") ? Range{first, expr()} : Range{0, first});
    });
    allocate.is_reduction = attribute("reduction");
    if (attribute("async")) {
      tokens_.expect("(");
      allocate.async_slots = tokens_.accept("all") ? Allocate::unlimited_slots : integer();
      tokens_.expect(")");
    }
    if (attribute("layout")) allocate.layout = layout();
    if (attribute("in")) {
      allocate.wanted = memory_named(tokens_.peek().text);
      if (allocate.wanted == Memory::Auto) throw tokens_.unexpected("shared, register or pool");
      tokens_.next();
    }
    if (attribute("per")) {
      allocate.scope = tokens_.accept("warp") ? Scope::Warp : Scope::Thread;
      if (allocate.scope == Scope::Thread) tokens_.expect("thread");
    }
    if (attribute("at")) allocate.offset = expr();
    if (attribute("live")) {
      const int first = integer();
      tokens_.expect("..");
      allocate.live = {first, integer()};
    }
    allocate.buffer = scope_.declare_buffer(token, type);
    return {origin_since(keyword.where), std::move(allocate)};
  }

  LoopRequest request() {
    if (tokens_.accept("requested")) return {};
    LoopRequest request{.joins_outer = tokens_.accept("jointly")};
    request.is_settled = tokens_.accept("awaits");
    if (request.is_settled || tokens_.accept("wants")) {
      request.processor = parse_processor(tokens_.peek().text);
      if (!request.processor) throw tokens_.unexpected("sequential, or an axis such as block.x or thread.y");
      tokens_.next();
    }
    if (tokens_.accept("map")) request.map = function_of(request.argument);
    if (tokens_.accept("bound")) request.bound = function_of(request.argument);
    request.attributes = launch_attributes();
    return request;
  }

  /// `(name: expression)`, where the name stands for `argument`.
  Expr function_of(Var& argument) {
    tokens_.expect("(");
    LoopScope own;
    const Var var = own.declare_var(name(), types::i32);
    if (!argument) argument = var;
    tokens_.expect(":");
    const Expr value = parse_loop_expr(tokens_, own);
    tokens_.expect(")");
    return substitute(value, {{var, argument}});
  }

  /// What follows `on`.
  void place(For& loop) {
    if (tokens_.accept("cores")) {
      loop.kind = LoopKind::Cores;
      return;
    }
    loop.on_lanes = tokens_.at("lanes");
    const Processor processor = parse_processor(loop.on_lanes ? "thread.x" : tokens_.peek().text).value_or(Processor());
    if (processor.kind == LoopKind::Serial) throw tokens_.unexpected("an axis such as block.x or thread.y");
    tokens_.next();
    loop.kind = processor.kind;
    loop.axis = processor.axis;
  }

  Stmt loop(const Token& keyword) {
    const Token& token = name();
    tokens_.expect("in");
    For loop{.range = {expr()}};
    tokens_.expect("..");
    loop.range.end = expr();
    if (tokens_.accept("unrolled")) {
      loop.kind = LoopKind::Unrolled;
    } else if (tokens_.accept("vectorized")) {
      loop.kind = LoopKind::Vectorized;
    } else if (tokens_.accept("parallel")) {
      loop.kind = LoopKind::Parallel;
    } else if (tokens_.accept("on")) {
      place(loop);
    }
    if (!tokens_.at("{")) loop.request = std::make_shared<const LoopRequest>(request());
    const Origin origin = origin_since(keyword.where);
    const size_t scope = scope_.mark();
    loop.var = scope_.declare_var(token, types::i32);
    loop.body = body(scope);
    return {origin, std::move(loop)};
  }

  Stmt branch(const Token& keyword) {
    If branch{expr()};
    const Origin origin = origin_since(keyword.where);
    branch.then_body = body(scope_.mark());
    if (!at_store() && tokens_.accept("else")) branch.else_body = body(scope_.mark());
    return {origin, std::move(branch)};
  }

  Stmt produce(const Token& keyword) {
    Produce produce{scope_.buffer(name())};
    while (tokens_.accept(",")) produce.siblings.push_back(scope_.buffer(name()));
    if (tokens_.accept("holds")) {
      tokens_.expect("[");
      tokens_.list_until("]", [&] {
        const Expr begin = expr();
        tokens_.expect("..");
        produce.holds.push_back({begin, expr()});
      });
    }
    for (bool more = tokens_.accept("along"); more; more = tokens_.accept(",")) produce.slides_along.push_back(expr());
    const size_t scope = scope_.mark();
    if (tokens_.accept("over")) {
      tokens_.expect("[");
      int dimension = 0;
      tokens_.list_until("]", [&] {
        if (!tokens_.accept("_")) {
          const Var begin = scope_.declare_var(name(), types::i32);
          tokens_.expect("..");
          produce.pending.push_back({dimension, begin, scope_.declare_var(name(), types::i32)});
        }
        ++dimension;
      });
    }
    const Origin origin = origin_since(keyword.where);
    produce.body = body(scope);
    return {origin, std::move(produce)};
  }

  Stmt require(const Token& keyword) {
    Require require{expr()};
    tokens_.expect(",");
    require.message = tokens_.expect(Token::Kind::String, "a message in quotes").string_value();
    while (tokens_.accept(",")) require.values.push_back(expr());
    return {origin_since(keyword.where), std::move(require)};
  }

  Stmt assume(const Token& keyword) {
    const Assume assume{expr()};
    return {origin_since(keyword.where), assume};
  }

  Stmt region(const Token& keyword) {
    GpuRegion region{std::string(name().text)};
    if (tokens_.accept("block")) region.block = triple();
    if (tokens_.accept("shared")) region.shared_bytes = bracketed();
    if (tokens_.accept("pool")) region.pool_bytes = bracketed();
    region.attributes = launch_attributes();
    const Origin origin = origin_since(keyword.where);
    region.body = body(scope_.mark());
    return {origin, std::move(region)};
  }

  Stmt threads(const Token& keyword) {
    ThreadBody threads{.extents = {1, 1, 1}};
    std::array<const Token*, 3> names = {};
    size_t count = 0;
    tokens_.expect("(");
    tokens_.list_until(")", [&] {
      const size_t axis = next_axis(count);
      if (tokens_.peek(1).text != "<" && tokens_.accept("_")) return;
      names[axis] = &name();
      tokens_.expect("<");
      threads.extents[axis] = expr();
    });
    const Origin origin = origin_since(keyword.where);
    const size_t scope = scope_.mark();
    for (int axis = 0; axis < 3; ++axis) {
      if (names[axis] != nullptr) threads.vars[axis] = scope_.declare_var(*names[axis], types::i32);
    }
    threads.body = body(scope);
    return {origin, std::move(threads)};
  }

  Stmt barrier(const Token& keyword) {
    const Barrier barrier{attribute("shared"), attribute("global")};
    return {origin_since(keyword.where), barrier};
  }

  Stmt launch(const Token& keyword) {
    Launch launch{std::string(name().text)};
    tokens_.expect("(");
    tokens_.list_until(")", [&] {
      if (scope_.is_buffer(tokens_.peek().text) && !at_store()) {
        launch.buffers.push_back(scope_.buffer(tokens_.next()));
      } else {
        launch.scalars.push_back(expr());
      }
    });
    tokens_.expect("grid");
    launch.grid = triple();
    tokens_.expect("block");
    launch.block = triple();
    launch.shared_bytes = attribute("shared") ? bracketed() : Expr(0);
    if (attribute("pool")) launch.pool_bytes = bracketed();
    launch.attributes = launch_attributes();
    return {origin_since(keyword.where), std::move(launch)};
  }

  Stmt copy(const Token& keyword) {
    Copy copy{scope_.buffer(name())};
    tokens_.expect("->");
    copy.to = scope_.buffer(name());
    return {origin_since(keyword.where), std::move(copy)};
  }

  std::vector<Expr> bracketed_list() {
    std::vector<Expr> values;
    tokens_.expect("(");
    tokens_.list_until(")", [&] { values.push_back(expr()); });
    return values;
  }

  int bracketed_integer() {
    tokens_.expect("(");
    const int value = integer();
    tokens_.expect(")");
    return value;
  }

  Stmt prefetch(const Token& keyword) {
    if (!at_store()) return prefetch_request(keyword);
    const Store element = destination(name());
    Prefetch prefetch{load(element.buffer, element.indices)};
    if (attribute("extents")) prefetch.extents = bracketed_list();
    if (attribute("strides")) prefetch.strides = bracketed_list();
    if (attribute("after")) prefetch.after = bracketed();
    if (attribute("line")) prefetch.line_bytes = bracketed_integer();
    return {origin_since(keyword.where), std::move(prefetch)};
  }

  Stmt prefetch_request(const Token& keyword) {
    PrefetchRequest request;
    const auto quoted_after = [&](const char* word) {
      tokens_.expect(word);
      return tokens_.expect(Token::Kind::String, "a loop's name in quotes").string_value();
    };
    if (tokens_.peek().kind == Token::Kind::String) {
      request.names = {tokens_.next().string_value(), quoted_after("at"), quoted_after("from")};
    } else {
      request.buffer = scope_.buffer(name());
      tokens_.expect("from");
      request.from = expr();
    }
    tokens_.expect("ahead");
    request.offset = expr();
    const auto* word = std::ranges::find(prefetch_bounds_words, tokens_.peek().text);
    if (word == prefetch_bounds_words.end()) throw tokens_.unexpected("guarded, clamped or unchecked");
    tokens_.next();
    request.bounds = static_cast<PrefetchBounds>(word - prefetch_bounds_words.begin());
    return {origin_since(keyword.where), std::move(request)};
  }

  Stmt semaphore(const Token& keyword) {
    const Token& token = name();
    tokens_.expect("=");
    const Expr initial = expr();
    return {origin_since(keyword.where), Semaphore{scope_.declare_buffer(token, types::i32), initial}};
  }

  Acquire counted_semaphore() { return {scope_.buffer(name()), bracketed()}; }

  Stmt signal(const Token& keyword) {
    const Acquire counted = counted_semaphore();
    if (keyword.text == "acquire") return {origin_since(keyword.where), counted};
    return {origin_since(keyword.where), Release{counted.semaphore, counted.count}};
  }

  Stmt fork(const Token& keyword) { return {source_origin(keyword.where), Fork{body(scope_.mark())}}; }

  Closure closure() {
    Closure closure;
    tokens_.expect("(");
    tokens_.list_until(")", [&] {
      const Token& token = name();
      scope_.is_buffer(token.text) ? closure.buffers.push_back(scope_.buffer(token))
                                   : closure.scalars.push_back(scope_.var(token));
    });
    if (tokens_.accept("min_threads")) closure.min_threads = bracketed_integer();
    return closure;
  }

  Stmt task(const Token& keyword) {
    Task task{std::string(name().text)};
    const Token* index = nullptr;
    if (tokens_.accept("(")) {
      index = &name();
      tokens_.expect("in");
      task.range.begin = expr();
      tokens_.expect("..");
      task.range.end = expr();
      tokens_.expect(")");
    }
    task.is_serial = tokens_.accept("serial");
    if (tokens_.accept("acquires")) {
      tokens_.expect("(");
      tokens_.list_until(")", [&] { task.gates.push_back(counted_semaphore()); });
    }
    if (tokens_.accept("captures")) task.closure = closure();
    const Origin origin = origin_since(keyword.where);
    const size_t scope = scope_.mark();
    if (index != nullptr) task.var = scope_.declare_var(*index, types::i32);
    task.body = body(scope);
    return {origin, std::move(task)};
  }

  TokenStream tokens_;
  LoopScope scope_;
  std::unordered_set<std::string_view> external_names_;
  Program program_;
};

}  // namespace

Program parse_loop(const SourceFile& source) {
  Program program = Parser(source).parse();
  try {
    verify(program);
  } catch (Error& error) {
    error.kind = ErrorKind::Refused;
    throw;
  }
  return program;
}

}  // namespace stepwell
