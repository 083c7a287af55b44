// Hands batches to LibTorch without a copy.
//
//   libtorch '{"source": "train.rec", "preset": "train", "labels": "class"}'

// It brings DLPack's own header, which must come before ours.
#include <ATen/DLConvertor.h>

#include <iostream>
#include <recfeed.hpp>

int main(int argc, char **argv) try {
  if (argc != 2) throw std::invalid_argument("usage: libtorch SPEC");
  recfeed::Loader loader(argv[1]);
  for (const recfeed::Batch &batch : loader) {
    // Each tensor keeps the memory for as long as it lives.
    const at::Tensor data = at::fromDLPack(batch.managed_tensor("data"));
    const at::Tensor labels = at::fromDLPack(batch.managed_tensor("labels"));
    if (data.data_ptr() != batch.tensor("data").data) throw std::logic_error("the images were copied");
    std::cout << data.sizes() << " with a mean of " << data.to(at::kFloat).mean().item() << ", labels " << labels.sizes() << '\n';
  }
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
