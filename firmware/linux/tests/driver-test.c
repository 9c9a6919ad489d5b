/*
 * Tests of the driver, which run in the guest: driver-test CASE. They need copy.vnpu and peek.vnpu
 * in the working directory, and a core clock of about 10 MHz.
 */

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "firmware/linux/lib/libvnpu.h"
#include "spec/registers/vnpu_registers.h"

#define PAGE 4096
#define SECRET 0x5a
#define NOBODY 65534

/* For copy.vnpu: its tensors, and turns that take no time, tens of milliseconds, and for ever. */
enum {
	TURNS,
	FROM,
	TO
};
#define SHORT 1
#define LONG 100000
#define ENDLESS INT64_MAX

#define EXPECT(found, wanted) expect(__LINE__, #found, found, wanted)

static struct vnpu_accel_client client;

static void expect(int line, const char *text, long long found, long long wanted)
{
	if (found == wanted)
		return;

	printf("line %d: %s is %lld, not %lld (%s)\n", line, text, found, wanted, client.error);
	exit(1);
}

static int error_of(unsigned long request, void *argument)
{
	return ioctl(client.fd, request, argument) ? errno : 0;
}

static void open_device(void)
{
	EXPECT(vnpu_accel_open(&client, VNPU_ACCEL_DEFAULT_PATH), 0);
}

static struct vnpu_accel_model copier(uint64_t turns, int filling)
{
	struct vnpu_accel_model model;

	EXPECT(vnpu_accel_load(&client, &model, "copy.vnpu"), 0);
	model.tensors[TURNS].address = turns;
	memset(model.tensors[FROM].cpu, filling, PAGE);
	return model;
}

static bool is_all(const struct vnpu_accel_buffer *buffer, int filling)
{
	const unsigned char *bytes = buffer->cpu;

	return bytes[0] == filling && !memcmp(bytes, bytes + 1, PAGE - 1);
}

static void submit(struct vnpu_accel_model *model, uint32_t priority,
		   const struct vnpu_accel_model *after)
{
	const struct vnpu_accel_options options = { .priority = priority, .after = after };

	EXPECT(vnpu_accel_submit(model, &options), 0);
}

/* Returns the job's fault, or its error if it had none. */
static int run(struct vnpu_accel_model *model)
{
	struct drm_vnpu_job_result result;
	int ret;

	submit(model, DRM_VNPU_PRIORITY_NORMAL, NULL);
	ret = vnpu_accel_wait(model, -1, &result);
	return result.fault ? (int)result.fault : ret;
}

static void expect_usable(void)
{
	struct vnpu_accel_model model = copier(SHORT, 7);

	EXPECT(run(&model), 0);
	EXPECT(is_all(&model.tensors[TO], 7), true);
	vnpu_accel_unload(&model);
}

/* Starts a job, and returns once it is on the device. */
static void start(struct vnpu_accel_model *model)
{
	submit(model, DRM_VNPU_PRIORITY_NORMAL, NULL);
	EXPECT(vnpu_accel_wait(model, 5, NULL), -ETIME);
}

static void expect_child_passes(pid_t child)
{
	int status;

	EXPECT(waitpid(child, &status, 0), child);
	EXPECT(status, 0);
}

static long count_of(const char *wanted)
{
	FILE *file = fopen("/sys/kernel/debug/accel/0000:00:03.0/counts", "r");
	char name[32], value[32];
	long count = -1;

	while (file && fscanf(file, "%31s %31s", name, value) == 2) {
		if (!strcmp(name, wanted))
			count = strtol(value, NULL, 10);
	}
	if (file)
		fclose(file);
	return count;
}

#define EXPECT_REFUSED(request, good, field, value, error) \
	do {                                               \
		__typeof__(good) bad = (good);             \
		bad.field = (value);                       \
		EXPECT(error_of(request, &bad), error);    \
	} while (0)
#define BAD_CREATE(...) EXPECT_REFUSED(DRM_IOCTL_VNPU_CREATE_BO, create, __VA_ARGS__)
#define BAD_SUBMIT(...) EXPECT_REFUSED(DRM_IOCTL_VNPU_SUBMIT, job, __VA_ARGS__)
#define BAD_RESULT(...) EXPECT_REFUSED(DRM_IOCTL_VNPU_JOB_RESULT, result, __VA_ARGS__)

static void test_arguments(void)
{
	struct vnpu_accel_model model = copier(SHORT, 1);
	const struct vnpu_file_range commands = model.header.sections[VNPU_SECTION_COMMANDS];
	const uint64_t values[] = { 0, 0, SHORT, model.tensors[FROM].address,
				    model.tensors[TO].address };
	const uint32_t unknown = 999;
	struct drm_syncobj_create empty = { 0 };
	struct drm_vnpu_create_bo create = { .size = 1 };
	struct drm_vnpu_job_result result = { .syncobj = model.syncobj };
	struct drm_vnpu_submit job = {
		.commands = model.image.address + commands.offset,
		.command_bytes = commands.bytes,
		.arguments = (uintptr_t)values,
		.argument_count = 5,
		.bo_handles = (uintptr_t)&model.image.handle,
		.bo_count = 1,
		.in_syncobjs = (uintptr_t)&model.syncobj,
		.in_syncobj_count = 1,
		.out_syncobj = model.syncobj,
		.vtcm_bytes = PAGE,
		.cores = 1,
	};

	EXPECT(error_of(DRM_IOCTL_SYNCOBJ_CREATE, &empty), 0);
	EXPECT(error_of(DRM_IOCTL_VNPU_INFO, NULL), EFAULT);
	EXPECT(error_of(DRM_IO(DRM_COMMAND_BASE + 0x30), NULL), EINVAL);

	BAD_CREATE(size, 0, EINVAL);
	BAD_CREATE(size, 1ULL << 36, ENOMEM);
	BAD_CREATE(size, UINT64_MAX, ENOMEM);
	BAD_CREATE(flags, 2, EINVAL);

	BAD_SUBMIT(commands, 0, EINVAL);
	BAD_SUBMIT(commands, job.commands + 2, EINVAL);
	BAD_SUBMIT(commands, model.tensors[TO].address, EINVAL);
	BAD_SUBMIT(commands, UINT64_MAX - 3, EINVAL);
	BAD_SUBMIT(command_bytes, 0, EINVAL);
	BAD_SUBMIT(command_bytes, UINT32_MAX, EINVAL);
	BAD_SUBMIT(arguments, 0, EFAULT);
	BAD_SUBMIT(arguments, 0xffffffff81000000, EFAULT);
	BAD_SUBMIT(argument_count, DRM_VNPU_MAX_ARGUMENTS + 1, EINVAL);
	BAD_SUBMIT(bo_handles, 0, EFAULT);
	BAD_SUBMIT(bo_handles, (uintptr_t)&unknown, ENOENT);
	BAD_SUBMIT(bo_count, 0, EINVAL);
	BAD_SUBMIT(bo_count, UINT32_MAX, EINVAL);
	BAD_SUBMIT(in_syncobjs, 0, EFAULT);
	BAD_SUBMIT(in_syncobjs, (uintptr_t)&unknown, ENOENT);
	BAD_SUBMIT(in_syncobjs, (uintptr_t)&empty.handle, EINVAL);
	BAD_SUBMIT(in_syncobj_count, DRM_VNPU_MAX_IN_SYNCOBJS + 1, EINVAL);
	BAD_SUBMIT(out_syncobj, unknown, ENOENT);
	BAD_SUBMIT(vtcm_bytes, client.info.vtcm_bytes + 1, EINVAL);
	BAD_SUBMIT(cores, 0, EINVAL);
	BAD_SUBMIT(cores, client.info.cores + 1, EINVAL);
	BAD_SUBMIT(priority, DRM_VNPU_PRIORITY_COUNT, EINVAL);
	BAD_SUBMIT(flags, 1, EINVAL);
	BAD_SUBMIT(pad, 1, EINVAL);

	BAD_RESULT(syncobj, unknown, ENOENT);
	BAD_RESULT(syncobj, empty.handle, EINVAL);
	BAD_RESULT(syncobj, model.syncobj, EINVAL); /* its fence is not yet a job's */

	EXPECT(setuid(NOBODY), 0);
	BAD_SUBMIT(priority, DRM_VNPU_PRIORITY_HIGH, EPERM);

	/* Each was refused for its one change. */
	EXPECT(error_of(DRM_IOCTL_VNPU_CREATE_BO, &create), 0);
	EXPECT(error_of(DRM_IOCTL_VNPU_SUBMIT, &job), 0);
	EXPECT(vnpu_accel_wait(&model, -1, NULL), 0);
	EXPECT(is_all(&model.tensors[TO], 1), true);
	EXPECT(error_of(DRM_IOCTL_VNPU_JOB_RESULT, &result), 0);
	BAD_RESULT(pad, 1, EINVAL);
}

static bool vtcm_is_all(int filling)
{
	struct vnpu_accel_model peek;

	EXPECT(vnpu_accel_load(&client, &peek, "peek.vnpu"), 0);
	memset(peek.tensors[0].cpu, ~filling, PAGE);
	EXPECT(run(&peek), 0);
	return is_all(&peek.tensors[0], filling);
}

/* Another process knows all about a buffer, and still cannot get at it. */
static void reach_for(const struct drm_vnpu_create_bo *theirs, uint32_t global_name)
{
	struct drm_gem_open by_name = { .name = global_name };
	struct vnpu_accel_model model;
	uint64_t own;

	vnpu_accel_close(&client);
	open_device();
	EXPECT(vtcm_is_all(0), true);

	model = copier(SHORT, 0);
	own = model.tensors[FROM].address;
	model.tensors[FROM].address = theirs->address;
	EXPECT(run(&model), VNPU_FAULT_TRANSLATION);
	model.tensors[FROM].address = own;
	model.tensors[TO].address = theirs->address;
	EXPECT(run(&model), VNPU_FAULT_TRANSLATION);
	model.tensors[TO].address = own;
	EXPECT(run(&model), VNPU_FAULT_PERMISSION);

	EXPECT(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, client.fd, theirs->mmap_offset) ==
		       MAP_FAILED,
	       true);
	EXPECT(error_of(DRM_IOCTL_GEM_OPEN, &by_name), EPERM);
	expect_usable();
}

static void test_isolation(void)
{
	struct vnpu_accel_model model = copier(SHORT, SECRET);
	struct drm_vnpu_create_bo secret = { .size = PAGE };
	struct vnpu_accel_buffer filler, mapped;
	struct drm_prime_handle export = { 0 };
	struct drm_gem_flink name = { 0 };
	pid_t child;

	/* So that the other process has nothing of its own at the secret's address. */
	EXPECT(vnpu_accel_allocate(&client, &filler, 1 << 20, 0), 0);
	EXPECT(error_of(DRM_IOCTL_VNPU_CREATE_BO, &secret), 0);
	mapped.cpu = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, client.fd, secret.mmap_offset);
	model.tensors[TO].address = secret.address;
	EXPECT(run(&model), 0);
	EXPECT(is_all(&mapped, SECRET), true);

	name.handle = secret.handle;
	export.handle = secret.handle;
	EXPECT(error_of(DRM_IOCTL_GEM_FLINK, &name), 0);
	EXPECT(error_of(DRM_IOCTL_PRIME_HANDLE_TO_FD, &export), EOPNOTSUPP);
	EXPECT(vtcm_is_all(SECRET), true);

	child = fork();
	if (!child) {
		reach_for(&secret, name.name);
		exit(0);
	}
	expect_child_passes(child);
	EXPECT(is_all(&mapped, SECRET), true);
}

/* An exported fence could be used after the driver has gone. */
static void test_fence_export(void)
{
	struct vnpu_accel_model model = copier(SHORT, 1);
	struct drm_syncobj_handle export = { .handle = model.syncobj };
	const unsigned long request = DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD;

	EXPECT(run(&model), 0);
	EXPECT(error_of(request, &export), EOPNOTSUPP);
	export.flags = DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE;
	EXPECT(error_of(request, &export), EOPNOTSUPP);
	/* DRM takes a structure of any size. */
	EXPECT(error_of(DRM_IOWR(_IOC_NR(request), uint64_t), &export), EOPNOTSUPP);
}

static void test_order(void)
{
	struct vnpu_accel_model first = copier(LONG, 1), low = copier(LONG, 2);
	struct vnpu_accel_model high = copier(SHORT, 3);
	struct drm_vnpu_job_result result = { .syncobj = low.syncobj };

	start(&first);
	submit(&low, DRM_VNPU_PRIORITY_LOW, NULL);
	submit(&high, DRM_VNPU_PRIORITY_HIGH, NULL);
	EXPECT(vnpu_accel_wait(&high, -1, NULL), 0);
	EXPECT(error_of(DRM_IOCTL_VNPU_JOB_RESULT, &result), EBUSY);
	EXPECT(vnpu_accel_wait(&low, -1, NULL), 0);

	/* A sync object comes before priority. */
	start(&first);
	submit(&low, DRM_VNPU_PRIORITY_LOW, NULL);
	submit(&high, DRM_VNPU_PRIORITY_HIGH, &low);
	EXPECT(vnpu_accel_wait(&high, -1, NULL), 0);
	EXPECT(error_of(DRM_IOCTL_VNPU_JOB_RESULT, &result), 0);
}

static void test_full_queue(void)
{
	struct vnpu_accel_model first = copier(LONG, 1), others = copier(SHORT, 2);

	start(&first);
	for (int i = 1; i < DRM_VNPU_MAX_JOBS; i++)
		submit(&others, DRM_VNPU_PRIORITY_NORMAL, NULL);
	EXPECT(vnpu_accel_submit(&others, NULL), -EBUSY);
}

static void test_endless_job(void)
{
	struct vnpu_accel_model endless = copier(ENDLESS, 1), next = copier(SHORT, 2);

	start(&endless);
	EXPECT(run(&next), 0);
	EXPECT(is_all(&next.tensors[TO], 2), true);
	EXPECT(vnpu_accel_wait(&endless, 0, NULL), -ETIMEDOUT);
}

/* The job has not listed the buffer, so the driver must not free its pages under it. */
static void test_closed_buffer(void)
{
	struct vnpu_accel_model model = copier(LONG, 1);
	struct vnpu_accel_buffer unlisted;
	long buffers;

	EXPECT(vnpu_accel_allocate(&client, &unlisted, PAGE, 0), 0);
	buffers = count_of("buffers");
	EXPECT(buffers > 0, true);
	start(&model);
	vnpu_accel_free(&client, &unlisted);
	EXPECT(count_of("buffers"), buffers);
	EXPECT(vnpu_accel_wait(&model, -1, NULL), 0);
	usleep(1000);
	EXPECT(count_of("buffers"), buffers - 1);
}

static void test_reused_address(void)
{
	struct vnpu_accel_model model = copier(SHORT, 1);
	const uint64_t address = model.tensors[TO].address;

	EXPECT(run(&model), 0);
	vnpu_accel_unload(&model);
	usleep(1000);
	/* Takes the pages that were freed, so that the same addresses get others. */
	EXPECT(mmap(NULL, 64 * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1,
		    0) == MAP_FAILED,
	       false);

	model = copier(SHORT, 2);
	EXPECT(model.tensors[TO].address, address);
	EXPECT(run(&model), 0);
	EXPECT(is_all(&model.tensors[TO], 2), true);
}

/* Returns while the dead process's job is still running. */
static void test_killed(void)
{
	pid_t child = fork();
	int status;

	if (!child) {
		struct vnpu_accel_model model;

		open_device();
		model = copier(LONG, 1);
		start(&model);
		submit(&model, DRM_VNPU_PRIORITY_NORMAL, NULL);
		submit(&model, DRM_VNPU_PRIORITY_LOW, NULL);
		raise(SIGKILL);
	}
	EXPECT(waitpid(child, &status, 0), child);
	EXPECT(status, SIGKILL);
	EXPECT(count_of("jobs") > 0, true);
	EXPECT(count_of("buffers") > 0, true);
}

static void test_removed(void)
{
	struct vnpu_accel_model running = copier(LONG, 1), queued = copier(SHORT, 2);
	const int unbind = open("/sys/bus/pci/drivers/vnpu/unbind", O_WRONLY);

	start(&running);
	submit(&queued, DRM_VNPU_PRIORITY_NORMAL, NULL);
	EXPECT(dprintf(unbind, "0000:00:03.0") > 0, true);
	EXPECT(vnpu_accel_submit(&queued, NULL), -ENODEV);
	usleep(100000);
	EXPECT(is_all(&running.tensors[TO], 0), true);
	EXPECT(is_all(&queued.tensors[TO], 0), true);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "arguments", test_arguments },     { "closed-buffer", test_closed_buffer },
		{ "endless-job", test_endless_job }, { "fence-export", test_fence_export },
		{ "full-queue", test_full_queue },   { "isolation", test_isolation },
		{ "killed", test_killed },	     { "order", test_order },
		{ "removed", test_removed },	     { "reused-address", test_reused_address },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(cases) / sizeof(*cases); i++) {
		if (!strcmp(argv[1], cases[i].name)) {
			open_device();
			cases[i].run();
			printf("%s passed\n", argv[1]);
			return 0;
		}
	}
	fprintf(stderr, "usage: driver-test CASE\n");
	return 2;
}
