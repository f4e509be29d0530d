/* PAPI_ipc() and its kin: the first call starts a set, and each later one tells of the time since.
 */
#pragma once

/* Those of the calling thread, if it has any. */
void rates_end(void);
