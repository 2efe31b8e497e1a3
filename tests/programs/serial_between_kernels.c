// A private scalar, a scalar that a one-thread kernel passes on, and a local array on the device.
void serial_between_kernels(float a[70][45]) {
  float sums[70];
  for (int i = 0; i < 70; i++) {
    float sum = 0;
    for (int j = 0; j < 45; j++) sum += a[i][j];
    sums[i] = sum;
  }
  float total = 0;
  for (int i = 0; i < 70; i++) total += sums[i];
  for (int i = 0; i < 70; i++)
    for (int j = 0; j < 45; j++) a[i][j] /= total;
}
