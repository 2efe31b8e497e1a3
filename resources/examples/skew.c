void skew(float a[48][48]) {
  for (int i = 1; i < 48; i++)
    for (int j = 1; j < 48; j++)
      a[i][j] = a[i - 1][j] + a[i][j - 1];
}
