// A filter that feeds on its own output. No order of these
// iterations is parallel, and the schedule pass says which
// two stand in the way.
#define N 200

void follow(float signal[N], float level[N]) {
#pragma scop
  level[0] = signal[0];
  for (int i = 1; i < N; i++)
    level[i] = 0.75f * level[i - 1] + 0.25f * signal[i];
#pragma endscop
}
