void add(float in[65], float out[64]) {
  for (int i = 0; i < 64; i++)
    out[i] = in[i] + in[i + 1];
}
