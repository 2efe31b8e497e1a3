#pragma once

namespace stepwell::cuda {

/// Kernels that take part in measuring, and touch none of a program's memory.
///
/// `stepwell_probe_wait(cycles)` keeps the GPU busy while the host queues what is to be timed.
/// `stepwell_probe_fma(rounds, out)` does 16 FMAs a round, in 8 chains; it stores only if their sum is negative.
constexpr const char* probes_ptx = R"(.version 6.3
.target sm_75
.address_size 64

.visible .entry stepwell_probe_wait(.param .u64 cycles)
{
  .reg .pred %again;
  .reg .u64 %most, %start, %now;
  ld.param.u64 %most, [cycles];
  mov.u64 %start, %clock64;
spin:
  mov.u64 %now, %clock64;
  sub.u64 %now, %now, %start;
  setp.lt.u64 %again, %now, %most;
  @%again bra spin;
  ret;
}

.visible .entry stepwell_probe_fma(.param .u32 rounds, .param .u64 out)
{
  .reg .pred %again, %keep;
  .reg .u32 %left, %thread;
  .reg .u64 %address;
  .reg .f32 %half, %a, %b, %c, %d, %e, %f, %g, %h;
  ld.param.u32 %left, [rounds];
  ld.param.u64 %address, [out];
  mov.u32 %thread, %tid.x;
  cvt.rn.f32.u32 %a, %thread;
  add.f32 %b, %a, 1.0;
  add.f32 %c, %a, 2.0;
  add.f32 %d, %a, 3.0;
  add.f32 %e, %a, 4.0;
  add.f32 %f, %a, 5.0;
  add.f32 %g, %a, 6.0;
  add.f32 %h, %a, 7.0;
  rcp.approx.f32 %half, %c;
round:
  fma.rn.f32 %a, %a, %half, 1.0;
  fma.rn.f32 %b, %b, %half, 1.0;
  fma.rn.f32 %c, %c, %half, 1.0;
  fma.rn.f32 %d, %d, %half, 1.0;
  fma.rn.f32 %e, %e, %half, 1.0;
  fma.rn.f32 %f, %f, %half, 1.0;
  fma.rn.f32 %g, %g, %half, 1.0;
  fma.rn.f32 %h, %h, %half, 1.0;
  fma.rn.f32 %a, %a, %half, 2.0;
  fma.rn.f32 %b, %b, %half, 2.0;
  fma.rn.f32 %c, %c, %half, 2.0;
  fma.rn.f32 %d, %d, %half, 2.0;
  fma.rn.f32 %e, %e, %half, 2.0;
  fma.rn.f32 %f, %f, %half, 2.0;
  fma.rn.f32 %g, %g, %half, 2.0;
  fma.rn.f32 %h, %h, %half, 2.0;
  sub.u32 %left, %left, 1;
  setp.ne.u32 %again, %left, 0;
  @%again bra round;
  add.f32 %a, %a, %b;
  add.f32 %c, %c, %d;
  add.f32 %e, %e, %f;
  add.f32 %g, %g, %h;
  add.f32 %a, %a, %c;
  add.f32 %e, %e, %g;
  add.f32 %a, %a, %e;
  setp.lt.f32 %keep, %a, 0.0;
  @%keep st.global.f32 [%address], %a;
  ret;
}
)";
constexpr int fmas_in_a_round = 16;

}  // namespace stepwell::cuda
