// Debian's libisl.a is built for programs, and expects `stderr` within its own module. The shared library is linked
// with --wrap=stderr, which sends it to this copy.

#include <cstdio>

namespace stepwell {

extern FILE* real_stderr asm("__real_stderr");
FILE* own_stderr asm("__wrap_stderr") = real_stderr;

}  // namespace stepwell
