/* The kinds of device. Only CPUs are known. */
#pragma once

/* The handle of their type. */
extern int cpu_type;
