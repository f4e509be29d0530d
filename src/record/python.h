/* Gives the samples of CPython their Python frames. Until a process that has it is sampled, this
 * costs one look at the section headers of each file that is mapped. For one thread at a time. */
#pragma once

#include "record/sampler.h"
#include "stack/python_join.h"

struct pythons;

struct pythons *pythons_new(const struct sampler *sampler);
void pythons_free(struct pythons *pythons);

/* Takes any record but a sample, after the spaces have. */
void pythons_follow(struct pythons *pythons, struct spaces *spaces, const void *record);

/* Takes a sample whose origin and members on the native stack are set. See python_join(). */
void pythons_add_frames(struct pythons *pythons, struct python_sample *sample, struct stack *stack,
                        struct bytes *extras);

/* The samples of other processes need only be counted. */
bool pythons_include(const struct pythons *pythons, uint32_t pid);
void pythons_count_other(struct pythons *pythons);

/* After the last sample: tells of those that lack their frames. */
void pythons_finish(struct pythons *pythons, struct notes *notes);

/* False for an interpreter's, which lookouts may still be using. */
bool pythons_forget_binary(struct pythons *pythons, const struct binary *binary);
