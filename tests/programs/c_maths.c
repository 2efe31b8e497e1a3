// The functions of math.h that a pipeline cannot call, in both widths.
#include <math.h>

void c_maths(const float in[77], float narrow[77], double wide[77]) {
  for (int i = 0; i < 77; i++) {
    float x = in[i];
    narrow[i] = atan2f(x, 2) + hypotf(x, 2) + fmodf(x + 3, 2) + copysignf(2, x) + exp2f(x) + expm1f(x) + log2f(x + 1) +
                log10f(x + 1) + log1pf(x) + cbrtf(x) + erff(x) + erfcf(x) + tanf(x) + asinf(x) + acosf(x) + atanf(x) +
                asinhf(x) + acoshf(x + 2) + atanhf(x / 2) + sinhf(x) + coshf(x);
    wide[i] = atan2(x, 2) + hypot(x, 2) + fmod(x + 3, 2) + copysign(2, x) + exp2(x) + expm1(x) + log2(x + 1) +
              log10(x + 1) + log1p(x) + cbrt(x) + erf(x) + erfc(x) + tan(x) + asin(x) + acos(x) + atan(x) + asinh(x) +
              acosh(x + 2) + atanh(x / 2) + sinh(x) + cosh(x);
  }
}
