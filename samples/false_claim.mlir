// This program is wrong. Its loop says that it is
// parallel, but each iteration reads what the one before
// it wrote. Stepwell takes it at its word, with a
// warning; Check names the two threads that race. Make
// the loop sequential to cure it.
func.func @running_sum(%a: memref<96xf32>) {
  %c1 = arith.constant 1 : index
  %c96 = arith.constant 96 : index
  scf.parallel (%i) = (%c1) to (%c96) step (%c1) {
    %before = arith.subi %i, %c1 : index
    %u = memref.load %a[%before] : memref<96xf32>
    %v = memref.load %a[%i] : memref<96xf32>
    %sum = arith.addf %u, %v : f32
    memref.store %sum, %a[%i] : memref<96xf32>
  }
  return
}
