/* The architecture's own regions. The stack lies lowest, so that an overflow is a fault. */
MEMORY {
    flash (rx) : ORIGIN = 0x00000000, LENGTH = 512M
    ram (rw) : ORIGIN = 0x20000000, LENGTH = 512M
}
ENTRY(_start)
SECTIONS {
    .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > flash
    .ARM.exidx : { *(.ARM.exidx*) } > flash
    .stack (NOLOAD) : { . += 4K; stack_top = .; } > ram
    .bss (NOLOAD) : { zeros_start = .; *(.bss*) zeros_end = .; } > ram
    .data : { data_start = .; *(.data*) data_end = .; } > ram AT > flash
    data_in_flash = LOADADDR(.data);
}
