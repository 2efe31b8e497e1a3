func.func @fill(%x: f32, %out: memref<50xf32>) {
  affine.parallel (%t) = (0) to (50) step (32) {
    affine.parallel (%i) = (%t) to (min(%t + 32, 50)) {
      affine.store %x, %out[%i] : memref<50xf32>
    }
  }
  return
}
