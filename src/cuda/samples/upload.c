#include "cuda/samples/upload.h"

#include "base/counts.h"
#include "cuda/samples/kernels.h"

/* Pinning a megabyte takes as long as sending ten, so slots and readers grow with the recording. */
enum { LEAST_SLOT_BYTES = 256 << 10, MOST_SLOT_BYTES = 1 << 20, USUAL_PIECES = 512 };
enum { BYTES_PER_READER = 4 << 20 };

enum status upload_start(struct gpu_lane *lane, const struct data *shape, struct upload *upload) {
    int64_t bytes = data_sample_bytes(shape) * shape->samples;
    upload->lane = lane;
    upload->readers = (int)smaller(parallel_share(lane->cx), divide_up(bytes, BYTES_PER_READER));
    upload->slot_bytes =
        whole_tiles(larger(LEAST_SLOT_BYTES, smaller(MOST_SLOT_BYTES, bytes / USUAL_PIECES)));
    for (int reader = 0; reader < upload->readers; reader++)
        for (int slot = 0; slot < SLOTS_PER_READER; slot++)
            CUDA_TRY(lane->cx, cudaEventCreateWithFlags(&upload->emptied[reader][slot],
                                                        cudaEventDisableTiming));
    for (int slot = 0; slot < SLOTS_PER_READER; slot++)
        TRY(pinned_alloc(lane, &upload->slots[slot],
                         (size_t)(upload->slot_bytes * upload->readers)));
    return STATUS_OK;
}

struct sending {
    const struct upload *upload;
    const struct data *from;
    struct device_samples to;
    int64_t piece_samples;
    int64_t sent[MAX_WORKERS]; /* pieces, by each reader */
    _Atomic enum status reading;
    _Atomic cudaError_t error;
};

static cudaError_t send_piece(struct sending *work, int64_t first, int reader) {
    const struct upload *upload = work->upload;
    struct device_samples to = samples_from(work->to, first, work->piece_samples), packed = to;
    int64_t slot = work->sent[reader] % SLOTS_PER_READER;
    cudaEvent_t emptied = upload->emptied[reader][slot];
    packed.values = upload->slots[slot] + reader * upload->slot_bytes;
    packed.pitch = packed.width;
    cudaError_t error = work->sent[reader]++ ? cudaSuccess : cudaSetDevice(upload->lane->card);
    if (error == cudaSuccess)
        error = cudaEventSynchronize(emptied);
    if (error != cudaSuccess)
        return error;
    enum status status = data_read(work->from, first, to.count, packed.values);
    if (status != STATUS_OK)
        work->reading = status;
    error = launch_convert(packed, to, NULL, upload->lane->stream);
    return error == cudaSuccess ? cudaEventRecord(emptied, upload->lane->stream) : error;
}

static void run_reader(void *shared, int64_t piece, int reader) {
    struct sending *work = shared;
    if (work->reading != STATUS_OK || work->error != cudaSuccess ||
        context_must_stop(work->upload->lane->cx))
        return;
    cudaError_t error = send_piece(work, piece * work->piece_samples, reader);
    if (error != cudaSuccess)
        work->error = error;
}

enum status upload_samples(const struct upload *upload, const struct data *from,
                           struct device_samples to) {
    struct sending work = {upload, from, to,
                           .piece_samples = upload->slot_bytes / data_sample_bytes(from)};
    work.to.count = from->samples;
    parallel_for(upload->readers, divide_up(from->samples, work.piece_samples), run_reader, &work);
    TRY(cuda_status(upload->lane->cx, work.error, "the upload"));
    return data_check_reading(upload->lane->cx, work.reading);
}

void upload_stop(struct upload *upload) {
    for (int reader = 0; reader < upload->readers; reader++)
        for (int slot = 0; slot < SLOTS_PER_READER; slot++)
            if (upload->emptied[reader][slot])
                (void)cudaEventDestroy(upload->emptied[reader][slot]);
    upload->readers = 0;
}
