#include "app/cli/help.h"

namespace stepwell::cli {

std::span<const CommandHelp> command_help() {
  static constexpr CommandHelp commands[] = {
      {Command::Passes, "passes", "List the passes, and what each changed", R"(Examples:
  stepwell passes samples/blur.pipe
  stepwell passes samples/blur.pipe --skip share-subexpressions --json)"},

      {Command::Show, "show", "Print the IR, by default after the last pass", R"(Examples:
  stepwell show samples/blur.pipe
  stepwell show samples/blur.pipe --after pack-shared > blur.loop    # edit it, then lower or run it from there)"},

      {Command::Diff, "diff", "Show one pass's change, and its reasons", R"(Examples:
  stepwell diff samples/blur.pipe insert-barriers
  stepwell diff samples/blur.pipe fuse-threads --from measure-block --context 100)"},

      {Command::Report, "report", "Describe the kernels: extents, shared memory, barriers and remarks", R"(Examples:
  stepwell report samples/blur.pipe --set rows=16 --arch sm_80
  stepwell report samples/blur.pipe --option pack-shared.strategy=none --json
  stepwell report samples/gemm.c --option tile.sizes=16 --option map-to-gpu.block=16x4
  stepwell report samples/affine_blur.mlir --option "assign-processors.loops=y:block.x;x:thread.x")"},

      {Command::Run, "run", "Run the program, and say where it ran", R"(Examples:
  stepwell run samples/blur.pipe --input photo=samples/photo.png --output out=blurred.png
  stepwell run samples/blur.pipe --on sim --after infer-bounds
  stepwell run samples/transpose_shared.pipe --on sim --counters

Inputs that are not given, and have no default file, are seeded random data.
--on auto takes CUDA if there is a GPU, else the simulator, and the CPU for a program without kernels.)"},

      {Command::Check, "check", "Run every snapshot with all checks, and name the first pass that goes wrong",
       R"(Examples:
  stepwell check samples/blur.pipe --set w=70 --set h=37
  stepwell check samples/blur.pipe --set w=70 --set h=37 --skip insert-barriers    # finds a race, and exits with 1

It also tries awkward values of the sizes that neither --set nor --input has pinned.)"},

      {Command::Emit, "emit", "Write generated code", R"(Examples:
  stepwell emit samples/blur.pipe --as ptx --arch sm_80
  stepwell emit samples/blur.pipe --as cuda -o blur.cu          # kernels and a launcher, to read or to compile with nvcc
  stepwell emit samples/blur.pipe --as mlir -o blur.mlir        # the gpu dialect, for mlir-opt
  stepwell emit samples/wavefront.c --as schedule               # isl's schedule tree, for --option schedule.load=FILE
  stepwell emit samples/blur.pipe --as bundle -o blur.bundle    # for stepwell-run, on a machine with a GPU)"},

      {Command::Compare, "compare", "Put two schedules, or two sets of options, side by side", R"(Examples:
  stepwell compare samples/transpose_shared.pipe samples/transpose_padded.pipe
  stepwell compare samples/blur.pipe --set-b rows=16
  stepwell compare samples/gemm.c --option-a tile.sizes=16 --option-b tile.sizes=32)"},
      {Command::Tune, "tune", "Try every combination of the tunable values, and rank them", R"(Examples:
  stepwell tune samples/blur.pipe
  stepwell tune samples/gemm.c --sweep tile.sizes=16,32,64x32 --csv gemm.csv
  stepwell tune samples/blur.pipe --set rows=8 --json
It sweeps each const that has choices, or the tile and block sizes of C and MLIR; --set and --option pin one.
Without a GPU the ranking is an estimate.)"},
      {Command::Find, "find", "In another compiler's log, say after which pass some text first appears", R"(Examples:
  stepwell find gemm.log vector.body --function gemm    # a log from `stepwell capture`)"},
      {Command::Capture, "capture", "Run a compiler, or a program that uses one, and open its log", R"(Examples:
  stepwell capture -- mlir-opt-22 samples/affine_blur.mlir --lower-affine --cse -o /dev/null
  stepwell capture -o gemm.log -- clang-22 -O2 -c samples/gemm.c -o gemm.o

It sets HL_DEBUG_CODEGEN=2 for Halide and MLIR_ENABLE_DUMP=1 for Triton, and adds the flags of MLIR's and LLVM's tools.)"},
      {Command::Grade, "grade", "Judge solutions of a lesson's exercise", R"(Examples:
  stepwell grade banks > mine.pipe    # the starting point
  stepwell grade banks samples/transpose_direct.pipe    # another program, so it exits with 1

A folder stands for all the files below it in the exercise's language.)"},
      {Command::Export, "export", "Write the passes, pictures and a run as one HTML page", R"(Examples:
  stepwell export samples/blur.pipe -o blur.html)"},
      {Command::Devices, "devices", "List the GPUs, the driver and the toolkit, or say why there are none",
       R"(Examples:
  stepwell devices
  stepwell devices --json)"},

      {Command::Ide, "ide", "Open the window", R"(Examples:
  stepwell ide samples/blur.pipe
  stepwell ide samples/blur.pipe --pass pack-shared --view memory --theme dark --screenshot memory.png

It takes --set, --input, --skip, --option, --arch, -I, -D and --function as the other commands do. `stepwell-ide --help` lists every
option and view. With --screenshot the window saves itself and exits, and needs no display.)"},
  };
  return commands;
}

const char* general_help() {
  return R"(Examples:
  stepwell passes samples/blur.pipe
  stepwell diff samples/blur.pipe pack-shared
  stepwell run samples/blur.pipe --output out=blurred.png

`stepwell COMMAND --help` gives a command's options, with more examples.

Exit codes:
   0  fine
   1  the program has a fault, such as a race or a wrong result
   2  the input or the arguments were refused
   3  a device or a tool is missing
   4  could not tell: a budget ran out
  70  a bug in Stepwell)";
}

}  // namespace stepwell::cli
