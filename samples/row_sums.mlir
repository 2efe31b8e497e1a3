// A reduction. Each row is a block, whose threads combine
// their terms by shuffles and then through shared memory.
// The initial value, a bias, enters each sum once.
func.func @row_sums(%in: memref<24x200xf32>, %bias: memref<24xf32>,
                    %out: memref<24xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c24 = arith.constant 24 : index
  %c200 = arith.constant 200 : index
  scf.parallel (%row) = (%c0) to (%c24) step (%c1) {
    %start = memref.load %bias[%row] : memref<24xf32>
    %total = scf.parallel (%j) = (%c0) to (%c200) step (%c1) init (%start) -> f32 {
      %term = memref.load %in[%row, %j] : memref<24x200xf32>
      scf.reduce(%term : f32) {
      ^bb0(%x: f32, %y: f32):
        %sum = arith.addf %x, %y : f32
        scf.reduce.return %sum : f32
      }
    }
    memref.store %total, %out[%row] : memref<24xf32>
  }
  return
}
