#include "engine/count/stacks/suspended.h"

static struct suspended *top;

static size_t size_for(size_t count) {
    return sizeof(struct suspended) + count * sizeof(struct saved_frame);
}

struct suspended *suspended_take_segment(struct thread *t) {
    size_t count =
        (size_t)((char *)t->cpu->frame - (char *)barrier_frame(t, t->barrier)) / engine.frame_size;
    struct suspended *stack = heap_alloc(size_for(count));
    stack->count = count;
    while (count--)
        stack->frames[count] = calls_suspend(t);
    stack->frames[0].call.caller = NULL;
    stack->frames[0].call.site = 0;
    return stack;
}

void suspended_put_back(struct thread *t, struct suspended *stack) {
    for (size_t i = 0; i < stack->count; i++)
        calls_resume(t, &stack->frames[i]);
    suspended_free(stack);
}

void suspended_free(struct suspended *stack) {
    heap_free(stack, size_for(stack->count));
}

static uint64_t priority(const struct suspended *stack) {
    uint64_t mixed = stack->high * 0x9e3779b97f4a7c15U;
    return (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15U;
}

static struct suspended **link_to_overlap(uint64_t low, uint64_t high) {
    struct suspended **link = &top;
    while (*link && (high < (*link)->low || low > (*link)->high))
        link = high < (*link)->low ? &(*link)->lower : &(*link)->higher;
    return link;
}

struct suspended *suspended_find(uint64_t sp) {
    return *link_to_overlap(sp, sp);
}

void suspended_remove(struct suspended *stack) {
    struct suspended **link = link_to_overlap(stack->low, stack->high);
    struct suspended *lower = stack->lower, *higher = stack->higher;
    while (lower && higher) {
        if (priority(lower) > priority(higher)) {
            *link = lower;
            lower = *(link = &lower->higher);
        } else {
            *link = higher;
            higher = *(link = &higher->lower);
        }
    }
    *link = lower ? lower : higher;
}

void suspended_add(struct suspended *stack) {
    for (struct suspended *stale; (stale = *link_to_overlap(stack->low, stack->high));) {
        suspended_remove(stale);
        suspended_free(stale);
    }
    struct suspended **link = &top;
    while (*link && priority(*link) > priority(stack))
        link = stack->low < (*link)->low ? &(*link)->lower : &(*link)->higher;
    struct suspended *rest = *link, **lower = &stack->lower, **higher = &stack->higher;
    *link = stack;
    while (rest) {
        if (rest->low < stack->low) {
            *lower = rest;
            rest = *(lower = &rest->higher);
        } else {
            *higher = rest;
            rest = *(higher = &rest->lower);
        }
    }
    *lower = *higher = NULL;
}
