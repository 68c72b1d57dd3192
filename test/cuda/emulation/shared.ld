/* Gathers every __shared__ array, so that all can be made stale when a block starts. */
SECTIONS {
  .shared : ALIGN(64) {
    emulationSharedBegin = .;
    KEEP(*(.shared))
    . = ALIGN(64);
    emulationSharedEnd = .;
  }
} INSERT AFTER .data;
