// Runs Clang on the file, and chooses the function.

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/AST/Stmt.h>
#include <clang/Basic/DiagnosticLex.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Tooling/Tooling.h>

#include <algorithm>
#include <filesystem>

#include "core/frontend/c/clang/depth_guard.h"
#include "core/frontend/c/clang/reader.h"
#include "core/frontend/no_such_function.h"
#include "core/support/text.h"

namespace stepwell::c {
namespace {

namespace fs = std::filesystem;

/// A folder near the file that has this header, such as `../../utilities`; empty if there is none.
std::string nearby_folder_with(const std::string& header, const std::string& source_path) {
  constexpr int levels = 4;
  constexpr int most_entries = 200;
  std::error_code ignored;
  fs::path folder = fs::path(source_path).parent_path() / ".";
  for (int level = 0; level <= levels; ++level, folder /= "..") {
    if (fs::exists(folder / header, ignored)) return folder.lexically_normal();
    fs::directory_iterator entry(folder, ignored);
    for (int seen = 0; entry != fs::directory_iterator() && seen < most_entries; entry.increment(ignored), ++seen) {
      if (fs::exists(entry->path() / header, ignored)) return entry->path().lexically_normal();
    }
  }
  return "";
}

/// Keeps Clang's first error, with its notes.
class FirstError final : public clang::DiagnosticConsumer {
 public:
  explicit FirstError(const SourceFile& source) : source_(source) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override {
    llvm::SmallString<128> text;
    diagnostic.FormatDiagnostic(text);
    if (level >= clang::DiagnosticsEngine::Error) ++errors_;
    if (errors_ != 1) return;
    if (level == clang::DiagnosticsEngine::Note && error) error->diagnostic.notes.emplace_back(text.str());
    if (level < clang::DiagnosticsEngine::Error) return;
    error = refusal({}, "{}", std::string(text));
    if (!diagnostic.hasSourceManager() || diagnostic.getLocation().isInvalid()) return;
    const clang::SourceManager& sources = diagnostic.getSourceManager();
    error->diagnostic.where = locate(sources, diagnostic.getLocation());
    const clang::SourceLocation place = sources.getExpansionLoc(diagnostic.getLocation());
    if (!sources.isWrittenInMainFile(place)) error->diagnostic.notes.push_back("in " + place.printToString(sources));
    if (diagnostic.getID() == clang::diag::err_pp_file_not_found) {
      const std::string folder = nearby_folder_with(std::string(text.substr(1, text.rfind('\'') - 1)), source_.path);
      error->diagnostic.include_folder = folder;
      error->diagnostic.help =
          folder.empty() ? "name its folder with -I" : "it is in a folder nearby: add -I " + folder;
    }
  }

  std::optional<Error> error;

 private:
  const SourceFile& source_;
  int errors_ = 0;
};

/// The preprocessor calls this only for pragmas that count, and not for those under `#if 0`.
class PragmaRecorder final : public clang::PPCallbacks {
 public:
  PragmaRecorder(const clang::Preprocessor& preprocessor, std::vector<Pragma>& pragmas)
      : preprocessor_(preprocessor), pragmas_(pragmas) {}

  void PragmaDirective(clang::SourceLocation place, clang::PragmaIntroducerKind introducer) override {
    const clang::SourceManager& sources = preprocessor_.getSourceManager();
    if (!sources.isWrittenInMainFile(sources.getExpansionLoc(place))) return;
    Pragma& pragma = pragmas_.emplace_back(Pragma{locate(sources, place)});
    // The text of a `_Pragma` is in a buffer of its own, which the preprocessor has just turned to.
    const auto* current = static_cast<const clang::Lexer*>(preprocessor_.getCurrentLexer());
    if (current == nullptr || introducer == clang::PIK___pragma) return;
    const char* start = current->getBufferLocation();
    clang::Lexer lexer(place, preprocessor_.getLangOpts(), start, start, current->getBuffer().end());
    lexer.setParsingPreprocessorDirective(true);
    clang::Token token{};
    for (lexer.LexFromRawLexer(token); !token.isOneOf(clang::tok::eod, clang::tok::eof); lexer.LexFromRawLexer(token)) {
      pragma.words.emplace_back(lexer.getBufferLocation() - token.getLength(), token.getLength());
    }
  }

 private:
  const clang::Preprocessor& preprocessor_;
  std::vector<Pragma>& pragmas_;
};

bool has_loop(const clang::Stmt* body) {
  bool found = false;
  for_each_part(body, [&](const clang::Stmt& part) {
    found |= llvm::isa<clang::ForStmt, clang::WhileStmt, clang::DoStmt>(part);
  });
  return found;
}

struct Definition {
  const clang::FunctionDecl* declaration = nullptr;
  std::string name;
  SourceRange where;
  std::vector<Pragma> pragmas;
  /// The functions of the highest rank are the candidates.
  int rank = 0;
};

/// One run of Clang: what it is asked for, and what comes of it.
struct Reading {
  const CompileOptions& options;
  FunctionChoice& choice;
  Function& function;
  FirstError diagnostics;
  std::vector<Pragma> pragmas;
  /// No exception may pass through Clang.
  std::exception_ptr failure;
  /// It comes before the errors that ending the file early brings.
  std::optional<Error> excess;
  bool is_complete = false;
};

class FunctionReader final : public clang::ASTConsumer {
 public:
  explicit FunctionReader(Reading& reading) : reading_(reading) {}

  bool HandleTopLevelDecl(clang::DeclGroupRef /*group*/) override { return !reading_.options.cancellation.requested(); }

  void HandleTranslationUnit(clang::ASTContext& context) override {
    if (reading_.diagnostics.error || reading_.excess) return;
    try {
      const std::vector<Definition> all = definitions(context);
      const Definition& chosen = choose(all);
      read_function(*chosen.declaration, reading_.function);
      apply_pragmas(chosen.pragmas, reading_.function);
      reading_.is_complete = true;
    } catch (...) {
      reading_.failure = std::current_exception();
    }
  }

 private:
  [[nodiscard]] std::vector<Definition> definitions(const clang::ASTContext& context) const {
    const clang::SourceManager& sources = context.getSourceManager();
    std::vector<Definition> all;
    for (const clang::Decl* declaration : context.getTranslationUnitDecl()->decls()) {
      const auto* function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
      if (function == nullptr || !function->doesThisDeclarationHaveABody() ||
          !sources.isWrittenInMainFile(sources.getExpansionLoc(function->getLocation()))) {
        continue;
      }
      Definition definition{function, function->getNameAsString(), locate(sources, function->getLocation())};
      const SourceRange body = locate(sources, function->getBody()->getSourceRange());
      std::ranges::copy_if(reading_.pragmas, std::back_inserter(definition.pragmas),
                           [&](const Pragma& pragma) { return encloses(body, pragma.where); });
      if (has_loop(function->getBody())) definition.rank = function->isMain() ? 1 : 2;
      if (std::ranges::any_of(definition.pragmas, [](const Pragma& pragma) { return pragma.is("scop"); })) {
        definition.rank = 3;
      }
      all.push_back(std::move(definition));
    }
    return all;
  }

  const Definition& choose(const std::vector<Definition>& all) {
    if (all.empty()) throw refusal({1, 1, 1, 1}, "this file defines no function");
    const std::string& wanted = reading_.options.function;
    const auto best = std::ranges::max_element(all, {}, &Definition::rank);
    const auto chosen = wanted.empty() ? best : std::ranges::find(all, wanted, &Definition::name);
    std::vector<std::string> names;
    std::vector<std::string> rivals;
    for (const Definition& definition : all) {
      names.push_back(definition.name);
      if (definition.rank == best->rank && &definition != &*best) rivals.push_back(definition.name);
      if (definition.rank >= std::min(best->rank, 1) || definition.name == wanted) {
        reading_.choice.candidates.push_back(definition.name);
      }
    }
    if (chosen == all.end()) throw no_such_function(wanted, names);
    reading_.choice.chosen = chosen->name;
    if (wanted.empty() && !rivals.empty()) {
      reading_.function.remarks.push_back(
          {Severity::Warning,
           fmt::format("{} is lowered because it comes first; the file also has {}, which --function chooses",
                       chosen->name, list_of(rivals)),
           chosen->where});
    }
    return *chosen;
  }

  Reading& reading_;
};

class ReadAction final : public clang::ASTFrontendAction {
 public:
  explicit ReadAction(Reading& reading) : reading_(reading) {}

 protected:
  bool BeginInvocation(clang::CompilerInstance& compiler) override {
    compiler.getPreprocessorOpts().DisablePragmaDebugCrash = true;
    return true;
  }

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef /*file*/) override {
    clang::Preprocessor& preprocessor = compiler.getPreprocessor();
    preprocessor.addPPCallbacks(std::make_unique<PragmaRecorder>(preprocessor, reading_.pragmas));
    guard_depth(preprocessor, reading_.excess);
    return std::make_unique<FunctionReader>(reading_);
  }

 private:
  Reading& reading_;
};

std::vector<std::string> command_line(const std::string& path, const CompileOptions& options) {
  std::vector<std::string> words = {
      "clang",         "-fsyntax-only",         "-std=gnu17", "-w", "-fno-caret-diagnostics",
      "-resource-dir", STEPWELL_CLANG_RESOURCES};
  for (const std::string& folder : options.include_folders) {
    std::error_code ignored;
    if (!fs::is_directory(folder, ignored)) throw refusal({}, "-I names '{}', which is not a folder", folder);
    words.insert(words.end(), {"-I", folder});
  }
  for (const std::string& definition : options.definitions) words.insert(words.end(), {"-D", definition});
  words.insert(words.end(), {"-x", "c", path});
  return words;
}

}  // namespace

SourceRange locate(const clang::SourceManager& sources, const clang::SourceRange& range) {
  const auto position = [&](clang::SourceLocation place, bool is_end) -> std::pair<int, int> {
    while (place.isValid() && !sources.isWrittenInMainFile(place)) {
      place = sources.getIncludeLoc(sources.getFileID(place));
    }
    if (place.isInvalid()) return {0, 0};
    const unsigned column = sources.getSpellingColumnNumber(place);
    const unsigned length = is_end ? clang::Lexer::MeasureTokenLength(place, sources, clang::LangOptions()) : 0;
    const std::string_view before(sources.getCharacterData(place) - (column - 1), column - 1 + length);
    const auto starts_code_point = [](char byte) { return (byte & 0xC0) != 0x80; };
    return {sources.getSpellingLineNumber(place), 1 + std::ranges::count_if(before, starts_code_point)};
  };
  if (range.isInvalid()) return {};
  const clang::CharSourceRange used = sources.getExpansionRange(range);
  const auto [line, column] = position(used.getBegin(), false);
  const auto [end_line, end_column] = position(used.getEnd(), true);
  return {line, column, end_line, end_column};
}

void parse(const SourceFile& source, const CompileOptions& options, FunctionChoice& choice, Function& function) {
  refuse_deep_text(source);
  // The text may be an editor's, and newer than the file.
  const std::string path = fs::absolute(source.path).lexically_normal();
  const auto text = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  const auto files = llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(llvm::vfs::createPhysicalFileSystem());
  files->pushOverlay(text);
  text->addFile(path, 0, llvm::MemoryBuffer::getMemBufferCopy(source.text));
  const auto manager = llvm::makeIntrusiveRefCnt<clang::FileManager>(clang::FileSystemOptions(), files);

  Reading reading{options, choice, function, FirstError(source)};
  clang::tooling::ToolInvocation clang(command_line(path, options), std::make_unique<ReadAction>(reading),
                                       manager.get());
  clang.setDiagnosticConsumer(&reading.diagnostics);
  run_on_large_stack([&] { clang.run(); });
  options.cancellation.check();
  if (reading.excess) throw Error(*reading.excess);
  if (reading.diagnostics.error) throw Error(*reading.diagnostics.error);
  if (reading.failure) std::rethrow_exception(reading.failure);
  if (!reading.is_complete) throw internal_error("Clang stopped without a reason");
}

}  // namespace stepwell::c
