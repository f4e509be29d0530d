/* What the plugin needs of QEMU. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* QEMU's plugin interface, version 1. Debian ships no header for it. */
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *tb, void (*)(unsigned, void *), int flags, void *);
void qemu_plugin_register_vcpu_insn_exec_cb(void *insn, void (*)(unsigned, void *), int, void *);
void qemu_plugin_register_vcpu_insn_exec_inline(void *insn, int op, void *counter, uint64_t step);
size_t qemu_plugin_tb_n_insns(const void *tb);
void *qemu_plugin_tb_get_insn(const void *tb, size_t index);
const void *qemu_plugin_insn_data(const void *insn);
size_t qemu_plugin_insn_size(const void *insn);
uint64_t qemu_plugin_insn_vaddr(const void *insn);
int qemu_plugin_n_vcpus(void);
int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv);

/* Internals of QEMU 7.2, which a build with loadable modules exports. */
struct qemu_bytes {
    uint8_t *data;
    unsigned length;
};
struct qemu_bytes *g_byte_array_new(void);
extern __thread void *current_cpu;
void *qemu_get_cpu(int index);
int x86_cpu_gdb_read_register(void *cpu, struct qemu_bytes *, int number);
int x86_cpu_gdb_write_register(void *cpu, void *value, int number);
void cpu_x86_cpuid(void *env, uint32_t leaf, uint32_t subleaf, uint32_t *, uint32_t *, uint32_t *,
                   uint32_t *);
uint64_t cpu_get_tsc(void *env);
bool cpu_restore_state(void *cpu, uintptr_t host_pc);
_Noreturn void cpu_loop_exit(void *cpu);
_Noreturn void raise_exception_err_ra(void *env, int vector, int code, uintptr_t host_pc);
void async_run_on_cpu(void *cpu, void (*)(void *cpu, void *data), void *data);
void cpu_exit(void *cpu);
void cpu_interrupt(void *cpu, int mask);
int cpu_memory_rw_debug(void *cpu, uint64_t address, void *, size_t, bool write);
void cpu_physical_memory_rw(uint64_t address, void *, uint64_t, bool write);
enum { GDB_RAX = 0, GDB_CS = 18, GDB_CR4 = 30, INTERRUPT_NMI = 0x200, FAULT_GP = 13 };
enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, RIP = 16, RFLAGS };
