func.func @sum(%in: memref<32xf32>, %out: memref<f32>) {
  %sum = affine.parallel (%i) = (0) to (32) reduce ("addf") -> f32 {
    %x = affine.load %in[%i] : memref<32xf32>
    affine.yield %x : f32
  }
  affine.store %sum, %out[] : memref<f32>
  return
}
