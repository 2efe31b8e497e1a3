// Pointers indexed as rows, through a padded tile in shared memory.
void flat_transpose(int rows, int cols, const float *in, float *out) {
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < cols; j++) out[j * rows + i] = in[i * cols + j];
}
