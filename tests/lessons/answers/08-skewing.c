void slope(float in[256], float out[256]) {
#pragma scop
  for (int i = 1; i < 256; i++) {
    float now = in[i];
    out[i] = now - in[i-1];
  }
#pragma endscop
}
