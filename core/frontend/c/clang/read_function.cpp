// From Clang's tree to Stepwell's. Nothing is refused here, since code outside the region may hold anything.

#include <clang/AST/ASTContext.h>
#include <clang/AST/Expr.h>
#include <clang/AST/Stmt.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>

#include <map>

#include "core/frontend/c/clang/reader.h"
#include "core/ir/lexer.h"
#include "core/support/limits.h"

namespace stepwell::c {
namespace {

using Kind = Node::Kind;
using llvm::dyn_cast;

std::optional<Op> operation_of(clang::BinaryOperatorKind kind) {
  const std::string_view spelling = clang::BinaryOperator::getOpcodeStr(kind);
  return find_infix_op(spelling);
}

/// For a message.
std::string name_of(const clang::Stmt& stmt) {
  switch (stmt.getStmtClass()) {
    case clang::Stmt::DoStmtClass: return "a do … while loop";
    case clang::Stmt::BreakStmtClass: return "break";
    case clang::Stmt::ContinueStmtClass: return "continue";
    case clang::Stmt::GotoStmtClass:
    case clang::Stmt::IndirectGotoStmtClass: return "goto";
    case clang::Stmt::SwitchStmtClass: return "switch";
    case clang::Stmt::GCCAsmStmtClass: return "asm";
    case clang::Stmt::StringLiteralClass: return "a string";
    case clang::Stmt::BinaryConditionalOperatorClass: return "?: with no middle operand";
    case clang::Stmt::StmtExprClass: return "a statement expression";
    case clang::Stmt::CompoundLiteralExprClass: return "a compound literal";
    case clang::Stmt::UnaryExprOrTypeTraitExprClass: return "sizeof of a variable-length array";
    default: return std::string("this construct (") + stmt.getStmtClassName() + ")";
  }
}

const clang::VarDecl* variable_named_by(const clang::Stmt* stmt) {
  const auto* expr = dyn_cast<clang::Expr>(stmt);
  const auto* name = expr != nullptr ? dyn_cast<clang::DeclRefExpr>(expr->IgnoreParens()) : nullptr;
  return name != nullptr ? dyn_cast<clang::VarDecl>(name->getDecl()) : nullptr;
}

bool is_only_read(const clang::VarDecl& variable, const clang::Stmt* body) {
  int other_uses = 0;
  for_each_part(body, [&](const clang::Stmt& stmt) {
    const auto* cast = dyn_cast<clang::ImplicitCastExpr>(&stmt);
    if (cast != nullptr && variable_named_by(cast->getSubExpr()) == &variable) --other_uses;
    if (llvm::isa<clang::DeclRefExpr>(stmt) && variable_named_by(&stmt) == &variable) ++other_uses;
  });
  return other_uses == 0;
}

bool has_assignment(const clang::Expr& expr) {
  bool found = false;
  for_each_part(&expr, [&](const clang::Stmt& part) {
    const auto* unary = dyn_cast<clang::UnaryOperator>(&part);
    const auto* binary = dyn_cast<clang::BinaryOperator>(&part);
    found |= (unary != nullptr && unary->isIncrementDecrementOp()) || (binary != nullptr && binary->isAssignmentOp());
  });
  return found;
}

class Reader {
 public:
  Reader(const clang::FunctionDecl& declaration, Function& function)
      : declaration_(declaration), context_(declaration.getASTContext()), function_(function) {}

  void run() {
    function_.name = declaration_.getNameAsString();
    for (const clang::ParmVarDecl* parameter : declaration_.parameters()) {
      function_.parameters.push_back(&variable(*parameter));
    }
    if (const CType* returned = type(declaration_.getReturnType());
        returned->kind == CType::Kind::Number && !declaration_.isMain()) {
      function_.result = &function_.variables.emplace_back(
          Variable{"result", Variable::Kind::Global, returned, where(declaration_.getLocation())});
    }
    function_.body = read(declaration_.getBody());
    suggest_arguments();
  }

 private:
  [[nodiscard]] SourceRange where(const clang::SourceRange& range) const {
    return locate(context_.getSourceManager(), range);
  }

  [[nodiscard]] std::optional<Type> number_type(clang::QualType type) const {
    if (type.isVolatileQualified()) return std::nullopt;
    if (type->isBooleanType()) return types::boolean;
    if (type->isFloat16Type()) return types::f16;
    if (type->isSpecificBuiltinType(clang::BuiltinType::Float)) return types::f32;
    if (type->isSpecificBuiltinType(clang::BuiltinType::Double)) return types::f64;
    if (!type->isIntegerType() || type->isBitIntType() || context_.getTypeSize(type) > 64) return std::nullopt;
    return Type{type->isSignedIntegerOrEnumerationType() ? TypeKind::Int : TypeKind::UInt,
                static_cast<uint8_t>(context_.getTypeSize(type))};
  }

  const CType* type(clang::QualType written) {
    // It must be the very type that it copies, for that has its extents already.
    if (llvm::isa<clang::TypeOfExprType>(written)) return type(written.getSingleStepDesugaredType(context_));
    const auto [known, fresh] = types_.try_emplace(written.getAsOpaquePtr());
    if (!fresh) return known->second;
    if (++depth_ > limits::nesting) throw too_deep(where(declaration_.getLocation()));
    CType& result = function_.types.emplace_back(CType{.spelling = written.getAsString()});
    known->second = &result;
    if (const std::optional<Type> number = number_type(written)) {
      result.kind = CType::Kind::Number;
      result.number = *number;
    } else if (const clang::ArrayType* array = context_.getAsArrayType(written)) {
      result.kind = CType::Kind::Array;
      result.element = type(array->getElementType());
      if (const auto* fixed = dyn_cast<clang::ConstantArrayType>(array)) {
        result.extent = number_node(Scalar::from_integer(types::i64, fixed->getSExtSize()), {});
      } else if (const auto* varying = dyn_cast<clang::VariableArrayType>(array); varying && varying->getSizeExpr()) {
        const auto kept = typedef_extents_.find(varying->getSizeExpr());
        result.extent = kept != typedef_extents_.end() ? kept->second : read(varying->getSizeExpr());
      }
    } else if (written->isPointerType()) {
      result.kind = CType::Kind::Pointer;
      result.element = type(written->getPointeeType());
    } else if (written->isVoidType()) {
      result.kind = CType::Kind::Void;
    } else if (written->isStructureType() && !written->isIncompleteType()) {
      read_fields(*written->getAsRecordDecl()->getDefinition(), result);
    }
    --depth_;
    return &result;
  }

  void read_fields(const clang::RecordDecl& record, CType& result) {
    result.kind = CType::Kind::Struct;
    for (const clang::FieldDecl* field : record.fields()) {
      const CType* own =
          field->isBitField() ? &function_.types.emplace_back(CType{.spelling = "bit-field"}) : type(field->getType());
      result.fields.push_back({field_name(*field), own});
    }
  }

  static std::string field_name(const clang::FieldDecl& field) {
    return field.getName().empty() ? fmt::format("field{}", field.getFieldIndex()) : field.getNameAsString();
  }

  Variable& variable(const clang::VarDecl& declared) {
    const auto [known, fresh] = variables_.try_emplace(declared.getCanonicalDecl());
    if (!fresh) return *known->second;
    Variable& result = function_.variables.emplace_back(Variable{.name = declared.getNameAsString()});
    known->second = &result;
    result.where = where(declared.getLocation());
    result.is_const = context_.getBaseElementType(declared.getType()).isConstQualified();
    const auto* parameter = dyn_cast<clang::ParmVarDecl>(&declared);
    result.type = type(parameter != nullptr ? parameter->getOriginalType() : declared.getMostRecentDecl()->getType());
    if (parameter != nullptr) {
      result.kind = Variable::Kind::Parameter;
      return result;
    }
    const clang::Expr* initialiser = declared.getAnyInitializer();
    if (initialiser != nullptr) suggest(result, constant_of(*initialiser), "its initialiser");
    if (declared.hasGlobalStorage()) {
      result.kind = Variable::Kind::Global;
      if (initialiser != nullptr) result.initialiser = read(initialiser);
      if (initialiser == nullptr && declared.isStaticLocal()) {
        result.initialiser = Node{.kind = Kind::List, .where = result.where, .type = result.type};
        suggest(result, Scalar::from_integer(types::i32, 0), "its being static");
      }
      function_.globals.push_back(&result);
    }
    return result;
  }

  [[nodiscard]] std::optional<Scalar> constant_of(const clang::Expr& expr) const {
    const std::optional<Type> number = number_type(expr.getType());
    clang::Expr::EvalResult result;
    if (!number || !expr.EvaluateAsRValue(result, context_) || result.HasSideEffects) return std::nullopt;
    if (result.Val.isInt()) {
      return Scalar::from_integer(*number, static_cast<int64_t>(result.Val.getInt().extOrTrunc(64).getZExtValue()));
    }
    if (!result.Val.isFloat()) return std::nullopt;
    return Scalar::from_real(*number, result.Val.getFloat().convertToDouble());
  }

  static void suggest(Variable& variable, std::optional<Scalar> value, std::string source) {
    if (!value || variable.suggested || variable.type->kind != CType::Kind::Number) return;
    variable.suggested = convert(variable.type->number, *value);
    variable.suggested_by = std::move(source);
  }

  /// Follows locals that keep their first value, as `n` does in `int n = N; kernel(n)`.
  [[nodiscard]] std::optional<Scalar> passed_value(const clang::Expr& argument, const clang::Stmt* caller) const {
    const clang::Expr* expr = &argument;
    for (int hops = 0; hops < 8; ++hops) {
      if (const std::optional<Scalar> value = constant_of(*expr)) return value;
      const clang::VarDecl* passed = variable_named_by(expr->IgnoreParenCasts());
      if (passed == nullptr || !passed->hasInit() || !is_only_read(*passed, caller)) break;
      expr = passed->getInit();
    }
    return std::nullopt;
  }

  void suggest_arguments() {
    for (const clang::Decl* other : context_.getTranslationUnitDecl()->decls()) {
      const auto* caller = dyn_cast<clang::FunctionDecl>(other);
      if (caller == nullptr || !caller->doesThisDeclarationHaveABody()) continue;
      const clang::CallExpr* first = nullptr;
      for_each_part(caller->getBody(), [&](const clang::Stmt& stmt) {
        const auto* call = dyn_cast<clang::CallExpr>(&stmt);
        const clang::FunctionDecl* callee = call != nullptr ? call->getDirectCallee() : nullptr;
        // Later statements are met first.
        if (callee != nullptr && callee->getCanonicalDecl() == declaration_.getCanonicalDecl()) first = call;
      });
      if (first == nullptr) continue;
      for (unsigned i = 0; i < std::min(first->getNumArgs(), declaration_.getNumParams()); ++i) {
        suggest(variable(*declaration_.getParamDecl(i)), passed_value(*first->getArg(i), caller->getBody()),
                fmt::format("the call on line {}", where(first->getSourceRange()).line));
      }
      return;
    }
  }

  Node number_node(Scalar value, SourceRange place) {
    const CType& own = function_.types.emplace_back(CType{CType::Kind::Number, value.type});
    return {.kind = Kind::Number, .where = place, .type = &own, .value = value};
  }

  Node read(const clang::Stmt* stmt) {
    if (stmt == nullptr) return {};
    Node node{.where = where(stmt->getSourceRange())};
    if (++depth_ > limits::nesting) throw too_deep(node.where);
    const auto* expr = dyn_cast<clang::Expr>(stmt);
    if (expr != nullptr) node.type = type(expr->getType());
    node = expr != nullptr ? expression(*expr, std::move(node)) : statement(*stmt, std::move(node));
    --depth_;
    return node;
  }

  Node with(Node node, Kind kind, std::initializer_list<const clang::Stmt*> children) {
    node.kind = kind;
    for (const clang::Stmt* child : children) node.children.push_back(read(child));
    return node;
  }

  Node with_all_children(Node node, Kind kind, const clang::Stmt& stmt) {
    node.kind = kind;
    for (const clang::Stmt* child : stmt.children()) {
      // Each variable of a declaration is a statement of the block, so that its scope is the block.
      Node part = read(child);
      if (!llvm::isa_and_nonnull<clang::DeclStmt>(child)) part = {.children = {std::move(part)}};
      std::ranges::move(part.children, std::back_inserter(node.children));
    }
    return node;
  }

  Node unsupported(Node node, const clang::Stmt& stmt, std::string name) {
    node.text = std::move(name);
    return with_all_children(std::move(node), Kind::Unsupported, stmt);
  }

  Node statement(const clang::Stmt& stmt, Node node) {
    if (llvm::isa<clang::CompoundStmt>(stmt)) return with_all_children(std::move(node), Kind::Block, stmt);
    if (llvm::isa<clang::NullStmt>(stmt)) return node;
    if (const auto* labelled = dyn_cast<clang::LabelStmt>(&stmt)) return read(labelled->getSubStmt());
    if (const auto* hinted = dyn_cast<clang::AttributedStmt>(&stmt)) return read(hinted->getSubStmt());
    if (const auto* group = dyn_cast<clang::DeclStmt>(&stmt)) return declarations(*group, std::move(node));
    if (const auto* branch = dyn_cast<clang::IfStmt>(&stmt)) {
      return with(std::move(node), Kind::If, {branch->getCond(), branch->getThen(), branch->getElse()});
    }
    if (const auto* loop = dyn_cast<clang::ForStmt>(&stmt)) {
      node.text = "for";
      return with(std::move(node), Kind::Loop, {loop->getInit(), loop->getCond(), loop->getInc(), loop->getBody()});
    }
    if (const auto* loop = dyn_cast<clang::WhileStmt>(&stmt)) {
      node.text = "while";
      return with(std::move(node), Kind::Loop, {nullptr, loop->getCond(), nullptr, loop->getBody()});
    }
    if (const auto* exit = dyn_cast<clang::ReturnStmt>(&stmt)) {
      return with(std::move(node), Kind::Return, {exit->getRetValue()});
    }
    return unsupported(std::move(node), stmt, name_of(stmt));
  }

  Node declarations(const clang::DeclStmt& group, Node node) {
    node.kind = Kind::Block;
    for (const clang::Decl* declaration : group.decls()) {
      if (const auto* alias = dyn_cast<clang::TypedefNameDecl>(declaration)) keep_extents(*alias, node.children);
      const auto* declared = dyn_cast<clang::VarDecl>(declaration);
      if (declared == nullptr || declared->hasGlobalStorage()) continue;
      const SourceRange place =
          group.isSingleDecl() ? node.where : where({declared->getLocation(), declared->getEndLoc()});
      node.children.push_back(
          with({.where = place, .variable = &variable(*declared)}, Kind::Declare, {declared->getInit()}));
    }
    return node;
  }

  /// A variable-length typedef has the sizes of the moment that it is declared, so each goes into a local.
  void keep_extents(const clang::TypedefNameDecl& alias, std::vector<Node>& statements) {
    const SourceRange place = where(alias.getSourceRange());
    for (clang::QualType part = alias.getUnderlyingType(); part->isArrayType() || part->isPointerType();) {
      const clang::VariableArrayType* varying = context_.getAsVariableArrayType(part);
      const clang::Expr* size = varying != nullptr ? varying->getSizeExpr() : nullptr;
      if (size != nullptr && !typedef_extents_.contains(size)) {
        const Variable& kept = function_.variables.emplace_back(
            Variable{alias.getNameAsString() + ".extent", Variable::Kind::Local, type(size->getType()), place});
        statements.push_back(with({.where = place, .variable = &kept}, Kind::Declare, {size}));
        typedef_extents_[size] = {.kind = Kind::Name, .where = place, .type = kept.type, .variable = &kept};
      }
      part = part->isPointerType() ? part->getPointeeType() : context_.getAsArrayType(part)->getElementType();
    }
  }

  Node expression(const clang::Expr& expr, Node node) {
    if (is_assertion(expr)) return passed_over(expr, node.where);
    if (const clang::Expr* inner = expr.IgnoreParens(); inner != &expr) return read(inner);
    if (const auto* literal = dyn_cast<clang::CompoundLiteralExpr>(&expr);
        literal != nullptr && expr.getType()->isStructureType())
      return read(literal->getInitializer());
    if (const auto* cast = dyn_cast<clang::CastExpr>(&expr)) return conversion(*cast, std::move(node));
    if (const auto* unary = dyn_cast<clang::UnaryOperator>(&expr)) return unary_operation(*unary, std::move(node));
    if (const auto* binary = dyn_cast<clang::BinaryOperator>(&expr)) return binary_operation(*binary, std::move(node));
    if (const clang::VarDecl* named = variable_named_by(&expr)) {
      node.variable = &variable(*named);
      return with(std::move(node), Kind::Name, {});
    }
    if (const auto* element = dyn_cast<clang::ArraySubscriptExpr>(&expr)) {
      const Node address{.where = node.where, .type = type(element->getBase()->getType())};
      node.children.push_back(with(address, Kind::Binary, {element->getBase(), element->getIdx()}));
      return with(std::move(node), Kind::Dereference, {});
    }
    if (const auto* member = dyn_cast<clang::MemberExpr>(&expr)) {
      node.text = field_name(*llvm::cast<clang::FieldDecl>(member->getMemberDecl()));
      if (!member->isArrow()) return with(std::move(node), Kind::Field, {member->getBase()});
      node.children.push_back(with({.where = node.where}, Kind::Dereference, {member->getBase()}));
      return with(std::move(node), Kind::Field, {});
    }
    if (const auto* choice = dyn_cast<clang::ConditionalOperator>(&expr)) {
      return with(std::move(node), Kind::Conditional,
                  {choice->getCond(), choice->getTrueExpr(), choice->getFalseExpr()});
    }
    if (const auto* list = dyn_cast<clang::InitListExpr>(&expr)) {
      // Clang repeats the value for each element, where C works it out once.
      if (list->hadArrayRangeDesignator() && has_assignment(expr))
        return unsupported(std::move(node), expr, "an assignment in the initialiser of a range of elements");
      return with_all_children(std::move(node), Kind::List, *list);
    }
    if (llvm::isa<clang::ImplicitValueInitExpr>(expr)) return with(std::move(node), Kind::List, {});
    // Literals, enumerators, sizeof, INFINITY.
    if (const std::optional<Scalar> value = constant_of(expr)) return number_node(*value, node.where);
    if (const auto* call = dyn_cast<clang::CallExpr>(&expr)) return function_call(*call, std::move(node));
    const std::string what = expr.getType()->isFloatingType() ? node.type->spelling : name_of(expr);
    return unsupported(std::move(node), expr, what);
  }

  /// As under NDEBUG.
  Node passed_over(const clang::Expr& assertion, SourceRange place) {
    if (has_assignment(assertion))
      function_.remarks.push_back(
          {Severity::Warning, "assert is passed over, so the assignment in it is not made", place});
    return {.where = place};
  }

  [[nodiscard]] bool is_assertion(const clang::Expr& expr) const {
    const clang::SourceManager& sources = context_.getSourceManager();
    return expr.getType()->isVoidType() && expr.getBeginLoc().isMacroID() &&
           sources.isInSystemMacro(expr.getBeginLoc()) &&
           clang::Lexer::getImmediateMacroName(expr.getBeginLoc(), sources, context_.getLangOpts()) == "assert";
  }

  Node function_call(const clang::CallExpr& call, Node node) {
    const clang::FunctionDecl* callee = call.getDirectCallee();
    node.is_other_call =
        callee == nullptr ||
        (callee->hasBody() && !context_.getSourceManager().isInSystemHeader(callee->getBody()->getBeginLoc()));
    if (callee == nullptr) return unsupported(std::move(node), call, "a call through a function pointer");
    if (node.is_other_call)
      return unsupported(std::move(node), call, "a call to the function " + callee->getNameAsString());
    node.text = callee->getNameAsString();
    for (const clang::Expr* argument : call.arguments()) node.children.push_back(read(argument));
    return with(std::move(node), Kind::Call, {});
  }

  Node conversion(const clang::CastExpr& cast, Node node) {
    switch (cast.getCastKind()) {
      case clang::CK_LValueToRValue:
      case clang::CK_ArrayToPointerDecay:
      case clang::CK_NoOp:
      case clang::CK_ToVoid: return read(cast.getSubExpr());
      default: break;
    }
    const clang::QualType from = cast.getSubExpr()->getType();
    // Two variable-length types are never the same type to Clang.
    const bool is_alike = context_.hasCvrSimilarType(from, cast.getType()) ||
                          (llvm::isa<clang::ImplicitCastExpr>(cast) && from.getAsString() == node.type->spelling &&
                           llvm::isa<clang::ExplicitCastExpr>(cast.getSubExpr()));
    if (from->isPointerType() && cast.getType()->isPointerType() && is_alike) {
      return read(cast.getSubExpr());
    }
    if (from->isArithmeticType() && cast.getType()->isArithmeticType()) {
      return with(std::move(node), Kind::Convert, {cast.getSubExpr()});
    }
    const std::string name = fmt::format("a cast from {} to {}", from.getAsString(), node.type->spelling);
    const bool is_of_call = llvm::isa<clang::CallExpr>(cast.getSubExpr()->IgnoreParens());
    return is_of_call ? read(cast.getSubExpr()) : unsupported(std::move(node), cast, name);
  }

  Node unary_operation(const clang::UnaryOperator& unary, Node node) {
    const clang::Expr* operand = unary.getSubExpr();
    if (unary.isIncrementDecrementOp()) {
      const clang::QualType own = operand->getType();
      node.op = unary.isIncrementOp() ? Op::Add : Op::Sub;
      node.yields_old_value = unary.isPostfix();
      node.operation_type = context_.isPromotableIntegerType(own) ? types::i32 : number_type(own).value_or(types::i32);
      node = with(std::move(node), Kind::Update, {operand});
      node.children.push_back(number_node(Scalar::from_integer(node.operation_type, 1), node.where));
      return node;
    }
    switch (unary.getOpcode()) {
      case clang::UO_Plus:
      case clang::UO_Extension: return read(operand);
      case clang::UO_Deref: return with(std::move(node), Kind::Dereference, {operand});
      case clang::UO_AddrOf: return with(std::move(node), Kind::Address, {operand});
      case clang::UO_Minus: node.op = Op::Neg; break;
      case clang::UO_Not: node.op = Op::BitNot; break;
      case clang::UO_LNot: node.op = Op::Not; break;
      default: return unsupported(std::move(node), unary, "a part of a complex number");
    }
    return with(std::move(node), Kind::Unary, {operand});
  }

  Node binary_operation(const clang::BinaryOperator& binary, Node node) {
    const clang::Expr* left = binary.getLHS();
    const clang::Expr* right = binary.getRHS();
    if (const auto* update = dyn_cast<clang::CompoundAssignOperator>(&binary)) {
      const std::optional<Type> computed = number_type(update->getComputationResultType());
      if (!computed && !left->getType()->isPointerType()) {
        return unsupported(std::move(node), binary, update->getComputationResultType().getAsString());
      }
      node.op = *operation_of(clang::BinaryOperator::getOpForCompoundAssignment(binary.getOpcode()));
      node.operation_type = computed.value_or(types::i32);
      return with(std::move(node), Kind::Update, {left, right});
    }
    switch (binary.getOpcode()) {
      case clang::BO_Assign: return with(std::move(node), Kind::Assign, {left, right});
      case clang::BO_Comma: return with(std::move(node), Kind::Comma, {left, right});
      case clang::BO_LAnd: return with(std::move(node), Kind::And, {left, right});
      case clang::BO_LOr: return with(std::move(node), Kind::Or, {left, right});
      default: break;
    }
    if (right->getType()->isPointerType()) std::swap(left, right);
    if (right->getType()->isPointerType()) return unsupported(std::move(node), binary, "an operation on two pointers");
    node.op = *operation_of(binary.getOpcode());
    return with(std::move(node), Kind::Binary, {left, right});
  }

  const clang::FunctionDecl& declaration_;
  clang::ASTContext& context_;
  Function& function_;
  std::map<const void*, const CType*> types_;
  std::map<const clang::VarDecl*, Variable*> variables_;
  std::map<const clang::Expr*, Node> typedef_extents_;
  int depth_ = 0;
};

}  // namespace

void for_each_part(const clang::Stmt* root, FunctionRef<void(const clang::Stmt&)> action) {
  std::vector<const clang::Stmt*> pending = {root};
  while (!pending.empty()) {
    const clang::Stmt* stmt = pending.back();
    pending.pop_back();
    if (stmt == nullptr) continue;
    action(*stmt);
    pending.insert(pending.end(), stmt->child_begin(), stmt->child_end());
  }
}

void read_function(const clang::FunctionDecl& declaration, Function& function) {
  Reader(declaration, function).run();
}

}  // namespace stepwell::c
