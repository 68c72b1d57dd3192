#pragma once

/// ROW(name, code, text) for every status. The generated header names them `NAME_name`.
#define GRAFT_STATUSES(ROW)                                                                        \
  ROW(SUCCESS, 0, "success")                                                                       \
  ROW(ERROR_NULL_ARGUMENT, 1, "an argument is NULL")                                               \
  ROW(ERROR_THREAD_COUNT, 2, "the number of threads is negative or above the limit")               \
  ROW(ERROR_PROCESSOR, 3, "this processor lacks instructions that the library needs")              \
  ROW(ERROR_MEMORY, 4, "the workspace could not be allocated")                                     \
  ROW(ERROR_THREAD_START, 5, "a worker thread could not be started")                               \
  ROW(ERROR_BUSY, 6, "the context is already running")                                             \
  ROW(ERROR_ENTRY, 7, "the library has no entry with this index")                                  \
  ROW(ERROR_STATE, 11, "the library has no such state")                                            \
  ROW(ERROR_SIZE, 12, "the number of bytes is not that of the state or the saved block")           \
  ROW(ERROR_FOREIGN_BLOCK, 13, "the block was not saved by a library with these states")           \
  ROW(ERROR_INDEX, 20, "an index that comes from the inputs is out of range")

#define GRAFT_ENUMERATOR(name, code, text) GRAFT_##name = (code),
enum GraftStatus { GRAFT_STATUSES(GRAFT_ENUMERATOR) };
#undef GRAFT_ENUMERATOR
