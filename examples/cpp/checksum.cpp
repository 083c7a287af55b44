// Loads some epochs, and prints a checksum of their images and labels.
//
//   checksum 2 '{"source": "train.rec", "preset": "train", "batch_size": 64, "seed": 5}'

#include <cinttypes>
#include <cstdio>
#include <cstring>
#include <recfeed.hpp>

// Sums the 32-bit words of each row. A training program would hand `tensor.data` to its model here.
static uint32_t add_rows(uint32_t checksum, const DLTensor &tensor) {
  const int64_t row_bytes = tensor.strides[0] * tensor.dtype.bits / 8;
  for (int64_t row = 0; row < tensor.shape[0]; ++row) {
    const char *bytes = static_cast<const char *>(tensor.data) + row * row_bytes;
    uint32_t sum = 0;
    for (int64_t word = 0; word < row_bytes / 4; ++word) {
      uint32_t value;
      std::memcpy(&value, bytes + 4 * word, 4);
      sum += value;
    }
    checksum = checksum * 31 + sum;
  }
  return checksum;
}

int main(int argc, char **argv) try {
  if (argc != 3) throw std::invalid_argument("usage: checksum EPOCHS SPEC");
  recfeed::Loader loader(argv[2]);
  uint32_t checksum = 0;
  std::size_t images = 0;
  for (int epoch = 0; epoch < std::stoi(argv[1]); ++epoch) {
    for (const recfeed::Batch &batch : loader) {
      checksum = add_rows(add_rows(checksum, batch.tensor("data")), batch.tensor("labels"));
      const auto *filler = static_cast<const uint8_t *>(batch.tensor("filler").data);
      for (std::size_t row = 0; row < batch.rows(); ++row) images += !filler[row];
    }
  }
  std::printf("%zu images, checksum %08" PRIx32 "\n", images, checksum);
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
