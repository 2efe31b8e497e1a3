// The mapping attributes say where each loop goes. They
// put %j on thread x, so a warp reads a row of %b. Swap
// the two thread processors, run with counters, and
// compare the sectors.
#bx = #gpu.loop_dim_map<processor = block_x, map = (d0) -> (d0), bound = (d0) -> (d0)>
#by = #gpu.loop_dim_map<processor = block_y, map = (d0) -> (d0), bound = (d0) -> (d0)>
#tx = #gpu.loop_dim_map<processor = thread_x, map = (d0) -> (d0), bound = (d0) -> (d0)>
#ty = #gpu.loop_dim_map<processor = thread_y, map = (d0) -> (d0), bound = (d0) -> (d0)>

func.func @matmul(%a: memref<64x48xf32>, %b: memref<48x96xf32>,
                  %c: memref<64x96xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c48 = arith.constant 48 : index
  %c64 = arith.constant 64 : index
  %c96 = arith.constant 96 : index
  %zero = arith.constant 0.0 : f32
  scf.parallel (%top, %left) = (%c0, %c0) to (%c64, %c96) step (%c16, %c16) {
    scf.parallel (%i, %j) = (%c0, %c0) to (%c16, %c16) step (%c1, %c1) {
      %y = arith.addi %top, %i : index
      %x = arith.addi %left, %j : index
      %dot = scf.for %k = %c0 to %c48 step %c1 iter_args(%sum = %zero) -> f32 {
        %u = memref.load %a[%y, %k] : memref<64x48xf32>
        %v = memref.load %b[%k, %x] : memref<48x96xf32>
        %product = arith.mulf %u, %v : f32
        %next = arith.addf %sum, %product : f32
        scf.yield %next : f32
      }
      memref.store %dot, %c[%y, %x] : memref<64x96xf32>
    } {mapping = [#ty, #tx]}
  } {mapping = [#by, #bx]}
  return
}
