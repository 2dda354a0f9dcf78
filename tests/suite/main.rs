//! Every test of the public API and the command line, in one binary because each links wgpu.
mod command_line;
mod fuzz;
mod language;
mod portability;
mod time_steps;
