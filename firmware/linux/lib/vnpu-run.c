/* Loads a program file and runs it, with raw files for its inputs and outputs. */

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "firmware/linux/lib/libvnpu.h"

/* As vnpu's own. */
enum {
	STATUS_BAD_INPUT = 2,
	STATUS_DEVICE_FAULT = 3
};

static const char usage[] = "usage: vnpu-run [OPTION...] PROGRAM.vnpu\n"
			    "  -i DIR   read input_0.raw, ... from there; by default they are 0\n"
			    "  -o DIR   write output_0.raw, ... there\n"
			    "  -n RUNS  run so many times\n"
			    "  -l ROWS  the length of the program's cache; by default its most\n"
			    "  -p low|normal|high  the priority\n"
			    "  -d FILE  the device; by default " VNPU_ACCEL_DEFAULT_PATH;

static struct vnpu_accel_client client;
static struct vnpu_accel_model model;

static void quit(int status, const char *message)
{
	fprintf(stderr, "vnpu-run: %s\n", message);
	exit(status);
}

static void check(int ret, int status)
{
	if (ret)
		quit(status, client.error);
}

static uint32_t priority_named(const char *name)
{
	static const char *const names[] = {
		[DRM_VNPU_PRIORITY_NORMAL] = "normal",
		[DRM_VNPU_PRIORITY_LOW] = "low",
		[DRM_VNPU_PRIORITY_HIGH] = "high",
	};
	uint32_t priority = 0;

	while (strcmp(name, names[priority])) {
		if (++priority == DRM_VNPU_PRIORITY_COUNT)
			quit(STATUS_BAD_INPUT, "-p takes low, normal or high");
	}
	return priority;
}

static long number_from(long least, const char *text, const char *complaint)
{
	char *end;
	const long number = strtol(text, &end, 10);

	if (end == text || *end || number < least || number > INT_MAX)
		quit(STATUS_BAD_INPUT, complaint);
	return number;
}

static void read_inputs(const char *folder)
{
	char path[PATH_MAX];

	for (uint32_t i = 0; i < model.header.input_count; i++) {
		snprintf(path, sizeof(path), "%s/input_%u.raw", folder, i);
		check(vnpu_accel_read_file(&client, &model.tensors[i], path), STATUS_BAD_INPUT);
	}
}

static void write_outputs(const char *folder)
{
	const struct vnpu_accel_buffer *output = &model.tensors[model.header.input_count];
	char path[PATH_MAX];

	for (uint32_t i = 0; i < model.header.output_count; i++, output++) {
		FILE *file;

		snprintf(path, sizeof(path), "%s/output_%u.raw", folder, i);
		file = fopen(path, "wb");
		if (!file || fwrite(output->cpu, 1, output->bytes, file) != output->bytes ||
		    fclose(file)) {
			fprintf(stderr, "vnpu-run: %s: %s\n", path, strerror(errno));
			remove(path);
			exit(STATUS_BAD_INPUT);
		}
	}
}

static double now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static void run(const struct vnpu_accel_options *options)
{
	const double start_us = now_us();
	struct drm_vnpu_job_result result;

	check(vnpu_accel_submit(&model, options), STATUS_BAD_INPUT);
	check(vnpu_accel_wait(&model, -1, &result), STATUS_DEVICE_FAULT);
	printf("%llu cycles, %.3f us on the NPU; %.3f us from submission to wake-up\n",
	       result.cycles, result.cycles * 1e3 / client.info.clock_khz, now_us() - start_us);
}

int main(int argc, char **argv)
{
	const char *device = VNPU_ACCEL_DEFAULT_PATH;
	const char *inputs = NULL, *outputs = NULL;
	struct vnpu_accel_options options = { 0 };
	long runs = 1, length = -1;
	int option;

	while ((option = getopt(argc, argv, "i:o:n:l:p:d:")) != -1) {
		switch (option) {
		case 'i':
			inputs = optarg;
			break;
		case 'o':
			outputs = optarg;
			break;
		case 'n':
			runs = number_from(1, optarg, "-n takes a whole number from 1");
			break;
		case 'l':
			length = number_from(0, optarg, "-l takes a whole number");
			break;
		case 'p':
			options.priority = priority_named(optarg);
			break;
		case 'd':
			device = optarg;
			break;
		default:
			quit(STATUS_BAD_INPUT, usage);
		}
	}
	if (optind != argc - 1)
		quit(STATUS_BAD_INPUT, usage);

	check(vnpu_accel_open(&client, device), STATUS_DEVICE_FAULT);
	check(vnpu_accel_load(&client, &model, argv[optind]), STATUS_BAD_INPUT);
	options.length = length < 0 ? model.header.most_length : length;
	if (inputs)
		read_inputs(inputs);
	while (runs--)
		run(&options);
	if (outputs)
		write_outputs(outputs);
	vnpu_accel_unload(&model);
	vnpu_accel_close(&client);
	if (fflush(stdout) || ferror(stdout))
		quit(STATUS_BAD_INPUT, "cannot write to standard output");
	return 0;
}
