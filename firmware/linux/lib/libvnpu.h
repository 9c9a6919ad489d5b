/*
 * Runs program files on the NPU, through the Linux driver.
 *
 * A function that returns int gives 0 or a negative errno value, and after a failure the
 * client's @error says what was wrong. The structures are the caller's. Calls on one client must
 * not overlap.
 */
#ifndef LIBVNPU_H
#define LIBVNPU_H

#include <stddef.h>
#include <stdint.h>

#include "firmware/linux/include/vnpu_accel.h"
#include "spec/program/program_format.h"

#ifdef __cplusplus
extern "C" {
#endif

#define VNPU_ACCEL_DEFAULT_PATH "/dev/accel/accel0"

/* An open device, and so an address space. */
struct vnpu_accel_client {
	int fd;
	struct drm_vnpu_info info;
	char error[200];
};

struct vnpu_accel_buffer {
	void *cpu;
	uint64_t address; /* as jobs see it */
	uint64_t bytes;
	uint32_t handle;
};

/* A program, with a buffer for each of its tensors. It runs one job at a time. */
struct vnpu_accel_model {
	struct vnpu_accel_client *client;
	struct vnpu_file_header header;
	struct vnpu_accel_buffer *tensors; /* the inputs, then the outputs */
	uint32_t syncobj; /* holds the fence of the last job */

	/* The rest is private. */
	struct vnpu_accel_buffer image;
	struct vnpu_accel_buffer spill;
};

struct vnpu_accel_options {
	uint32_t priority; /* DRM_VNPU_PRIORITY_* */
	uint32_t length; /* of a model with a cache: the rows that the cache holds */
	/* A model of the same client whose last job must end first, or NULL. */
	const struct vnpu_accel_model *after;
};

int vnpu_accel_open(struct vnpu_accel_client *client, const char *path);
/* Jobs that have not started are dropped. */
void vnpu_accel_close(struct vnpu_accel_client *client);

/* A zeroed buffer that is mapped for both the CPU and jobs. @flags are DRM_VNPU_BO_*. */
int vnpu_accel_allocate(struct vnpu_accel_client *client, struct vnpu_accel_buffer *buffer,
			uint64_t bytes, uint32_t flags);
/* Does nothing to a buffer that is zeroed, or already freed. */
void vnpu_accel_free(struct vnpu_accel_client *client, struct vnpu_accel_buffer *buffer);

/* Fills a buffer from a file of exactly its size. */
int vnpu_accel_read_file(struct vnpu_accel_client *client, const struct vnpu_accel_buffer *buffer,
			 const char *path);

/* Reads and validates a program file, and holds its fingerprint against the device. */
int vnpu_accel_load(struct vnpu_accel_client *client, struct vnpu_accel_model *model,
		    const char *path);
void vnpu_accel_unload(struct vnpu_accel_model *model);

/* Queues a run. @options may be NULL. */
int vnpu_accel_submit(struct vnpu_accel_model *model, const struct vnpu_accel_options *options);

/*
 * Waits for the last run, and returns its error; -ETIME if @timeout_ms passes first. A negative
 * timeout waits for ever. @result may be NULL.
 */
int vnpu_accel_wait(struct vnpu_accel_model *model, int timeout_ms,
		    struct drm_vnpu_job_result *result);

#ifdef __cplusplus
}
#endif

#endif /* LIBVNPU_H */
