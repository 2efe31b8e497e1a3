func.func @fill(%x: f32, %out: memref<64xf32>) {
  linalg.fill ins(%x : f32) outs(%out : memref<64xf32>)
  return
}
