// Tries every function of recfeed.h from plain C. It runs in testdata/, and takes a path for a new .rec and the version.

#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <recfeed.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(holds)                                                                                    \
  do {                                                                                                  \
    if (!(holds)) {                                                                                     \
      fprintf(stderr, "line %d: %s; the last error is: %s\n", __LINE__, #holds, recfeed_last_error()); \
      exit(1);                                                                                          \
    }                                                                                                   \
  } while (0)
#define OK(call) CHECK((call) == RECFEED_OK)
#define FAILS(call, kind, words) CHECK((call) == (kind) && strstr(recfeed_last_error(), words))

static const char SPEC[] =
    "{\"source\": \"im2rec/main.rec\", \"preset\": \"faces\", \"batch_size\": 4, \"threads\": 2,"
    " \"labels\": \"class\", \"last_batch\": \"pad\", \"extras\": [\"key\"], \"dtype\": \"bfloat16\"}";

static recfeed_loader *opened(void) {
  recfeed_loader *loader;
  OK(recfeed_loader_open(SPEC, &loader));
  return loader;
}

static uint64_t epoch_of(const recfeed_loader *loader) {
  uint64_t epoch;
  OK(recfeed_loader_epoch(loader, &epoch));
  return epoch;
}

// It is -1 at the end of an epoch.
static int next_real_rows(recfeed_loader *loader) {
  recfeed_batch *batch;
  void *filler;
  size_t rows;
  OK(recfeed_loader_next(loader, &batch));
  if (!batch) return -1;
  OK(recfeed_batch_data(batch, "filler", &filler, &rows));
  int real = 0;
  for (size_t row = 0; row < rows; row++) real += !((uint8_t *)filler)[row];
  recfeed_batch_free(batch);
  return real;
}

static void epochs_follow_each_other_and_states_go_back(void) {
  recfeed_loader *loader = opened();
  const char *state;
  size_t len;
  OK(recfeed_loader_len(loader, &len));
  CHECK(len == 3 && epoch_of(loader) == 0 && next_real_rows(loader) == 4 && epoch_of(loader) == 0);
  OK(recfeed_loader_state(loader, &state));
  CHECK(next_real_rows(loader) == 4 && next_real_rows(loader) == 2 && epoch_of(loader) == 1);
  CHECK(next_real_rows(loader) == -1 && epoch_of(loader) == 1 && next_real_rows(loader) == 4);
  OK(recfeed_loader_load_state(loader, state));
  CHECK(epoch_of(loader) == 0 && next_real_rows(loader) == 4 && next_real_rows(loader) == 2);
  OK(recfeed_loader_set_epoch(loader, 7));
  CHECK(epoch_of(loader) == 7 && next_real_rows(loader) == 4);
  FAILS(recfeed_loader_load_state(loader, "{}"), RECFEED_INVALID, "missing field");
  recfeed_loader_free(loader);
}

static void a_batch_outlives_its_loader_and_a_managed_tensor_its_batch(void) {
  recfeed_loader *loader = opened();
  recfeed_batch *batch;
  OK(recfeed_loader_next(loader, &batch));
  recfeed_loader_free(loader);

  DLTensor data, ids;
  OK(recfeed_batch_tensor(batch, "data", &data));
  CHECK(data.ndim == 4 && data.shape[1] == 3 && data.strides[1] == 112 * 112 && data.strides[3] == 1);
  CHECK(data.dtype.code == kDLBfloat && data.dtype.bits == 16 && data.device.device_type == kDLCPU);
  const char *dtype;
  const int64_t *shape;
  const uint8_t *key;
  size_t ndim, len;
  OK(recfeed_batch_dtype(batch, "labels", &dtype));
  OK(recfeed_batch_shape(batch, "labels", &shape, &ndim));
  CHECK(strcmp(dtype, "int64") == 0 && ndim == 1 && shape[0] == 4);
  OK(recfeed_batch_tensor(batch, "ids", &ids));
  OK(recfeed_batch_extra(batch, "key", 3, &key, &len));
  CHECK(len == 1 && (uint64_t)(key[0] - '0') == ((uint64_t *)ids.data)[3]);
  FAILS(recfeed_batch_extra(batch, "key", 4, &key, &len), RECFEED_OUT_OF_RANGE, "4");
  FAILS(recfeed_batch_tensor(batch, "label", &ids), RECFEED_INVALID, "\"labels\"");

  DLManagedTensor *images, *indices;
  OK(recfeed_batch_managed_tensor(batch, "data", &images));
  OK(recfeed_batch_managed_tensor(batch, "indices", &indices));
  const uint16_t first = *(uint16_t *)data.data;
  recfeed_batch_free(batch);
  CHECK(images->dl_tensor.data == data.data && *(uint16_t *)data.data == first && images->dl_tensor.shape[3] == 112);
  CHECK(((int64_t *)indices->dl_tensor.data)[3] < 10);
  images->deleter(images);
  indices->deleter(indices);
}

static void bad_arguments_are_errors(void) {
  recfeed_loader *loader = (recfeed_loader *)&loader;
  recfeed_batch *batch;
  DLTensor tensor;
  FAILS(recfeed_loader_open("{\"batchsize\": 1}", &loader), RECFEED_INVALID, "batchsize");
  CHECK(loader == NULL);
  FAILS(recfeed_loader_open("{\"source\": \"absent.rec\"}", &loader), RECFEED_IO, "absent.rec");
  FAILS(recfeed_loader_open("{\"a\\u0000b\": 1}", &loader), RECFEED_INVALID, "a\\0b");
  FAILS(recfeed_loader_open("\xff", &loader), RECFEED_INVALID, "not UTF-8");
  FAILS(recfeed_loader_open(NULL, &loader), RECFEED_INVALID, "spec_json is NULL");
  FAILS(recfeed_loader_open(SPEC, NULL), RECFEED_INVALID, "out is NULL");
  FAILS(recfeed_loader_next(NULL, &batch), RECFEED_INVALID, "loader is NULL");
  FAILS(recfeed_batch_tensor(NULL, "data", &tensor), RECFEED_INVALID, "batch is NULL");
  const char *keys[] = {"batch_size", NULL}, *values[] = {"4", "5"};
  FAILS(recfeed_loader_open_mxnet("ImageRecordIter", 2, keys, values, &loader), RECFEED_INVALID, "a key is NULL");
  FAILS(recfeed_loader_open_mxnet("ImageRecordIter", 1, keys, NULL, &loader), RECFEED_INVALID, "values is NULL");
  FAILS(recfeed_loader_open_mxnet("CSVIter", 1, keys, values, &loader), RECFEED_INVALID, "CSVIter");
  recfeed_loader_free(NULL);
  recfeed_batch_free(NULL);
  recfeed_reader_free(NULL);
  recfeed_writer_free(NULL);
}

static void *take_three_epochs(void *loader) {
  CHECK(*recfeed_last_error() == 0);
  intptr_t sum = 0;
  for (int call = 0; call < 3 * 4; call++) sum += next_real_rows(loader);
  return (void *)sum;
}

static void threads_share_a_loader_and_a_forked_child_is_told(void) {
  recfeed_loader *loader = opened();
  pthread_t threads[4];
  intptr_t total = 0;
  for (int n = 0; n < 4; n++) CHECK(pthread_create(&threads[n], NULL, take_three_epochs, loader) == 0);
  for (int n = 0; n < 4; n++) {
    void *sum;
    CHECK(pthread_join(threads[n], &sum) == 0);
    total += (intptr_t)sum;
  }
  CHECK(total == 12 * (10 - 1) && epoch_of(loader) == 12);

  // With no threads of its own, so that none holds the allocator's lock when the process forks.
  recfeed_loader_free(loader);
  OK(recfeed_loader_open("\xef\xbb\xbf{\"source\": \"im2rec/main.rec\", \"preset\": \"val\", \"threads\": 0}", &loader));
  if (fork() == 0) {
    recfeed_batch *batch;
    FAILS(recfeed_loader_next(loader, &batch), RECFEED_WORKER, "fork");
    recfeed_loader_free(loader);
    _exit(0);
  }
  int status;
  CHECK(wait(&status) > 0 && status == 0);
  recfeed_loader_free(loader);
}

static void records_are_written_and_read_and_a_bad_one_costs_its_batch(const char *path) {
  recfeed_reader *reader;
  recfeed_writer *writer;
  const uint8_t *stored, *record;
  const float *labels, new_labels[] = {2, 0.5};
  const char *key;
  size_t index, stored_len, len, count, offset;
  uint64_t id;
  OK(recfeed_reader_open("im2rec/main.rec", &reader));
  OK(recfeed_reader_find(reader, "3", &index));
  OK(recfeed_reader_read(reader, index, &stored, &stored_len));
  FAILS(recfeed_reader_find(reader, "10", &index), RECFEED_NO_SUCH_KEY, "10");
  recfeed_reader_free(reader);
  OK(recfeed_unpack(stored, stored_len, &id, &labels, &count, &offset));
  CHECK(id == 3 && count == 1 && stored[offset] == 0xff);
  FAILS(recfeed_unpack(stored, 5, &id, &labels, &count, &len), RECFEED_DATA, "");

  OK(recfeed_writer_create(path, true, &writer));
  OK(recfeed_pack(8, new_labels, 2, NULL, 0, &record, &len));
  OK(recfeed_writer_write(writer, "empty", record, len));
  OK(recfeed_pack(9, new_labels, 2, stored + offset, stored_len - offset, &record, &len));
  OK(recfeed_writer_write(writer, "9", record, len));
  FAILS(recfeed_writer_write(writer, "9", record, len), RECFEED_INVALID, "repeats");
  OK(recfeed_writer_finish(writer));
  FAILS(recfeed_writer_write(writer, "10", record, len), RECFEED_INVALID, "finish");
  recfeed_writer_free(writer);
  FAILS(recfeed_writer_create(path, false, &writer), RECFEED_IO, "exists");
  OK(recfeed_writer_create(path, true, &writer));
  OK(recfeed_writer_write(writer, "10", record, len));
  OK(recfeed_writer_discard(writer));
  FAILS(recfeed_writer_finish(writer), RECFEED_INVALID, "discard");
  recfeed_writer_free(writer);

  OK(recfeed_reader_open(path, &reader));
  OK(recfeed_reader_len(reader, &count));
  OK(recfeed_reader_key(reader, 0, &key));
  OK(recfeed_reader_read(reader, 1, &stored, &stored_len));
  CHECK(count == 2 && strcmp(key, "empty") == 0 && stored_len == len && memcmp(stored, record, len) == 0);
  FAILS(recfeed_reader_read(reader, 2, &stored, &stored_len), RECFEED_OUT_OF_RANGE, "2");
  recfeed_reader_free(reader);

  const char *keys[] = {"path_imgrec", "data_shape", "batch_size", "label_width"}, *values[] = {path, "(3,8,8)", "1", "2"};
  recfeed_loader *loader;
  recfeed_batch *batch;
  OK(recfeed_loader_open_mxnet("ImageRecordUInt8Iter", 4, keys, values, &loader));
  FAILS(recfeed_loader_next(loader, &batch), RECFEED_SAMPLE, "there are no bytes");
  CHECK(batch == NULL && next_real_rows(loader) == 1 && next_real_rows(loader) == -1);
  recfeed_loader_free(loader);
}

static void a_writer_that_is_not_finished_says_where_its_records_are(const char *path, bool frees) {
  int ends[2], status;
  char said[4096] = "";
  CHECK(pipe(ends) == 0);
  if (fork() == 0) {
    static recfeed_writer *writer;
    dup2(ends[1], STDERR_FILENO);
    OK(recfeed_writer_create(path, true, &writer));
    OK(recfeed_writer_write(writer, "0", (const uint8_t *)"mine", 4));
    if (frees) recfeed_writer_free(writer);
    exit(0);
  }
  close(ends[1]);
  CHECK(wait(&status) > 0 && status == 0 && read(ends[0], said, sizeof said - 1) > 0);
  close(ends[0]);

  char *rec = strstr(said, "are kept as "), *idx = rec ? strstr(rec, " and ") : NULL;
  char *end = idx ? strstr(idx, ", to rename") : NULL;
  CHECK(end != NULL);
  *idx = *end = '\0';
  rec += strlen("are kept as ");
  idx += strlen(" and ");
  recfeed_reader *reader;
  size_t count;
  OK(recfeed_reader_open(rec, &reader));
  OK(recfeed_reader_len(reader, &count));
  recfeed_reader_free(reader);
  CHECK(count == 1 && remove(rec) == 0 && remove(idx) == 0);
}

static recfeed_loader *saved_at_exit;

// The main thread's own storage is gone by now.
static void a_last_state_is_saved_at_exit(void) {
  const char *state;
  if (recfeed_loader_state(saved_at_exit, &state) != RECFEED_OK || !strstr(state, "\"cursor\":4")) _exit(1);
  recfeed_loader_free(saved_at_exit);
  printf("the C API has passed, up to %s\n", state);
}

int main(int argc, char **argv) {
  CHECK(argc == 3 && strcmp(recfeed_version(), argv[2]) == 0);
  a_writer_that_is_not_finished_says_where_its_records_are(argv[1], true);
  a_writer_that_is_not_finished_says_where_its_records_are(argv[1], false);
  epochs_follow_each_other_and_states_go_back();
  a_batch_outlives_its_loader_and_a_managed_tensor_its_batch();
  bad_arguments_are_errors();
  threads_share_a_loader_and_a_forked_child_is_told();
  records_are_written_and_read_and_a_bad_one_costs_its_batch(argv[1]);
  CHECK(next_real_rows(saved_at_exit = opened()) == 4 && atexit(a_last_state_is_saved_at_exit) == 0);
}
