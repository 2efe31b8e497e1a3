// Solves (L + shift*I) x = b for a lower triangle L. Row i
// needs every earlier x, but once x[j] is known, all the
// rows below can take its share at once. The scheduler
// finds that order.
#define N 80

void solve(double l[N][N], double b[N], double x[N]) {
  const double shift = N;
#pragma scop
  for (int i = 0; i < N; i++) {
    x[i] = b[i];
    for (int j = 0; j < i; j++)
      x[i] -= l[i][j] * x[j];
    x[i] /= l[i][i] + shift;
  }
#pragma endscop
}
