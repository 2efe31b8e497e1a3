func.func @fill(%x: f32, %out: memref<64xf32>) {
  affine.for %i = 0 to 64 {
    affine.store %x, %out[%i] : memref<64xf32>
  }
  return
}
