// Tiles as --scf-parallel-loop-tiling leaves them. The
// last tile on each side is short, so affine.min gives
// the inner extents. A block has one size for the whole
// grid: bound-thread-loops takes the largest, and guards
// the rest.
#rows = affine_map<(d0)[s0] -> (8, s0 - d0)>
#columns = affine_map<(d0)[s0] -> (32, s0 - d0)>

func.func @add(%h: index, %w: index, %a: memref<100x150xf32>,
               %b: memref<100x150xf32>, %sum: memref<100x150xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  scf.parallel (%top, %left) = (%c0, %c0) to (%h, %w) step (%c8, %c32) {
    %rows = affine.min #rows(%top)[%h]
    %columns = affine.min #columns(%left)[%w]
    scf.parallel (%i, %j) = (%c0, %c0) to (%rows, %columns) step (%c1, %c1) {
      %y = arith.addi %top, %i : index
      %x = arith.addi %left, %j : index
      %u = memref.load %a[%y, %x] : memref<100x150xf32>
      %v = memref.load %b[%y, %x] : memref<100x150xf32>
      %s = arith.addf %u, %v : f32
      memref.store %s, %sum[%y, %x] : memref<100x150xf32>
    }
  }
  return
}
