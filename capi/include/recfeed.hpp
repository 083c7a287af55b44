// recfeed for C++17: the loader and its batches, freed by their scopes, with errors as exceptions.
// recfeed.h says what each call does, and has the functions for records.

#ifndef RECFEED_HPP
#define RECFEED_HPP

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "recfeed.h"

namespace recfeed {

class Error : public std::runtime_error {
 public:
  explicit Error(int kind) : std::runtime_error(recfeed_last_error()), kind_(kind) {}

  // One of the RECFEED_ numbers.
  int kind() const noexcept { return kind_; }

 private:
  int kind_;
};

inline void check(int status) {
  if (status != RECFEED_OK) throw Error(status);
}

// It can be moved, and outlives its loader.
class Batch {
 public:
  explicit Batch(recfeed_batch *owned) : handle_(owned, recfeed_batch_free) {}

  // What it points to lives as long as the batch.
  DLTensor tensor(const char *name) const {
    DLTensor tensor;
    check(recfeed_batch_tensor(get(), name, &tensor));
    return tensor;
  }

  // For at::fromDLPack, or whatever else calls its deleter.
  DLManagedTensor *managed_tensor(const char *name) const {
    DLManagedTensor *tensor;
    check(recfeed_batch_managed_tensor(get(), name, &tensor));
    return tensor;
  }

  std::string_view extra(const char *name, std::size_t row) const {
    const uint8_t *bytes;
    std::size_t len;
    check(recfeed_batch_extra(get(), name, row, &bytes, &len));
    return {reinterpret_cast<const char *>(bytes), len};
  }

  std::size_t rows() const { return static_cast<std::size_t>(tensor("filler").shape[0]); }

  recfeed_batch *get() const noexcept { return handle_.get(); }

 private:
  std::unique_ptr<recfeed_batch, decltype(&recfeed_batch_free)> handle_;
};

// A range-for runs to the end of an epoch. After a `break` or an exception, the next one goes on in the same epoch.
class Loader {
 public:
  explicit Loader(const std::string &spec_json) {
    recfeed_loader *loader;
    check(recfeed_loader_open(spec_json.c_str(), &loader));
    handle_.reset(loader);
  }

  // From the name of one of MXNet's iterators, and its parameters.
  Loader(const std::string &iterator, const std::map<std::string, std::string> &parameters) {
    std::vector<const char *> keys, values;
    for (const auto &[key, value] : parameters) {
      keys.push_back(key.c_str());
      values.push_back(value.c_str());
    }
    recfeed_loader *loader;
    check(recfeed_loader_open_mxnet(iterator.c_str(), keys.size(), keys.data(), values.data(), &loader));
    handle_.reset(loader);
  }

  // It is empty at the end of an epoch.
  std::optional<Batch> next() {
    recfeed_batch *batch;
    check(recfeed_loader_next(get(), &batch));
    if (batch == nullptr) return std::nullopt;
    return Batch(batch);
  }

  std::size_t len() const {
    std::size_t len;
    check(recfeed_loader_len(get(), &len));
    return len;
  }

  uint64_t epoch() const {
    uint64_t epoch;
    check(recfeed_loader_epoch(get(), &epoch));
    return epoch;
  }

  void set_epoch(uint64_t epoch) { check(recfeed_loader_set_epoch(get(), epoch)); }

  std::string state() const {
    const char *json;
    check(recfeed_loader_state(get(), &json));
    return json;
  }

  void load_state(const std::string &json) { check(recfeed_loader_load_state(get(), json.c_str())); }

  recfeed_loader *get() const noexcept { return handle_.get(); }

  struct End {};

  class Iterator {
   public:
    explicit Iterator(Loader &loader) : loader_(&loader), batch_(loader.next()) {}

    Batch &operator*() { return *batch_; }

    Iterator &operator++() {
      // First, so that a later batch can take its memory.
      batch_.reset();
      batch_ = loader_->next();
      return *this;
    }

    bool operator!=(End) const noexcept { return batch_.has_value(); }

   private:
    Loader *loader_;
    std::optional<Batch> batch_;
  };

  Iterator begin() { return Iterator(*this); }
  End end() const noexcept { return {}; }

 private:
  std::unique_ptr<recfeed_loader, decltype(&recfeed_loader_free)> handle_{nullptr, recfeed_loader_free};
};

}  // namespace recfeed

#endif  // RECFEED_HPP
