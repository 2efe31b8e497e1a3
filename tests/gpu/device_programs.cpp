#include "tests/gpu/device_programs.h"

#include <fmt/core.h>

#include "core/ir/expr.h"

namespace stepwell::test {
namespace {

/// A value of the type from an i32 in 0..100. Floats stay so small that any order of their sums and products is exact.
std::string value_from(Type type, const std::string& seed) {
  if (type.is_bool()) return fmt::format("({}%3 == 0)", seed);
  if (type.is_float()) return fmt::format("{}({}%7 - 3)", to_string(type), seed);
  if (type.is_exact()) return fmt::format("{}({}%19*2 - 19)", to_string(type), seed);
  return fmt::format("{}({}*2 - 99)", to_string(type), seed);
}

}  // namespace

std::string atomics_of(Type type) {
  constexpr int bins = 21;
  int size = 0;
  std::string updates;
  for (const Op op : {Op::Add, Op::Mul, Op::Min, Op::Max, Op::BitAnd, Op::BitOr, Op::BitXor, Op::And, Op::Or}) {
    if (!accepts(op, type)) continue;
    const bool meets_nan = type.is_float() && (op == Op::Min || op == Op::Max);
    const std::string value = meets_nan ? fmt::format("select(seed%4 == 0, nan({}), v)", to_string(type)) : "v";
    for (const char* buffer : {"everyone", "near", "far", "own"}) {
      updates += fmt::format("  atomic {}[{} + thread.x%{}] {}= {}\n", buffer, size, bins, op_info(op).spelling, value);
    }
    size += bins;
  }
  const std::string start = type.is_float() ? fmt::format("select(i%5 == 0, nan({0}), {0}(i%3 - 1))", to_string(type))
                                            : value_from(type, "(i%100)");
  return fmt::format(R"(
input in: i32[128]
output everyone: {0}[{1}]
output each: {0}[{1}, 3, 2]
kernel k(in: const i32[], everyone: {0}[], each: {0}[]) block(64, 1, 1) {{
  shared near: {0}[{1}] at {2}
  pool far: {0}[{1}] at 0
  register own: {0}[{1}]
  for row in 0..{1}/21 {{
    let i = row*21 + thread.x%21
    own[i] = {3}
    if thread.x < 21 {{
      near[i] = own[i]
      far[i] = own[i]
    }}
  }}
  barrier shared global
  let seed = in[block.x*64 + thread.x]
  let v = {4}
{5}  barrier shared global
  for row in 0..{1}/21 {{
    let i = row*21 + thread.x
    if thread.x < 21 {{
      each[block.x*3*{1} + i] = near[i]
      each[(block.x*3 + 1)*{1} + i] = far[i]
      each[(block.x*3 + 2)*{1} + i] = own[i]
    }}
  }}
}}
for i in 0..{1} {{ everyone[i] = {3} }}
device in.dev: i32[128]
device everyone.dev: {0}[{1}]
device each.dev: {0}[{1}*6]
copy in -> in.dev
copy everyone -> everyone.dev
launch k(in.dev, everyone.dev, each.dev) grid(2, 1, 1) block(64, 1, 1) shared(({1} + 1)*{2}) pool({1}*{2})
copy everyone.dev -> everyone
copy each.dev -> each
)",
                     to_string(type), size, type.bytes(), start, value_from(type, "seed"), updates);
}

std::string vectors_of(Type type) {
  return fmt::format(R"(
input in: {0}[512]
input where: i32[32]
output out: {0}[64, 8]
kernel k(in: const {0}[], where: const i32[], out: {0}[]) block(8, 1, 1) {{
  shared near: {0}[256] at 16
  pool far: {0}[32] at 16
  register own: {0}[12]
  let t = thread.x
  near[aligned_ramp(t*32, 32)] = in[aligned_ramp(t*32, 32)]
  far[aligned_ramp(t*4, 4)] = in[ramp(t + 1, 1, 4)]
  own[aligned_ramp(0, 8)] = in[aligned_ramp(t*8, 8)]
  own[ramp(7, 1, 5)] = in[ramp(300, -t, 5)]
  own[ramp(1, 1, 4)] = own[ramp(3, -1, 4)]
  barrier shared global
  let places = where[aligned_ramp(t*4, 4)]
  out[aligned_ramp(t*64, 16)] = near[aligned_ramp((7 - t)*16, 16)]
  out[aligned_ramp(t*64 + 16, 2)] = far[aligned_ramp(30 - t*2, 2)]
  out[ramp(t*64 + 18, 1, 3)] = near[ramp(t*3 + 1, 1, 3)]
  out[ramp(t*64 + 21, 1, 11)] = own[ramp(1, 1, 11)]
  out[aligned_ramp(t*64 + 32, 4)] = near[places]
  out[ramp(t*64 + 36, 2, 4)] = select(places < broadcast(50, 4), far[ramp(t, 3, 4)], broadcast(own[0], 4))
  out[ramp(t*64 + 37, 2, 4)] = own[places%broadcast(12, 4)]
  out[ramp(t*64 + 44, 1, 20)] = broadcast(in[t], 20)
  out[broadcast(t*64 + 44, 4) + places%broadcast(3, 4)] = in[ramp(400, 1, 4)]
  out[ramp(t*64 + 49, 1, 8)] = out[ramp(t*64 + 42, 1, 8)]
}}
device in.dev: {0}[512]
device where.dev: i32[32]
device out.dev: {0}[512]
copy in -> in.dev
copy where -> where.dev
launch k(in.dev, where.dev, out.dev) grid(1, 1, 1) block(8, 1, 1) shared(16 + 256*{1}) pool(16 + 32*{1})
copy out.dev -> out
)",
                     to_string(type), type.bytes());
}

std::string shuffles() {
  std::string declarations;
  std::string parameters;
  std::string body;
  std::string arguments;
  std::string before;
  std::string after;
  for (const Type type : types::all) {
    const std::string name = to_string(type);
    declarations += fmt::format("output of_{0}: {0}[128]\n", name);
    parameters += fmt::format(", of_{0}: {0}[]", name);
    // Both halves of a wide value differ from thread to thread.
    const std::string value =
        type.bits == 64 ? fmt::format("{0}(seed - 50)*10000000019{0}", name) : value_from(type, "seed");
    body += fmt::format("  let v_{0} = {1}\n  of_{0}[t] = shuffle(v_{0}, t ^ 5)\n", name, value);
    body += fmt::format("  of_{0}[64 + t] = shuffle(shuffle(v_{0}, t - 40), seed)\n", name);
    arguments += fmt::format(", of_{}.dev", name);
    before += fmt::format("device of_{0}.dev: {0}[128]\n", name);
    after += fmt::format("copy of_{0}.dev -> of_{0}\n", name);
  }
  return fmt::format(R"(
input in: i32[64]
{}kernel k(in: const i32[]{}) block(16, 4, 1) {{
  let t = thread.y*16 + thread.x
  let seed = in[t]
{}}}
device in.dev: i32[64]
{}copy in -> in.dev
launch k(in.dev{}) grid(1, 1, 1) block(16, 4, 1) shared(0)
{})",
                     declarations, parameters, body, before, arguments, after);
}

std::string pooled(bool with_offsets) {
  return fmt::format(R"(
param n: i32 = 9
input in: i32[n*8]
output out: f64[8, 24]
kernel k(n: i32, in: const i32[], out: f64[]) block(8, 1, 1) {{
  pool narrow: u8[n*8 + 1]{}
  pool wide: f64[n*8]{}
  let b = (block.z*3 + block.y)*2 + block.x
  for i in 0..n {{
    narrow[i*8 + thread.x] = u8(in[i*8 + thread.x] + b)
    wide[i*8 + thread.x] = f64(b*i)
  }}
  barrier global
  out[b*8 + thread.x] = f64(narrow[n*8 - 1 - thread.x]) + wide[in[thread.x]%(n*8)]
}}
device in.dev: i32[n*8]
device out.dev: f64[192]
copy in -> in.dev
launch k(n, in.dev, out.dev) grid(2, 3, 4) block(8, 1, 1) shared(0){}
copy out.dev -> out
)",
                     with_offsets ? " at n*64" : "", with_offsets ? " at 0" : "",
                     with_offsets ? " pool(n*72 + 1)" : "");
}

const char* const reused_bytes = R"(
input in: f32[32]
output out: f32[32]
kernel k(in: const f32[], out: f32[]) block(32, 1, 1) {
  shared a: f32[32] at 0
  shared b: u8[32] at 130
  shared c: f64[32] at 0
  shared d: i16[32] at 256
  let t = thread.x
  a[t] = in[t]
  b[t] = u8(t*7)
  barrier shared
  d[t] = i16(a[31 - t]*1000.0f) + i16(b[(t + 1)%32])
  barrier shared
  c[t] = f64(d[31 - t])
  barrier shared
  let sum = c[t] + c[(t + 3)%32]
  barrier shared
  a[t] = f32(sum)
  barrier shared
  out[t] = a[31 - t]
}
device in.dev: f32[32]
device out.dev: f32[32]
copy in -> in.dev
launch k(in.dev, out.dev) grid(1, 1, 1) block(32, 1, 1) shared(320)
copy out.dev -> out
)";

const char* const awkward_names = R"(
param int: i32 = 3
param errno: i32 = 5
param M_PI: f32 = 0.5f
input float4: f32[32]
output check_cuda: f32[32]
kernel class(threadIdx: i32, NULL: i32, fmaxf: f32, __restrict__: const f32[], arena: f32[]) block(32, 1, 1) {
  shared a.b: f32[32] at 0
  shared a_b: f32[32] at 0
  pool stdin: f32[32] at 0
  let div_euclid = (thread.x - NULL)/threadIdx
  let _ = thread.x
  let pool_stride = 31 - _
  let EOF = max(__restrict__[_], fmaxf)
  a.b[_] = EOF
  stdin[_] = f32(div_euclid)
  barrier shared global
  let linux = a.b[pool_stride]
  barrier shared
  a_b[_] = linux
  arena[_] = a_b[_] + stdin[pool_stride]
}
device class_kernel: f32[32]
device cudaSuccess: f32[32]
let dim3 = int + 1
copy float4 -> class_kernel
launch class(dim3, errno, M_PI, class_kernel, cudaSuccess) grid(1, 1, 1) block(32, 1, 1) shared(128) pool(128)
copy cudaSuccess -> check_cuda
)";

const char* const host_stages = R"(
param w: i32 = 38
param scale: f16 = 0.3f16
input in: f32[w, 9]
inout counts: u8[4]
output out: f32[w, 9]
kernel k(by: f16, wide: f32[]) block(9, 1, 1) {
  register pair: f32[2, -1..1]
  pair[1, -1] = wide[block.x*9 + thread.x]
  wide[block.x*9 + thread.x] = pair[1, -1]*f32(by)
}
require w%2 == 0, "w is {}, not \\ even", w
alloc wide: f32[-1..w - 1, 9]
for y in 0..9 { for x in -1..w - 1 { wide[x, y] = in[x + 1, y]*0.5f + 1.0f } }
device wide.dev: f32[w*9]
copy wide -> wide.dev
for step in 0..2 { launch k(scale, wide.dev) grid(w, 1, 1) block(9, 1, 1) shared(0) }
copy wide.dev -> wide
for y in 0..9 {
  alloc row: i32[-2..2]
  row[ramp(-2, 1, 4)] = ramp(y - 5, 3, 4)
  for i in 0..row[1] {
    row[1] = row[1] + 1
    atomic counts[row[i%4 - 2]%4] += 77u8
  }
  for x in 0..w/2 { out[aligned_ramp(y*w + x*2, 2)] = broadcast(wide[x*2 - 1, y], 2) + in[ramp(x*2 + 1, -1, 2)] }
}
)";

std::vector<DeviceProgram> device_programs() {
  std::vector<DeviceProgram> programs = {{"shuffles", shuffles()},
                                         {"pool", pooled()},
                                         {"pool without offsets", pooled(false)},
                                         {"reused bytes", reused_bytes}};
  for (const Type type : types::all) {
    programs.push_back({"atomics of " + to_string(type), atomics_of(type)});
    programs.push_back({"vectors of " + to_string(type), vectors_of(type)});
  }
  return programs;
}

}  // namespace stepwell::test
