// A matrix product. Watch i and j become blocks and
// threads, tiles of a and b move to shared memory, and
// each thread keep its sums in registers.
void gemm(int rows, int cols, int depth, float a[rows][depth],
          float b[depth][cols], float c[rows][cols]) {
#pragma scop
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < cols; j++) {
      c[i][j] = 0;
      for (int k = 0; k < depth; k++)
        c[i][j] += a[i][k] * b[k][j];
    }
#pragma endscop
}

// Nothing runs this. Its call gives the sizes.
void example(float a[120][100], float b[100][136],
             float c[120][136]) {
  gemm(120, 136, 100, a, b, c);
}
