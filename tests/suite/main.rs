//! Every test of the public API and the command line, in one binary because each links wgpu.
mod allocator;
mod architecture;
mod command_line;
mod demos;
#[cfg(feature = "mpi")]
mod distributed;
mod fuzz;
mod language;
mod portability;
mod runtime;
mod schedule;
mod submissions;
mod time_steps;
