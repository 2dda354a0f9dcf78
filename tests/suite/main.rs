//! Every test of the public API and the command line, in one binary because each links wgpu.
mod fuzz;
mod time_steps;
