func.func @shift(%a: memref<65xf32>) {
  %t = memref.alloc() : memref<64xf32>
  affine.for %i = 0 to 64 {
    %v = affine.load %a[%i + 1] : memref<65xf32>
    affine.store %v, %t[%i] : memref<64xf32>
  }
  affine.for %i = 0 to 64 {
    %v = affine.load %t[%i] : memref<64xf32>
    affine.store %v, %a[%i] : memref<65xf32>
  }
  return
}
