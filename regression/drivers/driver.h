#pragma once

// A small driver that shares no code with vnpu's own, for the firmware in this folder.

#include <stdbool.h>
#include <stddef.h>
#include "spec/address_map.h"
#include "spec/commands/vnpu_commands.h"
#include "spec/program/program_format.h"
#include "spec/registers/structures.h"

#define REG(a) (*(volatile uint32_t*)(a))
#define rd(o) REG(VNPU_NPU_BASE + (o))
#define wr(o, v) (REG(VNPU_NPU_BASE + (o)) = (v))
#define fence() __asm__ volatile("fence iorw, iorw" ::: "memory")
#define PA(p) ((uint64_t)(uintptr_t)(p))
// Not inlined, so that a finding names the function and its caller.
#define FN static __attribute__((unused, noinline))

void* memset(void* d, int c, size_t n) {
  volatile char* p = d;
  while (n--) *p++ = c;
  return d;
}

void* memcpy(void* d, const void* s, size_t n) {
  volatile char* p = d;
  const char* q = s;
  while (n--) *p++ = *q++;
  return d;
}

FN bool same(const volatile void* a, const volatile void* b, size_t n) {
  const volatile char *p = a, *q = b;
  while (n--)
    if (*p++ != *q++) return false;
  return true;
}

FN void put(const char* s) {
  while (*s) REG(VNPU_UART_BASE) = *s++;
}

FN void hex(const char* s, uint32_t v) {
  put(s);
  put("=0x");
  for (int i = 28; i >= 0; i -= 4) REG(VNPU_UART_BASE) = "0123456789abcdef"[v >> i & 15];
  put("\n");
}

FN _Noreturn void die(const char* s) {
  put("FAIL: ");
  put(s);
  put("\n");
  REG(VNPU_EXIT_BASE) = 1;
  for (;;) {
  }
}

static inline uint32_t ticks(void) { return REG(VNPU_TIMER_BASE + VNPU_TIMER_TIME); }

FN void delay_us(uint32_t us) {
  uint32_t t = ticks();
  while (ticks() - t < us * 10)
    ;
}

static volatile uint32_t fired;

static void default_isr(void) {
  uint32_t s = rd(VNPU_INTERRUPT_STATE);
  wr(VNPU_INTERRUPT_STATE, s);
  fired |= s;
}
static void (*volatile isr)(void) = default_isr;

__attribute__((interrupt("machine"), aligned(4))) void trap(void) {
  uint32_t cause, epc, val;
  __asm__ volatile("csrr %0, mcause; csrr %1, mepc; csrr %2, mtval"
                   : "=r"(cause), "=r"(epc), "=r"(val));
  if (cause == 0x8000000b) {
    isr();
    return;
  }
  if (cause == 0x80000007) {
    REG(VNPU_TIMER_BASE + VNPU_TIMER_COMPARE + 4) = ~0u;
    return;
  }
  hex("mcause", cause);
  hex("mepc", epc);
  hex("mtval", val);
  die("trap");
}
#define irq_on() __asm__ volatile("csrsi mstatus, 8" ::: "memory")
#define irq_off() __asm__ volatile("csrci mstatus, 8" ::: "memory")

FN void arm_timer(uint32_t at) {
  REG(VNPU_TIMER_BASE + VNPU_TIMER_COMPARE) = at;
  REG(VNPU_TIMER_BASE + VNPU_TIMER_COMPARE + 4) = 0;
}
/* Sleeps until one of `mask` has fired, or for 5 ms. */
FN bool await(uint32_t mask) {
  const uint32_t end = ticks() + 50000;
  arm_timer(end);
  irq_off();
  while (!(fired & mask) && (int32_t)(ticks() - end) < 0) {
    __asm__ volatile("wfi");
    irq_on();
    irq_off();
  }
  const bool ok = fired & mask;
  fired &= ~mask;
  REG(VNPU_TIMER_BASE + VNPU_TIMER_COMPARE + 4) = ~0u;
  irq_on();
  return ok;
}

FN void request(uint32_t reg, uint32_t bits) {
  wr(reg, bits);
  uint32_t t = ticks();
  while (rd(reg + 4) != bits)
    if (ticks() - t > 10000) die("power or clock");
}

FN void up(void) {
  if (rd(VNPU_ID_MAGIC) != VNPU_ID_MAGIC_RESET) die("no NPU");
  wr(VNPU_WATCHDOG_CONTROL, 0);
  request(VNPU_SYSTEM_POWER_REQUEST, 7);
  request(VNPU_SYSTEM_CLOCK_REQUEST, 15);
  wr(VNPU_INTERRUPT_ENABLE, 15);
  __asm__ volatile("csrs mie, %0" ::"r"(0x880));
  irq_on();
}
#define JOB_DONE 1u
#define DMA_DONE 4u

FN void describe(struct vnpu_descriptor* d, uint64_t to, uint64_t from, uint32_t n,
                 uint32_t flags) {
  *d = (struct vnpu_descriptor){
      .flags = flags, .bytes = n, .rows = 1, .planes = 1, .source = from, .destination = to};
}

FN void dma_start(int ch, const void* d) {
  wr(VNPU_DMA_DESCRIPTOR_LOW(ch), PA(d));
  wr(VNPU_DMA_DESCRIPTOR_HIGH(ch), 0);
  fence();
  wr(VNPU_DMA_CONTROL(ch), 1);
}

FN void pattern(void* p, size_t n, uint32_t seed) {
  uint32_t* w = p;
  for (size_t i = 0; i < n / 4; ++i) w[i] = seed * 0x01000193 + i;
}

#define N 4
static _Alignas(64) struct vnpu_job ring[N];
static _Alignas(64) volatile struct vnpu_completion done[N];
static uint32_t submitted;

FN void ring_up(void) {
  wr(VNPU_JOB_RING_LOW, PA(ring));
  wr(VNPU_JOB_RING_HIGH, 0);
  wr(VNPU_JOB_COMPLETION_LOW, PA(done));
  wr(VNPU_JOB_COMPLETION_HIGH, 0);
  wr(VNPU_JOB_RING_ENTRIES, N);
}

FN void submit(struct vnpu_job j) {
  ring[submitted % N] = j;
  done[submitted % N].status = 0;
  fence();
  wr(VNPU_JOB_DOORBELL, ++submitted);
}

FN uint32_t finish(void) {
  while (rd(VNPU_JOB_COMPLETED) != submitted)
    if (!await(JOB_DONE)) die("job timed out");
  fence();
  return done[(submitted - 1) % N].status;
}
extern const uint8_t model_file[], model_input[12288], model_golden[40];
#define H ((const struct vnpu_file_header*)model_file)
static _Alignas(4096) uint8_t spill[4096];

FN struct vnpu_job model_job(uint64_t* args, const void* in, volatile void* out) {
  args[0] = PA(model_file) + H->sections[VNPU_SECTION_CONSTANTS].offset;
  args[1] = PA(spill);
  args[2] = PA(in);
  args[3] = PA(out);
  return (struct vnpu_job){.commands = PA(model_file) + H->sections[VNPU_SECTION_COMMANDS].offset,
                           .command_bytes = H->sections[VNPU_SECTION_COMMANDS].bytes,
                           .arguments = PA(args),
                           .argument_count = 4,
                           .vtcm_bytes = H->peak_vtcm_bytes,
                           .tag = submitted};
}

FN int verdict(const volatile void* out) {
  bool ok = same(out, model_golden, 40);
  put(ok ? "output right\n" : "output WRONG\n");
  return !ok;
}

/* IOMMU: 4 KiB pages. */
static _Alignas(4096) uint64_t tables[8][512];
static int tables_used = 1;

FN uint64_t* pte(uint64_t va) {
  uint64_t* t = tables[0];
  for (int l = 2; l > 0; --l) {
    uint64_t* e = &t[VNPU_PAGE_INDEX(va, l)];
    if (!*e) *e = PA(tables[tables_used++]) | VNPU_PAGE_VALID;
    t = (uint64_t*)(uintptr_t)(*e & VNPU_PAGE_ADDRESS_MASK);
  }
  return &t[VNPU_PAGE_INDEX(va, 0)];
}

FN void map(uint64_t va, const volatile void* p, size_t n, uint32_t rw) {
  for (size_t o = 0; o < n; o += 4096) *pte(va + o) = (PA(p) + o) | rw | VNPU_PAGE_VALID;
}
#define VA_MODEL 0x100000
#define VA_IN 0x300000
#define VA_OUT 0x400000

FN struct vnpu_job mapped_job(uint64_t* args, const void* in, volatile void* out) {
  map(VA_MODEL, model_file, H->file_bytes, 2);
  map(VA_IN, in, 12288, 2);
  map(VA_OUT, out, 4096, 6);
  struct vnpu_job j = model_job(args, in, out);
  args[0] += VA_MODEL - PA(model_file);
  args[1] = 0;
  args[2] = VA_IN;
  args[3] = VA_OUT;
  j.commands += VA_MODEL - PA(model_file);
  j.page_table = PA(tables[0]);
  return j;
}
static uint64_t args[8][4];
static _Alignas(4096) uint8_t in[12288];
static _Alignas(4096) volatile uint8_t out[8][4096];
static _Alignas(64) struct vnpu_descriptor desc[4];
static _Alignas(64) uint8_t src[65536], dst[65536];

// Zicbom, on each line of a range: 0 invalidates, 1 cleans and 2 flushes.
#define EACH_LINE(start, bytes, operation)                                                    \
  for (uintptr_t at = (uintptr_t)(start) & ~63U; at < (uintptr_t)(start) + (bytes); at += 64) \
  __asm__ volatile(".insn i 0x0f, 2, x0, %0, " #operation ::"r"(at) : "memory")

FN void invalidate(const volatile void* start, size_t bytes) { EACH_LINE(start, bytes, 0); }

FN void clean(const volatile void* start, size_t bytes) { EACH_LINE(start, bytes, 1); }

FN void flush(const volatile void* start, size_t bytes) { EACH_LINE(start, bytes, 2); }

FN void dma_wait(int channel) {
  while (rd(VNPU_DMA_STATUS(channel)) & VNPU_DMA_STATUS_BUSY_MASK) {
  }
}

FN void reset(void) {
  wr(VNPU_SYSTEM_RESET_REQUEST, 1);
  while (rd(VNPU_SYSTEM_RESET_STATUS)) {
  }
  wr(VNPU_INTERRUPT_ENABLE, 15);
  ring_up();
}

/* Powers up, and prepares the ring, the model's input and the first page of src. */
FN void prepare(void) {
  up();
  ring_up();
  memcpy(in, model_input, sizeof in);
  pattern(src, 4096, 1);
}

FN void run_model(int n) { submit(model_job(args[n], in, out[n])); }

/* Starts a copy of a page from src to dst on a CPU that has a cache. */
FN void cached_copy(void) {
  describe(desc, PA(dst), PA(src), 4096, 0);
  clean(desc, sizeof *desc);
  clean(src, 4096);
  clean(dst, 4096);
  dma_start(0, desc);
}

/* Runs the model as far as its first preemption point. Returns the job that resumes it. */
FN struct vnpu_job preempted(void) {
  static struct vnpu_context context;
  struct vnpu_job job = model_job(args[0], in, out[0]);
  job.context = PA(&context);
  submit(job);
  wr(VNPU_JOB_PREEMPT, 1);
  if (finish() != VNPU_JOB_STATUS_PREEMPTED) {
    die("not preempted");
  }
  job.flags = VNPU_JOB_FLAG_RESUME;
  return job;
}
