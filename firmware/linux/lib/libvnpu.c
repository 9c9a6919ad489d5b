#include "firmware/linux/lib/libvnpu.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "spec/registers/vnpu_registers.h"

/* A job has an argument and a buffer for each tensor, and may have a length too. */
_Static_assert(VNPU_ARGUMENT_FIRST_TENSOR + VNPU_FILE_MAX_TENSORS < DRM_VNPU_MAX_ARGUMENTS &&
		       DRM_VNPU_MAX_ARGUMENTS <= DRM_VNPU_MAX_BOS,
	       "a valid program must fit a job");

static int fail(struct vnpu_accel_client *client, int error, const char *format, ...)
	__attribute__((__format__(printf, 3, 4)));

static int fail(struct vnpu_accel_client *client, int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(client->error, sizeof(client->error), format, arguments);
	va_end(arguments);
	return -error;
}

static int fail_with_errno(struct vnpu_accel_client *client, const char *what)
{
	return fail(client, errno, "%s: %s", what, strerror(errno));
}

static int call(struct vnpu_accel_client *client, const char *what, unsigned long request,
		void *argument)
{
	while (ioctl(client->fd, request, argument)) {
		if (errno != EINTR && errno != EAGAIN)
			return fail_with_errno(client, what);
	}
	return 0;
}

int vnpu_accel_open(struct vnpu_accel_client *client, const char *path)
{
	char name[16] = "";
	struct drm_version version = { .name_len = sizeof(name) - 1, .name = name };
	int ret;

	*client = (struct vnpu_accel_client){ .fd = open(path, O_RDWR | O_CLOEXEC) };
	if (client->fd < 0)
		return fail_with_errno(client, path);

	ret = call(client, path, DRM_IOCTL_VERSION, &version);
	if (!ret && (strcmp(name, DRM_VNPU_NAME) || version.version_major != DRM_VNPU_MAJOR))
		ret = fail(client, ENODEV, "%s has version %d of the driver %s, not %d of %s", path,
			   version.version_major, name, DRM_VNPU_MAJOR, DRM_VNPU_NAME);
	if (!ret)
		ret = call(client, path, DRM_IOCTL_VNPU_INFO, &client->info);
	if (ret)
		vnpu_accel_close(client);
	return ret;
}

void vnpu_accel_close(struct vnpu_accel_client *client)
{
	if (client->fd >= 0)
		close(client->fd);
	client->fd = -1;
}

/* Even an empty buffer has a page, and so an address. */
static uint64_t mapped_bytes(const struct vnpu_accel_buffer *buffer)
{
	return buffer->bytes ? buffer->bytes : 1;
}

int vnpu_accel_allocate(struct vnpu_accel_client *client, struct vnpu_accel_buffer *buffer,
			uint64_t bytes, uint32_t flags)
{
	struct drm_vnpu_create_bo create = { .flags = flags };
	void *cpu;
	int ret;

	*buffer = (struct vnpu_accel_buffer){ .bytes = bytes };
	create.size = mapped_bytes(buffer);
	ret = call(client, "allocating a buffer", DRM_IOCTL_VNPU_CREATE_BO, &create);
	if (ret)
		return ret;

	buffer->handle = create.handle;
	buffer->address = create.address;
	cpu = mmap(NULL, create.size, PROT_READ | PROT_WRITE, MAP_SHARED, client->fd,
		   create.mmap_offset);
	if (cpu == MAP_FAILED) {
		ret = fail_with_errno(client, "mapping a buffer");
		vnpu_accel_free(client, buffer);
		return ret;
	}
	buffer->cpu = cpu;
	return 0;
}

void vnpu_accel_free(struct vnpu_accel_client *client, struct vnpu_accel_buffer *buffer)
{
	struct drm_gem_close request = { .handle = buffer->handle };

	if (buffer->cpu)
		munmap(buffer->cpu, mapped_bytes(buffer));
	if (buffer->handle)
		ioctl(client->fd, DRM_IOCTL_GEM_CLOSE, &request);
	*buffer = (struct vnpu_accel_buffer){ 0 };
}

int vnpu_accel_read_file(struct vnpu_accel_client *client, const struct vnpu_accel_buffer *buffer,
			 const char *path)
{
	FILE *file = fopen(path, "rbe");
	size_t count;
	int ret = 0;

	if (!file)
		return fail_with_errno(client, path);

	count = fread(buffer->cpu, 1, buffer->bytes, file);
	if (ferror(file))
		ret = fail_with_errno(client, path);
	else if (count != buffer->bytes || fgetc(file) != EOF)
		ret = fail(client, EINVAL, "%s must have %" PRIu64 " bytes", path, buffer->bytes);
	fclose(file);
	return ret;
}

static int check_fingerprint(struct vnpu_accel_client *client, const uint64_t *needed)
{
	const struct drm_vnpu_info *has = &client->info;
	const struct {
		const char *name;
		uint32_t least, most;
	} features[VNPU_FEATURE_COUNT] = {
		[VNPU_FEATURE_COMMAND_SET] = { "command set", has->oldest_command_set,
					       has->newest_command_set },
		[VNPU_FEATURE_VTCM_BYTES] = { "VTCM bytes", has->vtcm_bytes, has->vtcm_bytes },
		[VNPU_FEATURE_VECTOR_UNITS] = { "vector units", has->vector_units,
						has->vector_units },
		[VNPU_FEATURE_DMA_CHANNELS] = { "DMA channels", has->dma_channels,
						has->dma_channels },
		[VNPU_FEATURE_ACCUMULATORS] = { "accumulators", has->accumulators,
						has->accumulators },
		[VNPU_FEATURE_SPARSITY] = { "sparsity", has->sparsity, has->sparsity },
		[VNPU_FEATURE_CORES] = { "cores", 1, has->cores },
	};

	for (int i = 0; i < VNPU_FEATURE_COUNT; i++) {
		if (needed[i] < features[i].least || needed[i] > features[i].most)
			return fail(client, ENOEXEC,
				    "the program was compiled for another target: %s is %" PRIu64
				    " there, and %u here",
				    features[i].name, needed[i], features[i].most);
	}
	return 0;
}

static int load_image(struct vnpu_accel_model *model, const char *path)
{
	struct vnpu_accel_client *client = model->client;
	struct vnpu_file_header *header = &model->header;
	struct vnpu_file_verdict verdict;
	struct stat status;
	int ret;

	if (stat(path, &status))
		return fail_with_errno(client, path);

	ret = vnpu_accel_allocate(client, &model->image, status.st_size, DRM_VNPU_BO_READ_ONLY);
	if (!ret)
		ret = vnpu_accel_read_file(client, &model->image, path);
	if (ret)
		return ret;

	verdict = vnpu_file_validate(model->image.cpu, model->image.bytes, header);
	if (verdict.error == VNPU_FILE_NOT_A_PROGRAM)
		return fail(client, ENOEXEC, "%s is not a program file", path);
	if (verdict.error != VNPU_FILE_VALID)
		return fail(client, ENOEXEC, "%s: %s is %" PRIu64 ", and must be %s %" PRIu64, path,
			    verdict.subject, verdict.found, verdict.relation, verdict.required);
	if (header->sections[VNPU_SECTION_CONSTANTS].bytes != header->constant_bytes)
		return fail(client, ENOEXEC, "%s lacks its constants", path);

	return check_fingerprint(client, header->fingerprint);
}

static uint32_t tensor_count(const struct vnpu_accel_model *model)
{
	return model->header.input_count + model->header.output_count;
}

static int allocate_tensors(struct vnpu_accel_model *model)
{
	struct vnpu_accel_client *client = model->client;
	int ret;

	model->tensors = calloc(tensor_count(model) + 1, sizeof(*model->tensors));
	if (!model->tensors)
		return fail_with_errno(client, "allocating the tensors");

	ret = vnpu_accel_allocate(client, &model->spill, model->header.spill_fill_buffer_size, 0);
	for (uint32_t i = 0; !ret && i < tensor_count(model); i++) {
		const uint64_t bytes =
			vnpu_file_tensor_at(model->image.cpu, &model->header, i).bytes;
		const uint32_t flags = i < model->header.input_count ? DRM_VNPU_BO_READ_ONLY : 0;

		ret = vnpu_accel_allocate(client, &model->tensors[i], bytes, flags);
	}
	return ret;
}

int vnpu_accel_load(struct vnpu_accel_client *client, struct vnpu_accel_model *model,
		    const char *path)
{
	struct drm_syncobj_create sync = { .flags = DRM_SYNCOBJ_CREATE_SIGNALED };
	int ret;

	*model = (struct vnpu_accel_model){ .client = client };
	ret = load_image(model, path);
	if (!ret)
		ret = allocate_tensors(model);
	if (!ret)
		ret = call(client, "making a sync object", DRM_IOCTL_SYNCOBJ_CREATE, &sync);
	model->syncobj = sync.handle;
	if (ret)
		vnpu_accel_unload(model);
	return ret;
}

void vnpu_accel_unload(struct vnpu_accel_model *model)
{
	struct drm_syncobj_destroy sync = { .handle = model->syncobj };
	struct vnpu_accel_client *client = model->client;

	for (uint32_t i = 0; model->tensors && i < tensor_count(model); i++)
		vnpu_accel_free(client, &model->tensors[i]);
	free(model->tensors);
	vnpu_accel_free(client, &model->spill);
	vnpu_accel_free(client, &model->image);
	if (model->syncobj)
		ioctl(client->fd, DRM_IOCTL_SYNCOBJ_DESTROY, &sync);
	*model = (struct vnpu_accel_model){ .client = client };
}

int vnpu_accel_submit(struct vnpu_accel_model *model, const struct vnpu_accel_options *options)
{
	static const struct vnpu_accel_options defaults;
	const struct vnpu_file_header *header = &model->header;
	const struct vnpu_file_range *sections = header->sections;
	const uint32_t count = VNPU_ARGUMENT_FIRST_TENSOR + tensor_count(model);
	uint64_t arguments[DRM_VNPU_MAX_ARGUMENTS];
	uint32_t handles[DRM_VNPU_MAX_BOS];
	/* Its own last job too, which uses the same buffers but may have another priority. */
	uint32_t earlier[2] = { model->syncobj };
	struct drm_vnpu_submit submit = {
		.commands = model->image.address + sections[VNPU_SECTION_COMMANDS].offset,
		.command_bytes = sections[VNPU_SECTION_COMMANDS].bytes,
		.arguments = (uintptr_t)arguments,
		.argument_count = count,
		.bo_handles = (uintptr_t)handles,
		.bo_count = count,
		.in_syncobjs = (uintptr_t)earlier,
		.in_syncobj_count = 1,
		.out_syncobj = model->syncobj,
		.vtcm_bytes = header->peak_vtcm_bytes,
		.cores = header->fingerprint[VNPU_FEATURE_CORES],
	};

	if (!options)
		options = &defaults;
	if (options->length > header->most_length)
		return fail(model->client, EINVAL, "the length may be at most %u, not %u",
			    header->most_length, options->length);

	arguments[VNPU_ARGUMENT_CONSTANTS] =
		model->image.address + sections[VNPU_SECTION_CONSTANTS].offset;
	handles[VNPU_ARGUMENT_CONSTANTS] = model->image.handle;
	arguments[VNPU_ARGUMENT_SPILL] = model->spill.address;
	handles[VNPU_ARGUMENT_SPILL] = model->spill.handle;
	for (uint32_t i = 0; i < tensor_count(model); i++) {
		arguments[VNPU_ARGUMENT_FIRST_TENSOR + i] = model->tensors[i].address;
		handles[VNPU_ARGUMENT_FIRST_TENSOR + i] = model->tensors[i].handle;
	}
	if (header->cache_count)
		arguments[submit.argument_count++] = options->length;
	if (options->after)
		earlier[submit.in_syncobj_count++] = options->after->syncobj;
	submit.priority = options->priority;
	return call(model->client, "submitting the job", DRM_IOCTL_VNPU_SUBMIT, &submit);
}

static int64_t deadline_ns(int timeout_ms)
{
	struct timespec now;

	if (timeout_ms < 0)
		return INT64_MAX;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec + timeout_ms * INT64_C(1000000);
}

int vnpu_accel_wait(struct vnpu_accel_model *model, int timeout_ms,
		    struct drm_vnpu_job_result *result)
{
	static const char *const faults[] = VNPU_FAULT_DESCRIPTIONS;
	struct vnpu_accel_client *client = model->client;
	struct drm_vnpu_job_result end = { .syncobj = model->syncobj };
	struct drm_syncobj_wait wait = {
		.handles = (uintptr_t)&model->syncobj,
		.count_handles = 1,
		.timeout_nsec = deadline_ns(timeout_ms),
	};
	int ret;

	ret = call(client, "waiting for the job", DRM_IOCTL_SYNCOBJ_WAIT, &wait);
	if (!ret)
		ret = call(client, "reading the job's result", DRM_IOCTL_VNPU_JOB_RESULT, &end);
	if (result)
		*result = end;
	if (ret || !end.error)
		return ret;

	if (end.error == -ETIMEDOUT)
		return fail(client, ETIMEDOUT, "the job did not end within the driver's timeout");
	if (end.fault == VNPU_FAULT_NONE || end.fault >= VNPU_FAULT_COUNT)
		return fail(client, -end.error, "the job failed: %s", strerror(-end.error));
	return fail(client, -end.error, "the job faulted at offset %#llx, with address %#llx: %s",
		    end.fault_position, end.fault_address, faults[end.fault]);
}
