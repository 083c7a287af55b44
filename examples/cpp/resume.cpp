// Makes and frees a loader for each batch, each going on from the state of the one before, in the middle of an epoch.
// It checks that this gives the batches of a single loader.
//
//   resume 200 '{"source": "train.rec", "preset": "train", "batch_size": 64}'

#include <cstdio>
#include <cstring>
#include <recfeed.hpp>

// Passes over the end of an epoch.
static recfeed::Batch next_batch(recfeed::Loader &loader) {
  std::optional<recfeed::Batch> batch = loader.next();
  if (!batch) batch = loader.next();
  return std::move(batch.value());
}

static bool are_equal(const DLTensor &one, const DLTensor &other) {
  const auto bytes = static_cast<std::size_t>(one.shape[0] * one.strides[0] * one.dtype.bits / 8);
  return one.shape[0] == other.shape[0] && std::memcmp(one.data, other.data, bytes) == 0;
}

int main(int argc, char **argv) try {
  if (argc != 3) throw std::invalid_argument("usage: resume LOADERS SPEC");
  recfeed::Loader unbroken(argv[2]);
  std::string state = unbroken.state();
  for (int round = 0; round < std::stoi(argv[1]); ++round) {
    std::optional<recfeed::Batch> batch;
    {
      recfeed::Loader loader(argv[2]);
      loader.load_state(state);
      batch = next_batch(loader);
      state = loader.state();
    }
    // The loader is gone, and its batch is not.
    if (!are_equal(batch->tensor("data"), next_batch(unbroken).tensor("data"))) {
      throw std::logic_error("the batches differ after " + state);
    }
  }
  std::printf("%s loaders gave the batches of one, up to epoch %llu\n", argv[1],
              static_cast<unsigned long long>(unbroken.epoch()));
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
