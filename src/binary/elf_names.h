/* Names from a binary's ELF files. */
#pragma once

#include "binary/private.h"

/* Loads what it needs into binary->cached->elf. The caller holds the binary's names_lock. */
void elf_name(struct binary *binary, uint64_t offset, struct lookup *lookup);

/* The address that the ELF file gives to an offset, also in the kernel. It takes the lock itself.
 */
bool elf_vaddr(struct binary *binary, uint64_t offset, uint64_t *vaddr);

void elf_names_free(struct elf_names *names);

/* See VERSION_OF_VARIABLES. */
void elf_name_variable(struct binary *binary, uint64_t offset, struct lookup *lookup);

/* As binary_prepare_names. The caller holds the names_lock. */
void elf_prepare(struct binary *binary, const uint64_t *offsets, size_t count, unsigned jobs);
