// Stepwell as a library: `lower FILE [PLUGIN]` lists the passes that change a program, checks them, and prints the PTX.

#include <stepwell/compiler.h>

#include <iostream>

using namespace stepwell::api;

int main(int count, char** words) try {
  if (count < 2) throw std::invalid_argument("usage: lower FILE [PLUGIN]\n");
  const Lowering lowering = Lowering::of_file(words[1], count > 2 ? Options().plugin(words[2]) : Options());
  for (const std::string& pass : lowering.snapshots()) {
    if (lowering.changed(pass)) std::cout << "// " << pass << "\n";
  }
  const Check check = lowering.check();
  for (const Message& finding : check.findings()) std::cerr << finding.printed();
  if (check.verdict() != "ok") return 1;
  std::cout << lowering.ptx();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what();
  return 2;
}
