/* A growing array. All zero is empty. The tool adds VEC_PUSH, which cannot fail, in
 * support/memory.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): a type or a declared name cannot be in parentheses */
#define VEC(type)             \
    struct {                  \
        type *at;             \
        size_t len, capacity; \
    }

#define VEC_EACH(item, vec) \
    for (__typeof__(*(vec)->at) *item = (vec)->at; item && item < (vec)->at + (vec)->len; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Returns the block, grown to hold `wanted` items; NULL, with nothing changed, without memory. */
void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

#define VEC_TRY_RESERVE(vec, wanted)                                                     \
    ({                                                                                   \
        __auto_type grown_ = (vec);                                                      \
        size_t wanted_ = (wanted);                                                       \
        void *items_ = grown_->at;                                                       \
        if (!items_ || wanted_ > grown_->capacity)                                       \
            items_ = vec_grow(items_, &grown_->capacity, wanted_, sizeof *(grown_->at)); \
        if (items_)                                                                      \
            grown_->at = items_;                                                         \
        items_ != NULL;                                                                  \
    })

/* False without memory. */
#define VEC_TRY_PUSH(vec, ...)                                   \
    ({                                                           \
        __auto_type pushed_ = (vec);                             \
        __typeof__(*pushed_->at) item_ = __VA_ARGS__;            \
        bool room_ = VEC_TRY_RESERVE(pushed_, pushed_->len + 1); \
        if (room_)                                               \
            pushed_->at[pushed_->len++] = item_;                 \
        room_;                                                   \
    })

#define VEC_SORT(vec, compare) \
    ((vec)->len > 1 ? qsort((vec)->at, (vec)->len, sizeof *(vec)->at, compare) : (void)0)

#define VEC_FREE(vec) (free((vec)->at), (vec)->at = NULL, (void)((vec)->len = (vec)->capacity = 0))
