#include "core/exec/input_files.h"

#include <algorithm>

#include "core/exec/files/formats.h"
#include "core/exec/meter.h"
#include "core/exec/npy.h"
#include "core/ir/printer.h"
#include "core/ir/traverse.h"
#include "core/support/text.h"

namespace stepwell {
namespace {

using exec::ArrayFile;
using exec::Decode;

/// A file that is meant for an argument.
struct DataFile {
  const Argument* argument = nullptr;
  std::string path;
  bool is_default = false;
  std::string bytes;
  /// Without elements.
  ArrayFile header;

  [[nodiscard]] const std::string& name() const { return argument->buffer.name(); }
  [[nodiscard]] SourceRange where() const { return argument->origin->source; }
  /// "photo.png is 640×420", or "a.npy is float32 (37, 70)".
  [[nodiscard]] std::string described() const {
    const Array& array = header.array;
    if (header.is_image) return fmt::format("{} is {}×{}", path, array.extents[0], array.extents[1]);
    return fmt::format("{} is {}", path, describe_as_numpy(array.type, array.extents));
  }
};

/// A parameter's value, and who chose it.
struct Choice {
  Scalar value;
  /// Empty for `--set`.
  std::string file;
  bool by_user = true;

  [[nodiscard]] std::string described(const std::string& name) const {
    return fmt::format("{} {} to {}", file.empty() ? "you set" : file + " sets", name, to_string(value));
  }
};

std::string declaration_of(const Argument& argument) {
  std::vector<std::string> extents;
  extents.reserve(argument.extents.size());
  for (const Expr& extent : argument.extents) extents.push_back(to_string(extent));
  return fmt::format("{}[{}]", to_string(argument.buffer.type()), join(extents, ", "));
}

/// Floats run from 0 to 1, and u8 and u16 over their whole range. Wider integers keep the samples' values.
Array with_type(const Array& image, Type type, std::vector<std::string>& changes) {
  const double had = image.type == types::u8 ? 255 : 65535;
  const double top = type.is_float() ? 1 : type == types::u8 ? 255 : type == types::u16 ? 65535 : had;
  changes.push_back(fmt::format("{}-bit samples became {} from 0 to {:g}", image.type.bits, to_string(type), top));
  Array result = Array::zeros(type, image.extents);
  with_native_type(type, [&]<class T>(T) {
    const auto scaled = [&](double sample) { return static_cast<T>(sample * top / had + (type.is_float() ? 0 : 0.5)); };
    if (image.type == types::u8) {
      std::ranges::transform(image.elements<uint8_t>(), result.elements<T>().begin(), scaled);
    } else {
      std::ranges::transform(image.elements<uint16_t>(), result.elements<T>().begin(), scaled);
    }
  });
  return result;
}

class Binder {
 public:
  /// Without `needs_data`, a default file that cannot be read implies nothing and is no error.
  Binder(const Program& program, InputRequest request, bool needs_data)
      : program_(program), request_(std::move(request)) {
    request_.values = by_own_names(program, request_.values);
    request_.files = by_own_names(program, request_.files);
    for (const auto& [name, text] : request_.values) note_setting(name, text);
    for (const auto& [name, path] : request_.files) use({&find_input(name), path});
    for (const Argument& argument : program.arguments) {
      if (argument.direction == Direction::Output || argument.file.empty()) continue;
      if (request_.files.contains(argument.buffer.name())) continue;
      try {
        use({&argument, beside_source(argument.file), true});
      } catch (const Error&) {
        if (needs_data) throw;
      }
    }
  }

  [[nodiscard]] std::map<std::string, std::string> implied() const {
    std::map<std::string, std::string> values;
    for (const auto& [name, choice] : choices_) {
      if (!choice.file.empty()) values[name] = to_string(choice.value);
    }
    return values;
  }

  Inputs load() {
    for (const auto& [name, choice] : choices_) inputs_.params[name] = choice.value;
    const Bindings params = param_bindings(program_, inputs_);
    size_t room = request_.memory_bytes;
    for (DataFile& file : files_) {
      const Extents extents = argument_extents(*file.argument, params);
      if (!check_shape(file, extents, params)) continue;
      const Array& stored = file.header.array;
      const size_t bytes = std::max(element_count(extents, file.name()) * file.argument->buffer.type().bytes(),
                                    element_count(stored.extents, file.path) * stored.type.bytes());
      if (bytes > room) throw over_memory_budget(bytes, file.path, request_.memory_bytes);
      room -= bytes;
      Array array = located(file, [&] { return exec::decode_array_file(file.bytes, file.path, Decode::All); }).array;
      std::string().swap(file.bytes);
      inputs_.arrays[file.name()] =
          file.header.is_image ? fit_image(file, std::move(array), extents) : std::move(array);
    }
    for (const Param& param : program_.params) {
      if (!is_pinned(param.var)) inputs_.unpinned.insert(param.var.name());
    }
    return complete_inputs(program_, std::move(inputs_), request_.seed, request_.memory_bytes);
  }

 private:
  /// Whether the user set it, or gave a file whose shape depends on it.
  [[nodiscard]] bool is_pinned(const Var& param) const {
    const auto sizes = [&](const DataFile& file) {
      return !file.is_default &&
             std::ranges::any_of(file.argument->extents, [&](const Expr& extent) { return uses(extent, param); });
    };
    return request_.values.contains(param.name()) || std::ranges::any_of(files_, sizes);
  }
  void note_setting(const std::string& name, const std::string& text) {
    const auto param = std::ranges::find(program_.params, name, [](const Param& known) { return known.var.name(); });
    if (param == program_.params.end()) {
      const_was_set_ = true;
      return;
    }
    const std::optional<Scalar> value = parse_scalar(param->var.type(), text);
    // The front end has the last word on how a value may be spelt, and has given the program the one it read.
    choices_[name] = {value.value_or(param->value)};
  }

  [[nodiscard]] const Argument& find_input(const std::string& name) const {
    std::vector<std::string> names;
    for (const Argument& argument : program_.arguments) {
      const bool takes_data = argument.direction != Direction::Output;
      if (argument.buffer.name() == name && takes_data) return argument;
      if (argument.buffer.name() == name) {
        throw refusal(argument.origin->source, "{} is an output, and takes no data", name)
            .help("use --output to save it");
      }
      if (takes_data) names.push_back(argument.buffer.name());
    }
    std::string help = did_you_mean(name, names);
    if (help.empty()) help = names.empty() ? "it has no inputs" : "it has " + list_of(names);
    throw refusal({}, "this program has no input named '{}'", name).help(help);
  }

  [[nodiscard]] std::string beside_source(const std::string& file) const {
    if (file.starts_with('/')) return file;
    return request_.source_path.substr(0, request_.source_path.rfind('/') + 1) + file;
  }

  /// Puts an error of `read` at the argument's declaration.
  template <class Read>
  static ArrayFile located(const DataFile& file, Read read) {
    try {
      return read();
    } catch (Error& error) {
      error.diagnostic.where = file.where();
      if (file.is_default)
        error.diagnostic.help = fmt::format("put the file there, or give another with --input {}=FILE", file.name());
      throw;
    }
  }

  void use(DataFile file) {
    file.header = located(file, [&] {
      file.bytes = read_file(file.path, request_.memory_bytes);
      return exec::decode_array_file(file.bytes, file.path, Decode::Header);
    });
    check_kind(file);
    std::map<std::string, Choice> choices = choices_;
    for (size_t d = 0; d < file.argument->extents.size(); ++d) {
      const Expr& extent = file.argument->extents[d];
      const Choice choice{Scalar::from_integer(types::i32, file.header.array.extents[d]), file.path, !file.is_default};
      // A pointer's `max(n, a.size)`: the file says how large it is, and suggests n.
      for (const Expr& operand : extent->op == Op::Max ? extent->args : Exprs()) {
        if (operand->op == Op::Var) choices.emplace(operand->var.name(), choice);
      }
      if (extent->op != Op::Var) continue;
      const std::string& name = extent->var.name();
      const Choice& earlier = choices.emplace(name, choice).first->second;
      const bool is_channels = file.header.is_image && d == 2;
      if (earlier.value == choice.value || is_channels) continue;
      if (file.is_default && earlier.by_user) return fall_back(file, earlier.described(name));
      throw refusal(file.where(), "{}, which makes {} {}, but {}", file.described(), name, to_string(choice.value),
                    earlier.described(name))
          .note(fmt::format("{} is declared {}", file.name(), declaration_of(*file.argument)))
          .help(earlier.file.empty() ? fmt::format("leave {} unset, and it takes its value from the file", name)
                                     : "give data whose sizes agree");
    }
    choices_ = std::move(choices);
    files_.push_back(std::move(file));
  }

  void fall_back(const DataFile& file, const std::string& reason) {
    inputs_.notes.push_back(fmt::format("{} is random data, because {} and {}", file.name(), file.described(), reason));
  }

  /// All that does not depend on the parameters.
  static void check_kind(const DataFile& file) {
    const Array& stored = file.header.array;
    const Type type = file.argument->buffer.type();
    const size_t rank = file.argument->extents.size();
    const std::string declared = fmt::format("{} is declared {}", file.name(), declaration_of(*file.argument));
    if (file.header.is_image) {
      if (rank != 2 && rank != 3) throw not_an_image(file);
      if (type.is_bool() || (type.is_signed() && type.bits <= stored.type.bits)) {
        throw refusal(file.where(), "{}, which cannot hold the {}-bit samples of {}", declared, stored.type.bits,
                      file.path)
            .help("declare it u8, u16 or f32");
      }
    } else if (stored.type != type) {
      throw refusal(file.where(), "{}, which needs {} values, but {}", declared, numpy_type_name(type),
                    file.described())
          .help(fmt::format("save it with .astype('{}'), or declare it {}", numpy_type_name(type),
                            to_string(stored.type)));
    } else if (stored.extents.size() != rank) {
      throw refusal(file.where(), "{}, with {}, but {}", declared, count_of(static_cast<int64_t>(rank), "dimension"),
                    file.described())
          .help("a NumPy shape is the extents reversed");
    }
    element_count(stored.extents, file.path, file.where());
    if (std::ranges::any_of(stored.extents, [](int64_t extent) { return extent > INT32_MAX; })) {
      throw refusal(file.where(), "{}, and an extent is at most {}", file.described(), INT32_MAX);
    }
  }

  static Error not_an_image(const DataFile& file) {
    return refusal(file.where(), "{} is an image, but {} is declared {}", file.path, file.name(),
                   declaration_of(*file.argument))
        .help("an image binds to [width, height], or to [width, height, channels] with 1 to 4 channels");
  }

  /// False for a default file that does not have the size that the user chose.
  bool check_shape(const DataFile& file, const Extents& extents, const Bindings& params) {
    const Extents& stored = file.header.array.extents;
    const size_t compared = file.header.is_image ? 2 : extents.size();
    if (extents.size() > compared && (extents[2] < 1 || extents[2] > 4)) throw not_an_image(file);
    if (std::equal(extents.begin(), extents.begin() + compared, stored.begin())) return true;

    const Type type = file.argument->buffer.type();
    const std::string wanted =
        file.header.is_image ? fmt::format("{}×{}", extents[0], extents[1]) : describe_as_numpy(type, extents);
    const std::string need = fmt::format("{} must be {}", file.name(), wanted);
    if (file.is_default && (const_was_set_ || std::ranges::any_of(file.argument->extents, [&](const Expr& extent) {
                              return any_var(extent, [&](const Var& var) { return chosen_by_user(var); });
                            }))) {
      fall_back(file, need);
      return false;
    }
    throw refusal(file.where(), "{}, but {}", need, file.described())
        .note(fmt::format("it is declared {}{}", declaration_of(*file.argument),
                          file.header.is_image ? "" : ", and a NumPy shape is the extents reversed"))
        .help(suggest_fit(file, compared, params));
  }

  [[nodiscard]] bool chosen_by_user(const Var& var) const {
    const auto choice = choices_.find(var.name());
    return choice != choices_.end() && choice->second.by_user;
  }

  static std::string suggest_fit(const DataFile& file, size_t compared, Bindings params) {
    const Extents& stored = file.header.array.extents;
    const std::vector<Expr>& extents = file.argument->extents;
    const auto excess = [&](size_t d) { return stored[d] - *evaluate_integer(extents[d], params); };
    if (!file.header.is_image && argument_extents(*file.argument, params) == Extents(stored.rbegin(), stored.rend())) {
      return "transpose the array";
    }
    // This solves extents such as `w + 2`, and the test below rejects what it gets wrong.
    std::vector<std::string> settings;
    for (size_t d = 0; d < compared; ++d) {
      any_var(extents[d], [&](const Var& var) {
        if (excess(d) == 0) return true;
        params[var] = Scalar::from_integer(var.type(), params[var].integer() + excess(d));
        settings.push_back(fmt::format("--set {}={}", var.name(), to_string(params[var])));
        return true;
      });
    }
    for (size_t d = 0; d < compared; ++d) {
      if (excess(d) != 0) return "give data of that size, or declare the extents as parameters";
    }
    return "this file fits with " + join(settings, " ");
  }

  Array fit_image(const DataFile& file, Array image, const Extents& extents) {
    std::vector<std::string> changes;
    const int64_t channels = extents.size() == 3 ? extents[2] : 1;
    if (image.extents[2] != channels) {
      changes.push_back(
          fmt::format("{} became {}", exec::channel_names(image.extents[2]), exec::channel_names(channels)));
      image = exec::with_channels(image, channels);
    }
    if (image.type != file.argument->buffer.type()) image = with_type(image, file.argument->buffer.type(), changes);
    image.extents = extents;
    if (!changes.empty())
      inputs_.notes.push_back(fmt::format("{} is {}, whose {}", file.name(), file.path, join(changes, " and whose ")));
    return image;
  }

  const Program& program_;
  InputRequest request_;
  std::map<std::string, Choice> choices_;
  /// A const may size an input, and no trace of that is left in the program.
  bool const_was_set_ = false;
  std::vector<DataFile> files_;
  Inputs inputs_;
};

}  // namespace

std::map<std::string, std::string> implied_values(const Program& program, const InputRequest& request) {
  return Binder(program, request, false).implied();
}

bool add_implied_values(const Program& program, const InputRequest& request,
                        std::map<std::string, std::string>& values) {
  const std::map<std::string, std::string> implied = implied_values(program, request);
  values.insert(implied.begin(), implied.end());
  return std::ranges::any_of(program.params, [&](const Param& param) {
    const auto value = implied.find(param.var.name());
    return value != implied.end() && value->second != to_string(param.value);
  });
}

Inputs load_inputs(const Program& program, const InputRequest& request) {
  return Binder(program, request, true).load();
}

}  // namespace stepwell
