// Parses and verifies with MLIR, and puts each operation's place in the file into its location.

#include <llvm/ADT/SetVector.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/thread.h>
#include <mlir/AsmParser/AsmParser.h>
#include <mlir/AsmParser/AsmParserState.h>
#include <mlir/IR/AsmState.h>
#include <mlir/IR/BuiltinOps.h>
#include <mlir/IR/Diagnostics.h>
#include <mlir/IR/Verifier.h>

#include <algorithm>
#include <cctype>

#include "core/frontend/mlir/library/library.h"

namespace stepwell::ml {
namespace {

bool starts_code_point(char byte) {
  return (byte & 0xC0) != 0x80;
}

class Reader {
 public:
  Reader(const std::string& text, int first_line, Module& result)
      : text_(text), first_line_(first_line), result_(result), context_(mlir::MLIRContext::Threading::DISABLED) {
    mlir::DialectRegistry registry;
    add_dialects(registry);
    context_.appendDialectRegistry(registry);
    // An operation of another dialect is then refused by name, if it is in generic form and is reached.
    context_.allowUnregisteredDialects();
    context_.printOpOnDiagnostic(false);
    context_.getDiagEngine().registerHandler([this](mlir::Diagnostic& diagnostic) { record(diagnostic); });
    sources_.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text_, ""), llvm::SMLoc());
  }

  void read(Chooser choose, void* data) {
    const mlir::OwningOpRef<mlir::ModuleOp> whole = parse();
    if (!whole) return;
    const std::vector<mlir::Operation*> functions = list_functions(*whole);
    const std::optional<size_t> chosen = choose(result_.functions, data);
    if (!chosen) return;
    llvm::SetVector<mlir::Operation*> symbols;
    symbols.insert(functions[*chosen]);
    for (size_t i = 0; i < symbols.size(); ++i) {
      symbols[i]->walk([&](mlir::Operation* operation) {
        if (mlir::Operation* target = target_of(operation)) symbols.insert(target);
      });
    }
    print(symbols.getArrayRef());
    bool has_changed = false;
    for (mlir::Operation* symbol : symbols) has_changed |= convert_linalg(symbol);
    if (has_changed) print(symbols.getArrayRef());
    copy_symbols(symbols.getArrayRef(), result_);
  }

 private:
  mlir::OwningOpRef<mlir::ModuleOp> parse() {
    mlir::OwningOpRef<mlir::ModuleOp> whole = mlir::ModuleOp::create(mlir::UnknownLoc::get(&context_));
    mlir::AsmParserState state;
    const mlir::ParserConfig config(&context_, false);
    if (mlir::failed(mlir::parseAsmSourceFile(sources_, whole->getBody(), config, &state))) return nullptr;
    whole->walk([&](mlir::Operation* operation) {
      operation->setLoc(mlir::UnknownLoc::get(&context_));
      // They name a GPU in a dialect that is not loaded, and --arch decides that.
      if (operation->getName().getStringRef() == "gpu.module") operation->removeAttr("targets");
    });
    for (const auto& definition : state.getOpDefs()) locate(definition);
    for (const auto& definition : state.getBlockDefs()) {
      for (auto [argument, place] : llvm::zip(definition.block->getArguments(), definition.arguments)) {
        argument.setLoc(named(place.loc, location(place.loc)));
      }
    }
    whole->walk<mlir::WalkOrder::PreOrder>([](mlir::Operation* operation) {
      if (!range_of(operation->getLoc()).known() && operation->getParentOp() != nullptr)
        operation->setLoc(operation->getParentOp()->getLoc());
    });
    is_relocated_ = true;
    return mlir::succeeded(mlir::verify(*whole)) ? std::move(whole) : nullptr;
  }

  /// An operation with a body is located by its first line only.
  void locate(const mlir::AsmParserState::OperationDefinition& definition) {
    llvm::SMRange range = definition.scopeLoc;
    if (!definition.resultGroups.empty()) range.Start = definition.resultGroups.front().definition.loc.Start;
    const char* start = definition.loc.Start.getPointer();
    const char* line_end = std::find(start, text_.data() + text_.size(), '\n');
    range.End = llvm::SMLoc::getFromPointer(std::clamp(range.End.getPointer(), start, line_end));
    const mlir::Location place = location(range);
    definition.op->setLoc(definition.resultGroups.empty() ? place
                                                          : named(definition.resultGroups[0].definition.loc, place));
  }

  mlir::Location named(llvm::SMRange name, mlir::Location place) {
    if (!name.isValid()) return place;
    const llvm::StringRef text(name.Start.getPointer(), name.End.getPointer() - name.Start.getPointer());
    if (text.size() < 2 || std::isdigit(static_cast<unsigned char>(text[1])) != 0) return place;
    return mlir::NameLoc::get(mlir::StringAttr::get(&context_, text.drop_front()), place);
  }

  [[nodiscard]] std::pair<int, int> position(llvm::SMLoc place) const {
    const auto [line, column] = sources_.getLineAndColumn(place);
    const char* end = place.getPointer();
    return {line + first_line_ - 1, 1 + std::count_if(end - (column - 1), end, starts_code_point)};
  }

  mlir::Location location(llvm::SMRange range) {
    if (!range.isValid()) return mlir::UnknownLoc::get(&context_);
    const auto [line, column] = position(range.Start);
    const auto [end_line, end_column] = position(range.End);
    return mlir::FileLineColRange::get(mlir::StringAttr::get(&context_), line, column, end_line, end_column);
  }

  /// The parser's own locations count bytes, and lines from the start of this part.
  SourceRange place_of(mlir::Location location) {
    const SourceRange range = range_of(location);
    if (is_relocated_) return range;
    const llvm::SMLoc place =
        range.known() ? sources_.FindLocForLineAndColumn(1, range.line, range.column) : llvm::SMLoc();
    if (!place.isValid()) return {};
    const auto [line, column] = position(place);
    return {line, column, line, column + 1};
  }

  void record(mlir::Diagnostic& diagnostic) {
    if (diagnostic.getSeverity() != mlir::DiagnosticSeverity::Error || result_.problem) return;
    Problem problem{place_of(diagnostic.getLocation()), diagnostic.str()};
    if (!problem.where.known()) problem.where = {first_line_, 1, first_line_, 1};
    for (const mlir::Diagnostic& note : diagnostic.getNotes()) {
      const SourceRange where = place_of(note.getLocation());
      const bool is_elsewhere = where.known() && where.line != problem.where.line;
      problem.notes.push_back(note.str() + (is_elsewhere ? " (line " + std::to_string(where.line) + ")" : ""));
    }
    result_.problem = std::move(problem);
  }

  std::vector<mlir::Operation*> list_functions(mlir::ModuleOp whole) {
    std::vector<mlir::Operation*> functions;
    llvm::DenseSet<mlir::Operation*> called;
    whole.walk<mlir::WalkOrder::PreOrder>([&](mlir::Operation* operation) {
      called.insert(target_of(operation));
      if (operation->getName().getStringRef() == "func.func" && !operation->getRegion(0).empty())
        functions.push_back(operation);
    });
    for (mlir::Operation* function : functions) {
      bool has_loops = false;
      function->walk([&](mlir::Operation* operation) {
        has_loops |= operation != function && (operation->getNumRegions() > 0 || target_of(operation) != nullptr);
      });
      result_.functions.push_back({mlir::SymbolTable::getSymbolName(function).str(), range_of(function->getLoc()),
                                   called.contains(function), has_loops});
    }
    return functions;
  }

  void print(llvm::ArrayRef<mlir::Operation*> symbols) {
    PrintedFunction& printed = result_.printed.emplace_back();
    for (mlir::Operation* symbol : symbols) {
      mlir::OpPrintingFlags flags;
      flags.useLocalScope().assumeVerified().printNameLocAsPrefix().elideLargeElementsAttrs();
      mlir::AsmState::LocationMap places;
      mlir::AsmState state(symbol, flags, &places);
      std::string text;
      llvm::raw_string_ostream stream(text);
      symbol->print(stream, state);
      if (!text.ends_with('\n')) text += '\n';
      const size_t first = printed.lines.size();
      printed.text += text;
      printed.lines.resize(first + std::ranges::count(text, '\n'));
      symbol->walk([&](mlir::Operation* operation) {
        const auto found = places.find(operation);
        if (found != places.end() && first + found->second.first <= printed.lines.size())
          printed.lines[first + found->second.first - 1] = range_of(operation->getLoc());
      });
    }
  }

  const std::string& text_;
  int first_line_;
  Module& result_;
  mlir::MLIRContext context_;
  llvm::SourceMgr sources_;
  bool is_relocated_ = false;
};

}  // namespace

SourceRange range_of(mlir::Location location) {
  const auto range = location->findInstanceOf<mlir::FileLineColRange>();
  if (!range) return {};
  return {static_cast<int>(range.getStartLine()), static_cast<int>(range.getStartColumn()),
          static_cast<int>(range.getEndLine()), static_cast<int>(range.getEndColumn())};
}

mlir::Operation* target_of(mlir::Operation* operation) {
  for (const char* name : {"callee", "kernel", "name"}) {
    if (const auto symbol = operation->getAttrOfType<mlir::SymbolRefAttr>(name)) {
      // A launch names its kernel from the module that holds them both.
      for (mlir::Operation* from = operation; from != nullptr; from = from->getParentOp()) {
        if (mlir::Operation* found = mlir::SymbolTable::lookupNearestSymbolFrom(from, symbol)) return found;
      }
    }
  }
  return nullptr;
}

}  // namespace stepwell::ml

extern "C" [[gnu::visibility("default")]] void stepwell_read_mlir(const std::string& text, int first_line,
                                                                  stepwell::ml::Chooser choose, void* data,
                                                                  stepwell::ml::Module& result) {
  // MLIR's parser recurses for each level of nesting and each term of an affine sum, with no limit of its own.
  constexpr unsigned stack_bytes = 512U << 20U;
  llvm::thread(std::optional(stack_bytes), [&] {
    stepwell::ml::Reader(text, first_line, result).read(choose, data);
  }).join();
}
