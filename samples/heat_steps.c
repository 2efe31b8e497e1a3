// Heat spreads over a plate. Each step needs the one
// before, so the loop over t stays on the host, and
// launches kernels. The plate stays on the device.
#define N 96

void heat(int steps, float plate[N][N], float next[N][N]) {
#pragma scop
  for (int t = 0; t < steps; t++) {
    for (int y = 1; y < N - 1; y++)
      for (int x = 1; x < N - 1; x++)
        next[y][x] =
            0.2f * (plate[y][x] + plate[y][x - 1] +
                    plate[y][x + 1] + plate[y - 1][x] +
                    plate[y + 1][x]);
    for (int y = 1; y < N - 1; y++)
      for (int x = 1; x < N - 1; x++)
        plate[y][x] = next[y][x];
  }
#pragma endscop
}

// Nothing runs this. Its call gives the number of steps.
void example(float plate[N][N], float next[N][N]) {
  heat(8, plate, next);
}
