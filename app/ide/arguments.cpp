#include "app/ide/arguments.h"

#include <QCommandLineParser>
#include <QDir>

#include "app/ide/panels.h"
#include "core/lesson/lesson.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

struct Option {
  const char* name;
  /// Null for a switch.
  const char* value;
  const char* meaning;
};

constexpr Option known_options[] = {
    {"pass", "PASS", "start at this pass"},
    {"view", "NAME[:MODE]", "bring a view to the front, as in memory or graph:loops"},
    {"line", "NUMBER", "pin a line of the source"},
    {"lesson", "NAME", "open a lesson: its file, or the name or number of one of Stepwell's"},
    {"step", "NUMBER", "start at this step of the lesson"},
    {"theme", "light|dark", "default: the system's"},
    {"size", "WxH", "the window's size, such as 1366x768"},
    {"set", "NAME=VALUE", "the value of a param or a const"},
    {"input", "NAME=FILE", "an input's data: .npy, PNG or JPEG"},
    {"I", "DIR", "for C: a folder to search for headers"},
    {"D", "NAME[=VALUE]", "for C: a macro to define"},
    {"function", "NAME", "for C and MLIR: the function to lower"},
    {"skip", "PASS", "leave a pass out"},
    {"option", "PASS.KEY=VALUE", "configure a pass"},
    {"plugin", "FILE", "load a library that adds passes of its own"},
    {"arch", "sm_NN", "default: the local GPU's, else sm_90"},
    {"on", "auto|cuda|sim|cpu", "where Run runs"},
    {"gpu", "NUMBER", "which GPU, as `stepwell devices` numbers them"},
    {"launcher", "COMMAND", "what to put in front of stepwell-run, such as 'ssh host'"},
    {"run", nullptr, "run the program at once"},
    {"check", nullptr, "check the program at once"},
    {"screenshot", "OUT.png", "save a picture of the window and exit; needs no display"},
    {"export", "OUT.html", "save the trace as a page and exit; needs no display"},
    {"version", nullptr, "print the version"},
    {"help", nullptr, "print this"},
};

std::string flag_of(std::string_view name) {
  return fmt::format("{}{}", name.size() == 1 ? "-" : "--", name);
}

std::string help_text() {
  std::string text =
      "usage: stepwell-ide [FILE...] [OPTION...]\n\n"
      "Opens Stepwell's window on the files, or else on those of last time, or on a sample.\n\n";
  for (const Option& option : known_options) {
    text += fmt::format("  {:<28}{}\n", fmt::format("{} {}", flag_of(option.name), option.value ? option.value : ""),
                        option.meaning);
  }
  return text + "\nThe views are " + join(Panels::names(), ", ") +
         ".\n\nexamples:\n"
         "  stepwell-ide samples/blur.pipe --input photo=holiday.jpg --run\n"
         "  stepwell-ide samples/wavefront.c --pass schedule --view iterations\n"
         "  stepwell-ide samples/blur.pipe --pass pack-shared --view memory --screenshot memory.png\n";
}

Error unknown(std::string_view kind, const QString& name, const std::vector<std::string>& known) {
  const std::string suggestion = did_you_mean(name.toStdString(), known);
  return refusal({}, "there is no {} '{}'", kind, name.toStdString())
      .help(suggestion.empty() ? "choose from " + join(known, ", ") : suggestion);
}

std::map<std::string, std::string> pairs_of(const QCommandLineParser& parser, const QString& option) {
  std::map<std::string, std::string> pairs;
  for (const QString& pair : parser.values(option)) {
    const qsizetype equals = pair.indexOf('=');
    if (equals < 1 || equals + 1 == pair.size()) {
      throw refusal({}, "--{} takes NAME=VALUE, not '{}'", option.toStdString(), pair.toStdString());
    }
    pairs[pair.left(equals).toStdString()] = pair.mid(equals + 1).toStdString();
  }
  return pairs;
}

QSize size_of(const QString& text) {
  const QStringList parts = text.split('x');
  const QSize size = parts.size() == 2 ? QSize(parts[0].toInt(), parts[1].toInt()) : QSize();
  if (size.width() < 640 || size.height() < 480 || size.width() > 8192 || size.height() > 8192) {
    throw refusal({}, "'{}' is not a size from 640x480 to 8192x8192", text.toStdString()).help("write --size 1366x768");
  }
  return size;
}

void read_words(QCommandLineParser& parser, const QStringList& words) {
  std::vector<std::string> names;
  for (const Option& option : known_options) {
    parser.addOption(QCommandLineOption(option.name, {}, option.value));
    names.push_back(flag_of(option.name));
  }
  parser.addOption(QCommandLineOption("h"));
  if (parser.parse(words)) return;
  if (!parser.unknownOptionNames().empty())
    throw unknown("option", "--" + parser.unknownOptionNames().constFirst(), names);
  throw refusal({}, "{}", parser.errorText().toStdString()).help("stepwell-ide --help lists the options");
}

}  // namespace

Arguments parse_arguments(const QStringList& words) {
  QCommandLineParser parser;
  read_words(parser, words);
  if (parser.isSet("help") || parser.isSet("h")) return {.reply = QString::fromStdString(help_text())};
  if (parser.isSet("version")) return {.reply = "stepwell-ide " STEPWELL_VERSION "\n"};
  const auto value = [&](const char* option) { return parser.value(option).toStdString(); };

  Arguments arguments{.pass = value("pass"),
                      .view = parser.value("view").section(':', 0, 0),
                      .mode = parser.value("view").section(':', 1),
                      .screenshot = parser.value("screenshot"),
                      .page = value("export")};
  for (const QString& file : parser.positionalArguments()) arguments.files.push_back(file.toStdString());
  if (parser.isSet("view") && std::ranges::count(Panels::names(), arguments.view.toStdString()) == 0) {
    throw unknown("view", arguments.view, Panels::names());
  }
  if (parser.isSet("theme")) {
    if (value("theme") != "light" && value("theme") != "dark")
      throw unknown("theme", parser.value("theme"), {"light", "dark"});
    arguments.theme = value("theme") == "dark" ? Theme::Mode::Dark : Theme::Mode::Light;
  }
  if (parser.isSet("screenshot") && arguments.screenshot.isEmpty())
    throw refusal({}, "--screenshot takes a file's name");
  if (parser.isSet("size")) arguments.size = size_of(parser.value("size"));
  if (parser.isSet("lesson")) arguments.files.push_back(find_lesson(value("lesson")));
  arguments.step = parser.value("step").toInt();
  if (parser.isSet("step") && arguments.step < 1) throw refusal({}, "'{}' is not the number of a step", value("step"));
  arguments.line = parser.value("line").toInt();
  if (parser.isSet("line") && arguments.line < 1) throw refusal({}, "'{}' is not a line number", value("line"));

  arguments.options.values = pairs_of(parser, "set");
  arguments.options.pass_options = pairs_of(parser, "option");
  for (const QString& pass : parser.values("skip")) arguments.options.skip.insert(pass.toStdString());
  for (const QString& folder : parser.values("I")) {
    // They are remembered, and the next start may be in another folder.
    arguments.options.include_folders.push_back(QDir(folder).absolutePath().toStdString());
  }
  for (const QString& definition : parser.values("D"))
    arguments.options.definitions.push_back(definition.toStdString());
  for (const QString& path : parser.values("plugin")) arguments.plugins.push_back(path.toStdString());
  arguments.options.function = value("function");
  arguments.architecture_given = parser.isSet("arch");
  if (arguments.architecture_given) arguments.options.architecture = &find_architecture(value("arch"));
  arguments.input_files = pairs_of(parser, "input");
  if (parser.isSet("on")) arguments.target = parse_target(value("on"));
  arguments.launcher = value("launcher");
  if (const std::string gpu = value("gpu"); !gpu.empty()) {
    const std::optional<Scalar> number = parse_scalar(types::u8, gpu);
    if (!number) throw refusal({}, "--gpu needs a number from 0, not '{}'", gpu);
    arguments.gpu = static_cast<int>(number->integer());
  }
  arguments.run = parser.isSet("run");
  arguments.check = parser.isSet("check");
  return arguments;
}

}  // namespace stepwell
