// A perfect affine nest. Nothing here says what may run
// in parallel: find-parallel-loops proves it of both
// loops, and assign-processors cuts them into blocks and
// threads.
func.func @blur(%in: memref<130x258xf32>, %out: memref<128x256xf32>) {
  %fifth = arith.constant 0.2 : f32
  affine.for %y = 0 to 128 {
    affine.for %x = 0 to 256 {
      %up = affine.load %in[%y, %x + 1] : memref<130x258xf32>
      %left = affine.load %in[%y + 1, %x] : memref<130x258xf32>
      %here = affine.load %in[%y + 1, %x + 1] : memref<130x258xf32>
      %right = affine.load %in[%y + 1, %x + 2] : memref<130x258xf32>
      %down = affine.load %in[%y + 2, %x + 1] : memref<130x258xf32>
      %column = arith.addf %up, %down : f32
      %row = arith.addf %left, %right : f32
      %ring = arith.addf %column, %row : f32
      %sum = arith.addf %ring, %here : f32
      %mean = arith.mulf %sum, %fifth : f32
      affine.store %mean, %out[%y, %x] : memref<128x256xf32>
    }
  }
  return
}
